/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * RFC 5041 5.4: each kind of message is cut up, shuffled, repeated in part and perhaps robbed of a
 * segment. A map with one flag for each byte says whether it must be delivered or refused.
 */
#include "rig.h"

#define LONGEST 200
#define WRITE_TO 0x200

enum kind {
	SEND,
	IMMEDIATE,
	READ_REQUEST,
	ATOMIC_REQUEST,
	ATOMIC_RESPONSE,
	TERMINATE_MESSAGE,
	READ_RESPONSE,
	WRITE,
};

static const struct {
	const char *header;  /* from the RDMAP control field up to the MO, or the TO's low half */
	const char *content; /* with NULL, any bytes will do */
	uint16_t cause;
} kinds[] = {
	[SEND] = { "43 00000000 00000000 00000001", NULL, 0x1204 },
	[IMMEDIATE] = { "48 00000000 00000000 00000001", "0102030405060708", 0x1204 },
	[READ_REQUEST] = { "41 00000000 00000001 00000001",
			   "a1a2a3a4 b1b2b3b4b5b6b7b8 00000002 00000100 0000000000000301", 0x1204 },
	[ATOMIC_REQUEST] = { "4a 00000000 00000001 00000001",
			     "00000000 c1c2c3c4 00000100 0000000000000308 01*8 00*16 ff*8",
			     0x1204 },
	[ATOMIC_RESPONSE] = { "4b 00000000 00000003 00000001", "00000001 5a*8", 0x1204 },
	[TERMINATE_MESSAGE] = { "47 00000000 00000002 00000001",
				"11 01 c000 0016 c1 40 a1a2a3a4 b1b2b3b4b5b6b7b8", 0 },
	[READ_RESPONSE] = { "42 00000100 00000000", NULL, 0x02ff },
	[WRITE] = { "40 00000100 00000000", NULL, 0x02ff },
};

struct part {
	uint32_t at, length;
};

struct message {
	enum kind kind;
	struct bytes content;
	struct part parts[2 * LONGEST];
	uint32_t count;
};

enum outcome {
	WHOLE,
	HOLE,
	SCATTERED,
};

static struct rig *await(const struct message *message)
{
	struct rig *rig = open_rig(true);
	struct rdmap_recv *recv = ring_first(&rig->receives.ring);

	recv->length = recv->sges[0].length = LONGEST;
	memset(rig->memory + 0x300, 0x77, 16);
	if (message->kind == READ_RESPONSE) {
		add_op(rig, RNIC_WR_RDMA_READ, 0, (uint32_t)message->content.length);
		expect_output(rig, "41 41 ..*44");
	} else if (message->kind == ATOMIC_RESPONSE) {
		add_op(rig, RNIC_WR_ATOMIC_FETCH_ADD, 0, 8);
		expect_output(rig, "41 4a ..*68");
	}
	rdmap_transmitted(&rig->stream);
	return rig;
}

static void feed_part(struct rig *rig, const struct message *message, uint32_t index)
{
	struct part part = message->parts[index];
	int control = (message->kind >= READ_RESPONSE ? 0x81 : 0x01) |
		      (index == message->count - 1 ? 0x40 : 0);
	struct bytes ulpdu = hex("%02x %s %08x", control, kinds[message->kind].header,
				 part.at + (message->kind == WRITE ? WRITE_TO : 0));

	memcpy(ulpdu.data + ulpdu.length, message->content.data + part.at, part.length);
	ulpdu.length += part.length;
	queue_segment(rig, ulpdu);
	receive_up_to(rig, rig->peer.position);
}

