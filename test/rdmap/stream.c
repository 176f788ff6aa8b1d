/* SPDX-License-Identifier: BSD-2-Clause */
/* A stream with no socket, for states and cuts that a connection cannot be steered to. */
#include "rdmap/stream.h"

#include "support/raw.h"

/* STag 0x100 names `memory`, from TO 0. */
struct rig {
	struct rdmap_stream stream;
	struct rdmap_recv_queue receives;
	struct hash stags;
	struct ddp_tagged_buffer region;
	_Alignas(8) uint8_t memory[1024];
	struct rnic_wc wcs[8];
	int completions;
	/* What the peer has sent, and how much of it the stream has taken. */
	struct framing peer;
	uint8_t input[2048];
	size_t consumed;
	uint8_t output[RDMAP_TRANSMIT_SLACK + 1];
};

static bool record(struct rdmap_stream *stream, const struct rnic_wc *wc)
{
	struct rig *rig = container_of(stream, struct rig, stream);

	expect(rig->completions < (int)ARRAY_SIZE(rig->wcs));
	rig->wcs[rig->completions++] = *wc;
	return true;
}

static void close_rig(void *object)
{
	struct rig *rig = object;

	rdmap_free(&rig->stream);
	ring_free(&rig->receives.ring);
	hash_free(&rig->stags);
}

/* It has four receives posted, each for the first 16 bytes of its memory. */
static struct rig *open_rig(bool rfc7306)
{
	struct rig *rig = scratch(sizeof(*rig));
	struct rdmap_config config = { .scope.stags = &rig->stags,
				       .receives = &rig->receives,
				       .complete = record,
				       .send_depth = 8,
				       .rfc7306 = rfc7306,
				       .send_with_imm = rfc7306 };
	struct mpa_mode mode = {
		.initiator = true, .crc = true, .receive_markers = true, .ird = 4, .ord = 4
	};

	rig->region = (struct ddp_tagged_buffer){ .stag = 0x100,
						  .valid = true,
						  .rights = ~0U,
						  .memory = rig->memory,
						  .length = sizeof(rig->memory) };
	rig->peer = (struct framing){ .crc = true, .markers = true };
	expect(hash_add(&rig->stags, &rig->region.node, 1));
	expect(rdmap_recv_queue_init(&rig->receives, NULL, 4, 1));
	expect(rdmap_init(&rig->stream, &config) && rdmap_reserve(&rig->stream, &mode));
	defer(close_rig, rig);
	rdmap_start(&rig->stream, &mode, false);
	for (int i = 0; i < 4; i++) {
		struct rdmap_recv *recv = ring_push(&rig->receives.ring);

		*recv = (struct rdmap_recv){ .wr_id = i, .length = 16, .sge_count = 1 };
		recv->sges[0] = (struct ddp_sge){ .length = 16, .stag = 0x100 };
	}
	return rig;
}

static void queue_segment(struct rig *rig, struct bytes ulpdu)
{
	frame(&rig->peer, ulpdu.data, ulpdu.length, rig->input + rig->peer.position);
}

static void receive_up_to(struct rig *rig, size_t arrived)
{
	rig->consumed +=
		rdmap_receive(&rig->stream, rig->input + rig->consumed, arrived - rig->consumed);
}

#define feed(rig, ...) \
	(queue_segment(rig, hex(__VA_ARGS__)), receive_up_to(rig, (rig)->peer.position))

static void expect_output(struct rig *rig, const char *ulpdu)
{
	size_t size = rdmap_transmit(&rig->stream, rig->output, 1);

	if (!size)
		size = rdmap_frame_terminate(&rig->stream, rig->output);
	expect(size);
	expect_hex(rig->output + 2, big_endian(rig->output, 2), "%s", ulpdu);
}

/* The first Write grows, so that the marker at byte 512 falls in every field of what follows. */
TEST(messages_survive_every_cut)
{
	for (int filler = 296; filler < 496; filler += 4) {
		for (size_t cut = 20 + filler, size = SIZE_MAX; cut < size; cut++) {
			struct rig *rig = open_rig(true);

			queue_segment(rig, hex("c1 40 00000100 0000000000000100 5a*%d", filler));
			queue_segment(rig,
				      hex("41 43 00000000 00000000 00000001 00000000 'hello'"));
			queue_segment(
				rig,
				hex("41 4a 00000000 00000001 00000001 00000000 00000000 00000077"
				    "00000100 0000000000000100 01*8 00*16 ff*8"));
			queue_segment(rig,
				      hex("41 41 00000000 00000001 00000002 00000000 0000aaaa 00*8 "
					  "00000009 00000100 0000000000000100"));
			queue_segment(
				rig,
				hex("41 48 00000000 00000000 00000002 00000000 0102030405060708"));
			size = rig->peer.position;
			receive_up_to(rig, cut);
			receive_up_to(rig, size);
			expect(rig->consumed == size && rig->completions == 2);
			expect(rig->wcs[0].byte_len == 5 &&
			       rig->wcs[1].imm_data == 0x0102030405060708);
			expect_output(rig,
				      "41 4b 00000000 00000003 00000001 00000000 00000077 5a*8");
			expect_output(rig, "c1 42 0000aaaa 00*8 5b*8 5a");
			run_deferred();
		}
	}
}

