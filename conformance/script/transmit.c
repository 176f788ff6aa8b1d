/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands that send a message, with any of its fields spoiled, or bytes as they are. */
#include <string.h>

#include "../tester/octets.h"
#include "call.h"

enum {
	USUAL_LEN = 16,
	USUAL_SPLIT = 400 /* fits the smallest MSS in use, 536 */
};

static struct framing framing_arg(void)
{
	return (struct framing){ .pad = (uint8_t)number_arg("pad", 0),
				 .marker_reserved = (uint16_t)number_arg("marker-reserved", 0),
				 .pointer_offset = (uint16_t)number_arg("marker-offset", 0),
				 .crc_error = (uint32_t)number_arg("crc-xor", 0) };
}

static struct framing with_length_arg(struct framing framing, size_t ulpdu_len)
{
	if (ulpdu_len > UINT16_MAX)
		script_error("a ULPDU of %zu bytes does not fit its length field", ulpdu_len);
	framing.length_error = (uint16_t)(number_arg("length", ulpdu_len) - ulpdu_len);
	return framing;
}

static void flush_unless_held(struct conn *c)
{
	if (!flag_arg("hold"))
		flush(c);
}

static void queue_part(struct conn *c, struct segment *part)
{
	size_t len = header_length(part) + part->len;

	len += part->opcode == READ_REQUEST ? READ_HEADER : 0;
	len += part->opcode == ATOMIC_REQUEST ? ATOMIC_HEADER : 0;
	if (part->cut > len)
		script_error("cut is more than the segment's %zu bytes", len);
	part->framing = with_length_arg(framing_arg(), len - part->cut);
	queue(c, part);
}

/*
 * Sends a valid message once the statement's fields are laid over it. Building it has taken its
 * queue's next MSN, which it keeps only if it ends the message with that number.
 */
static void transmit(struct segment valid)
{
	struct exchanged *sent = trial_alloc(sizeof(*sent));
	size_t split = number_arg("split", USUAL_SPLIT), offset = 0;
	struct conn *c = peer_arg()->conn;
	struct segment s = valid, part;

	set_fields(&s, segment_fields);
	if (s.tagged ? given("qn") || given("msn") || given("mo") : given("to"))
		script_error("%s", s.tagged ? "a tagged segment has no qn, msn or mo"
					    : "an untagged segment has no to");
	if (!valid.tagged && (!s.last || s.msn != valid.msn))
		c->msn_out[valid.qn]--;
	*sent = (struct exchanged){ .head = s, .sent_on = c, .begin = c->position_out };
	s.opcode_error = s.opcode ^ valid.opcode;
	s.opcode = valid.opcode;
	do {
		part = part_of(&s, offset, smaller(split, s.len - offset));
		offset += part.len;
		part.cut = offset == s.len ? number_arg("cut", 0) : 0;
		queue_part(c, &part);
		sent->segments++;
	} while (offset < s.len);
	sent->end = c->position_out;
	sent->head.fpdu = part.fpdu;
	sent->head.cut = part.cut;
	sent->target = object_arg("a region");
	flush_unless_held(c);
	return_object(sent);
}

static struct segment carrying(struct segment s, size_t usual_len)
{
	struct value payload = payload_arg(usual_len);

	s.data = payload.bytes;
	s.len = payload.len;
	return s;
}

/* Without a region a message aims at STag 0 and TO 0, unless the script gives others. */
static struct region target_arg(void)
{
	const struct area *area = object_arg("a region");

	return area ? area->region : (struct region){ 0 };
}

static int64_t offset_arg(void)
{
	return (int64_t)number_arg("at", 0);
}

static void send_send(void)
{
	enum opcode opcode = flag_arg("solicited") ? SEND_SE : SEND;
	struct segment s = segment_of(peer_arg()->conn, opcode + given("invalidate"), 0);

	s.stag = (uint32_t)number_arg("invalidate", 0);
	transmit(carrying(s, USUAL_LEN));
}

static void send_immediate(void)
{
	enum opcode opcode = flag_arg("solicited") ? IMMEDIATE_SE : IMMEDIATE;

	transmit(carrying(segment_of(peer_arg()->conn, opcode, 0), 8));
}

static void send_write(void)
{
	transmit(carrying(write_to(peer_arg()->conn, target_arg(), offset_arg(), 0), USUAL_LEN));
}

static void send_read_request(void)
{
	struct segment s = read_of(peer_arg()->conn, target_arg(), offset_arg(), USUAL_LEN);

	set_fields(&s, read_fields);
	transmit(carrying(s, 0));
	peer_arg()->inbox[READ_RESPONSES].owed++;
}

static void send_atomic(void)
{
	struct conn *c = peer_arg()->conn;
	struct segment s = variant() == FETCH_ADD
				   ? fetch_add_at(c, target_arg(), offset_arg(), 0)
				   : compare_swap_at(c, target_arg(), offset_arg(), 0, 0);

	set_fields(&s, atomic_fields);
	set_fields(&s, variant() == FETCH_ADD ? fetch_add_fields : compare_swap_fields);
	transmit(carrying(s, 0));
	peer_arg()->inbox[ATOMIC_RESPONSES].owed++;
}