/* A Write shows its length only through Immediate Data. Its first byte is the one at @start. */
static void expect_delivered(struct rig *rig, const struct message *message, uint32_t start)
{
	const struct bytes *content = &message->content;
	const struct rnic_terminate *terminate = &rig->stream.ending.terminate;
	enum kind kind = message->kind;

	if (kind == TERMINATE_MESSAGE) {
		expect(rig->stream.ending.has_terminate && !terminate->malformed);
		expect_eq(terminate->raw_len, content->length);
		expect_same(terminate->raw, content->data, content->length);
		return;
	}
	expect(rig->stream.state == RDMAP_OPEN && !rdmap_within_message(&rig->stream));
	if (kind == WRITE)
		feed(rig, "41 48 00000000 00000000 00000001 00000000 00*8");
	expect_eq(rig->completions, kind != READ_REQUEST && kind != ATOMIC_REQUEST);
	expect_eq(rig->wcs[0].status, RNIC_WC_SUCCESS);
	if (kind == IMMEDIATE) {
		expect_eq(rig->wcs[0].imm_data, 0x0102030405060708);
	} else if (kind == READ_REQUEST) {
		expect_output(rig, "c1 42 a1a2a3a4 b1b2b3b4b5b6b7b8 7777");
	} else if (kind == ATOMIC_REQUEST) {
		expect_output(rig, "41 4b 00000000 00000003 00000001 00000000 c1c2c3c4 77*8");
		expect_hex(rig->memory + 0x308, 8, "78*8");
	} else if (kind == ATOMIC_RESPONSE) {
		expect_hex(rig->memory, 8, "5a*8");
	} else {
		expect_eq(rig->wcs[0].byte_len, content->length - start);
		expect_same(rig->memory + (kind == WRITE ? WRITE_TO : 0) + start,
			    content->data + start, content->length - start);
	}
}

static void expect_refused(struct rig *rig, const struct message *message, const char *words)
{
	const struct rdmap_ending *ending = &rig->stream.ending;

	expect(rig->stream.state == RDMAP_ENDED && !rig->completions);
	if (message->kind == TERMINATE_MESSAGE) {
		expect(ending->terminate.malformed && !ending->owes_terminate);
		expect_same(ending->terminate.raw, message->content.data,
			    ending->terminate.raw_len);
		return;
	}
	expect_text(ending->detail, words);
	expect_output(rig, message->kind >= READ_RESPONSE ? TERMINATE ".... c000 ..*16"
							  : TERMINATE ".... c000 ..*20");
	expect_eq(big_endian(rig->output + 20, 2), kinds[message->kind].cause);
	if (message->kind == READ_RESPONSE || message->kind == ATOMIC_RESPONSE) {
		rdmap_flush(&rig->stream, false);
		expect(rig->completions == 1 && rig->wcs[0].status == RNIC_WC_BAD_RESP_ERR);
	}
}

static enum outcome play(const struct message *message)
{
	struct rig *rig = await(message);
	size_t length = message->content.length;
	uint32_t runs = 0, start = 0;
	bool map[LONGEST] = { false };

	for (uint32_t i = 0; i < message->count; i++) {
		expect(rig->stream.state == RDMAP_OPEN && !rig->completions);
		expect(!rdmap_can_transmit(&rig->stream));
		feed_part(rig, message, i);
		memset(map + message->parts[i].at, true, message->parts[i].length);
		runs = 0;
		for (size_t at = 0; at < length; at++)
			runs += map[at] && (!at || !map[at - 1]);
		if (runs > 32) {
			expect_refused(rig, message, "scattered");
			return SCATTERED;
		}
	}
	while (message->kind == WRITE && !map[start])
		start++;
	if (memchr(map + start, false, length - start)) {
		expect_refused(rig, message, "hole");
		return HOLE;
	}
	expect_delivered(rig, message, start);
	return WHOLE;
}

static struct message message_of(enum kind kind, uint32_t length)
{
	struct message message = { .kind = kind, .content.length = length };

	if (kinds[kind].content)
		message.content = hex("%s", kinds[kind].content);
	else
		fill(message.content.data, length, length);
	return message;
}

