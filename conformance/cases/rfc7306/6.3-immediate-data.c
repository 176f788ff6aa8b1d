/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 6.3: Immediate Data. */
#define SECTION "7306/6.3"
#include "../case.h"

/* Verbs carry four of the eight bytes and the RFC does not say which, so both halves are alike. */
static struct segment immediate_of(struct conn *c, enum opcode opcode, uint32_t value)
{
	struct segment s = segment_of(c, opcode, 8);
	uint8_t *bytes = trial_alloc(8);

	pack(pack(bytes, 4, value), 4, value);
	s.data = bytes;
	return s;
}

static void expect_immediate(struct conn *c, uint32_t value)
{
	expect_equal("completion.immediate",
		     answer_number(expect_success(c, RECEIVE_QUEUE).answer, "immediate"), value);
}

static void device_sends_immediate(bool solicited, enum opcode opcode)
{
	struct conn *c = open_stream_with_immediates();
	struct region r = filled_region(100, LOCAL_ONLY);
	struct message m;

	if (!try_post(c, (struct work){ .op = "write-immediate",
					.buffer = r,
					.stag = TESTER_STAG,
					.operand = 0x01020304,
					.solicited = solicited }))
		skip("the device takes Immediate Data, but does not send it");
	m = get_message(c, WRITE);
	expect_payload(&m, r.content, r.len);
	m = get_message(c, opcode);
	if (expect_equal("message.length", m.len, 8) && unpack(m.data + 4, 4) != 0x01020304)
		expect_equal("message.data", unpack(m.data, 4), 0x01020304);
}

static void refuse_length(size_t len)
{
	struct conn *c = open_stream_with_immediates();
	struct segment s = segment_of(c, IMMEDIATE, len);

	post_receive(c, 64);
	provoke(c, &s, MALFORMED);
	expect_no_success(c, RECEIVE_QUEUE);
}

CASE("sent", MUST,
     "A Write with Immediate goes out as a Write, then eight bytes with opcode 8 on queue 0.")
{
	device_sends_immediate(false, IMMEDIATE);
}

CASE("sent-solicited", MUST, "With a solicited event, the Immediate Data has opcode 9.")
{
	device_sends_immediate(true, IMMEDIATE_SE);
}

CASE("after-write", MUST, "When Immediate Data completes, the Write before it has been placed.")
{
	struct conn *c = open_stream_with_immediates();
	struct region r = region_of(5000, WRITABLE);
	struct segment write = write_to(c, r, 0, r.len), s = immediate_of(c, IMMEDIATE, 0x0a0b0c0d);

	post_receive(c, 8);
	queue_message(c, &write, 400);
	put(c, &s);
	expect_immediate(c, 0x0a0b0c0d);
	expect_memory(r, 0, write.data, r.len);
}

CASE("in-order-with-sends", MUST,
     "Immediate Data and Sends take one receive each, and are delivered in order.")
{
	struct conn *c = open_stream_with_immediates();
	struct segment first = immediate_of(c, IMMEDIATE, 1), send = send_of(c, 8),
		       last = immediate_of(c, IMMEDIATE, 2);
	struct region buffer;

	post_receive(c, 8);
	buffer = post_receive(c, 8);
	post_receive(c, 8);
	queue(c, &first);
	queue(c, &send);
	put(c, &last);
	expect_immediate(c, 1);
	expect_delivered(c, buffer, &send);
	expect_immediate(c, 2);
}

CASE("solicited-delivered", MUST,
     "Immediate Data with Solicited Event wakes a queue that is armed for it.")
{
	struct conn *c = open_stream_with_immediates();
	struct segment s = immediate_of(c, IMMEDIATE_SE, 7);

	post_receive(c, 8);
	arm_for_solicited(c);
	put(c, &s);
	expect_immediate(c, 7);
	expect_notified(true);
}

CASE("seven-bytes", MUST, "Immediate Data of seven bytes is refused.")
{
	refuse_length(7);
}

CASE("nine-bytes", MUST, "Immediate Data of nine bytes is refused.")
{
	refuse_length(9);
}

CASE("no-buffer", MUST,
     "Immediate Data that finds no receive is refused, or kept until one is posted.")
{
	struct conn *c = open_stream_with_immediates();
	struct segment s = immediate_of(c, IMMEDIATE, 7);
	struct completion done = expect_refused_or_held(c, &s, region_of(8, LOCAL_ONLY));

	if (done.ok)
		expect_equal("completion.immediate", answer_number(done.answer, "immediate"), 7);
}