static void send_read_response(void)
{
	const struct exchanged *request = request_arg(READ_REQUEST);
	struct segment read = request ? request->head : (struct segment){ 0 };
	struct segment s = segment_of(peer_arg()->conn, READ_RESPONSE, 0);

	s.stag = read.read.sink_stag;
	s.to = read.read.sink_to + number_arg("at", 0);
	transmit(carrying(s, read.read.size - smaller(read.read.size, number_arg("at", 0))));
}

static void send_atomic_response(void)
{
	const struct exchanged *request = request_arg(ATOMIC_REQUEST);
	struct segment s = segment_of(peer_arg()->conn, ATOMIC_RESPONSE, 0);
	uint8_t *header = trial_alloc(ATOMIC_RESPONSE_LEN);

	s.atomic.id = request ? request->head.atomic.id : 0;
	set_fields(&s, atomic_response_fields);
	pack(pack(header, 4, s.atomic.id), 8, s.atomic.data);
	s.data = header;
	s.len = ATOMIC_RESPONSE_LEN;
	transmit(given("data") || given("len") ? carrying(s, 0) : s);
}

static void send_terminate(void)
{
	const struct exchanged *offender = object_arg("for");
	const enum cause *causes = object_arg("a cause");
	struct segment s;

	if (value_arg("a cause").len != 1)
		script_error("a Terminate has one cause");
	s = terminate_of(peer_arg()->conn, causes[0], offender ? &offender->head : NULL);
	transmit(given("data") || given("len") ? carrying(s, 0) : s);
}

static void send_ulpdu(void)
{
	struct value ulpdu = value_arg("the bytes");
	struct conn *c = peer_arg()->conn;
	struct fpdu f = queue_fpdu(c, memcpy(script_bytes(ulpdu.len), ulpdu.bytes, ulpdu.len),
				   ulpdu.len, with_length_arg(framing_arg(), ulpdu.len));

	transcribe("sent %s", hex_text(f.wire, f.wire_len));
	flush_unless_held(c);
}

static void send_raw(void)
{
	struct value raw = value_arg("the bytes");
	struct conn *c = peer_arg()->conn;

	/* Markers count from the first byte behind the startup frame, which may be these bytes. */
	if (c->theirs.key && c->link->has_sent)
		c->position_out += raw.len;
	transcribe("sent %s", hex_text(raw.bytes, raw.len));
	queue_bytes(c, raw.bytes, raw.len);
	flush_unless_held(c);
}

static const struct param framing_params[] = {
	UP_TO("length", UINT16_MAX),
	UP_TO("pad", UINT8_MAX),
	UP_TO("crc-xor", UINT32_MAX),
	UP_TO("marker-reserved", UINT16_MAX),
	UP_TO("marker-offset", UINT16_MAX),
	FLAG("hold"),
	{ 0 },
};

static const struct param payload_params[] = {
	{ "data", .type = BYTES }, UP_TO("len", MAX_BYTES),
	UP_TO("seed", UINT64_MAX), { "split", NUMBER, .least = 1, .most = UINT16_MAX },
	UP_TO("cut", UINT16_MAX),  { 0 },
};

static const struct param target_params[] = {
	{ "a region", REGION, .positional = true, .optional = true }, UP_TO("at", UINT64_MAX), { 0 }
};

#define FOR                            \
	{                              \
		"for", .type = MESSAGE \
	}
#define TX(name, run, variant, ...)                            \
	{                                                      \
		name, run, MESSAGE, true, variant, .params = { \
			__VA_ARGS__,                           \
			segment_fields,                        \
			payload_params,                        \
			framing_params                         \
		}                                              \
	}

const struct command transmit_commands[] = {
	TX("tx send", send_send, 0, PARAMS(FLAG("solicited"), UP_TO("invalidate", UINT32_MAX))),
	TX("tx write", send_write, 0, target_params),
	TX("tx read-request", send_read_request, 0, target_params, read_fields),
	TX("tx read-response", send_read_response, 0, PARAMS(FOR, UP_TO("at", UINT64_MAX))),
	TX("tx fetch-add", send_atomic, FETCH_ADD, target_params, fetch_add_fields, atomic_fields),
	TX("tx compare-swap", send_atomic, COMPARE_SWAP, target_params, compare_swap_fields,
	   atomic_fields),
	TX("tx atomic-response", send_atomic_response, 0, PARAMS(FOR), atomic_response_fields),
	TX("tx immediate", send_immediate, 0, PARAMS(FLAG("solicited"))),
	TX("tx terminate", send_terminate, 0,
	   PARAMS({ "a cause", WORD, .positional = true, .read = read_causes }, FOR)),
	{ "tx ulpdu", send_ulpdu, .on_connection = true,
	  .params = { PARAMS(THE_BYTES), framing_params } },
	{ "tx raw", send_raw, .on_connection = true,
	  .params = { PARAMS(THE_BYTES, FLAG("hold")) } },
	{ 0 },
};