/* RFC 5041 4.3: after 0xffffffff comes 0, on every queue and in both directions. */
TEST(msn_wraps)
{
	struct rig *rig = open_rig(true);

	for (int qn = 0; qn < RDMAP_QUEUES; qn++)
		if (qn != RDMAP_QN_TERMINATE)
			rig->stream.tx.msn[qn] = rig->stream.rx.queues[qn].msn = UINT32_MAX;
	for (uint32_t msn = UINT32_MAX, count = 1; count <= 3; msn++, count++) {
		*(struct rdmap_op *)ring_push(&rig->stream.sq.ring) =
			(struct rdmap_op){ .opcode = RNIC_WR_SEND };
		expect_output(rig, "41 43 00000000 00000000 ..*4 00000000");
		expect_eq(big_endian(rig->output + 12, 4), msn);
		feed(rig, "41 43 00000000 00000000 %08x 00000000", msn);
		expect_eq(rig->completions, count);
		feed(rig, "41 4a 00000000 00000001 %08x 00000000 00*8 00000100 00*40", msn);
		expect_output(rig, "41 4b 00000000 00000003 ..*4 00000000 00*12");
		expect_eq(big_endian(rig->output + 12, 4), msn);
	}
	feed(rig, "41 43 00000000 00000000 ffffffff 00000000");
	expect_output(rig, TERMINATE "12 03 c000 0012 41 43 00000000 00000000 ffffffff 00000000");
}

/* DDP may cut any message, even one that is only an RDMAP header. */
TEST(headers_may_come_in_several_segments)
{
	struct rig *rig = open_rig(true);

	feed(rig, "01 41 00000000 00000001 00000001 00000000 0000aaaa 00*7");
	feed(rig, "01 48 00000000 00000000 00000001 00000000 010203");
	expect(rdmap_within_message(&rig->stream) && !rdmap_can_transmit(&rig->stream));
	feed(rig, "41 41 00000000 00000001 00000001 0000000b bb 00000001 00000100 00*8");
	feed(rig, "41 48 00000000 00000000 00000001 00000003 0405060708");
	expect(!rdmap_within_message(&rig->stream));
	expect_output(rig, "c1 42 0000aaaa 00000000000000bb 00");
	expect_eq(rig->wcs[0].imm_data, 0x0102030405060708);
	feed(rig, "01 47 00000000 00000002 00000001 00000000 20");
	feed(rig, "41 47 00000000 00000002 00000001 00000001 02 0000");
	expect(rdmap_cause(&rig->stream.ending.terminate) == 0x2002 &&
	       !rig->stream.ending.terminate.malformed);
}

/* RFC 5041 5.3: increasing order is only a SHOULD. */
TEST(segments_may_come_out_of_order)
{
	struct rig *rig = open_rig(true);

	feed(rig, "01 43 00000000 00000000 00000001 00000002 'cd'");
	feed(rig, "01 43 00000000 00000000 00000001 00000000 'ab'");
	feed(rig, "41 43 00000000 00000000 00000001 00000004 'e'");
	expect_eq(rig->wcs[0].byte_len, 5);
	expect_hex(rig->memory, 6, "'abcde' 00");
}

static const struct {
	bool rfc7306;
	uint16_t cause;
	const char *before, *header, *payload;
} refusals[] = {
	/* A hole would deliver bytes that nobody sent. */
	{ true, 0x1204, NULL, "41 43 00000000 00000000 00000001 00000004", "'e'" },
	{ true, 0x1204, NULL, "41 41 00000000 00000001 00000001 00000004", "00*24" },
	{ true, 0x1204, NULL, "01 4a 00000000 00000001 00000001 ffffffff", "00*8" },
	{ true, 0x0206, "01 43 00000000 00000000 00000001 00000000 'abcd'",
	  "41 48 00000000 00000000 00000001 00000004", "00*4" },
	{ true, 0x0206, "41 48 00000000 00000000 00000001 00000000 00000000 9e534e44",
	  "41 48 00000000 00000000 00000002 00000000", "00*8" },
	/* As an RNIC without RFC 7306 answers */
	{ false, 0x0206, NULL, "41 48 00000000 00000000 00000001 00000000", "00*8" },
	{ false, 0x0206, NULL, "41 4a 00000000 00000001 00000001 00000000", "00*52" },
	{ false, 0x1201, NULL, "41 4b 00000000 00000003 00000001 00000000", "00*12" },
};

TEST_EACH(segment_is_refused, refusals)
{
	struct rig *rig = open_rig(refusals[row].rfc7306);

	if (refusals[row].before)
		feed(rig, "%s", refusals[row].before);
	feed(rig, "%s %s", refusals[row].header, refusals[row].payload);
	expect_output(rig, TERMINATE ".... c000 ..*20");
	expect_eq(big_endian(rig->output + 20, 2), refusals[row].cause);
	expect_hex(rig->output + 26, 18, "%s", refusals[row].header);
	expect_eq(rig->completions, 0);
}

TEST(atomic_is_revoked_while_it_waits)
{
	struct rig *rig = open_rig(true);

	feed(rig, "41 4a 00000000 00000001 00000001 00000000 00*8 00000100 00*8 01*8 00*24");
	ddp_invalidate(&rig->region);
	expect_output(rig, TERMINATE "01 00 c000 0046 41 4a 00000000 00000001 00000001 00000000");
	expect(is_zero(rig->memory, 8));
}