static void cut_at_random(struct message *message, uint64_t *random)
{
	uint32_t length = (uint32_t)message->content.length, most = 1U << random_in(random, 0, 4);
	struct part *parts = message->parts, last;
	uint32_t count = 0;

	for (uint32_t at = 0; at < length; at += parts[count++].length)
		parts[count] = (struct part){ at, random_in(random, 1, min(most, length - at)) };
	last = parts[--count];
	/* A lost segment gives its place to a copy of another, so the bytes may still add up. */
	if (count && random_in(random, 0, 1)) {
		struct part copy = parts[random_in(random, 0, count - 1)];

		parts[random_in(random, 0, count - 1)] = copy;
	}
	for (uint32_t extras = random_in(random, 0, 3); extras; extras--) {
		uint32_t at = random_in(random, 0, last.at);

		parts[count++] = (struct part){ at, random_in(random, 0, min(most, length - at)) };
	}
	for (uint32_t left = random_in(random, 0, 3) ? count : 0; left > 1; left--) {
		uint32_t other = random_in(random, 0, left - 1);
		struct part moved = parts[other];

		parts[other] = parts[left - 1];
		parts[left - 1] = moved;
	}
	parts[count] = last;
	message->count = count + 1;
}

TEST_EACH(message_is_delivered_exactly_if_whole, kinds)
{
	uint64_t random = choose_seed();
	int outcomes[SCATTERED + 1] = { 0 };

	for (int trial = 0; trial < 1000; trial++) {
		struct message message = message_of(row, random_in(&random, 1, LONGEST));

		cut_at_random(&message, &random);
		outcomes[play(&message)]++;
		run_deferred();
	}
	expect(outcomes[WHOLE] && outcomes[HOLE]);
	expect_eq(outcomes[SCATTERED] > 0, !kinds[row].content);
}

TEST_EACH(repeated_segment_does_not_hide_a_hole, kinds)
{
	struct message message = message_of(row, 16);

	message.parts[0] = message.parts[1] = (struct part){ 0, 2 };
	message.parts[2] = (struct part){ 4, (uint32_t)message.content.length - 4 };
	message.count = 3;
	expect_eq(play(&message), HOLE);
}

/* The even segments come first, which is the order that needs the most runs. */
TEST_ROWS(any_order_of_64_segments_is_taken, 2)
{
	struct message message = message_of(SEND, row ? 66 : 64);

	for (uint32_t odd = 0; odd < 2; odd++)
		for (uint32_t at = odd; at < message.content.length; at += 2)
			message.parts[message.count++] = (struct part){ at, 1 };
	expect_eq(play(&message), row ? SCATTERED : WHOLE);
}

/* Each first message is whole, and has the very bytes that the second lacks. */
TEST_ROWS(earlier_message_fills_no_hole, 3)
{
	struct rig *rig = open_rig(true);

	if (row == 0) {
		feed(rig, "41 43 00000000 00000000 00000001 00000000 'abcd'");
		feed(rig, "41 43 00000000 00000000 00000002 00000002 'cd'");
	} else if (row == 1) {
		add_op(rig, RNIC_WR_RDMA_READ, 0, 4);
		add_op(rig, RNIC_WR_RDMA_READ, 0, 4);
		expect_output(rig, "41 41 ..*44");
		expect_output(rig, "41 41 ..*44");
		feed(rig, "c1 42 00000100 00*8 'abcd'");
		feed(rig, "c1 42 00000100 00*7 02 'cd'");
	} else {
		feed(rig, "c1 40 00000100 00*8 'abcd'");
		feed(rig, "81 40 00000100 00*8 'a'");
		feed(rig, "c1 40 00000100 00*7 03 'd'");
	}
	expect(rig->stream.state == RDMAP_ENDED && rig->completions == (row != 2));
	expect_text(rig->stream.ending.detail, "hole");
}

/* RFC 5041 4.2, 5.2: only the segments that have a payload must name the Write's STag. */
TEST(write_keeps_its_stag)
{
	struct rig *rig = open_rig(true);
	struct ddp_tagged_buffer *other = scratch(sizeof(*other));

	*other = rig->region;
	other->stag = 0x200;
	expect(hash_add(&rig->stags, &other->node, 2));
	feed(rig, "81 40 00000999 ff*8");
	feed(rig, "81 40 00000200 00*8 'ab'");
	feed(rig, "c1 40 00000888 ff*8");
	feed(rig, "81 40 00000100 00*8 'ab'");
	expect_eq(rig->stream.state, RDMAP_OPEN);
	feed(rig, "c1 40 00000200 00*7 02 'cd'");
	expect_output(rig, TERMINATE "02 ff c000 0010 c1 40 00000200 00*7 02");
	hash_remove(&rig->stags, &other->node);
}
