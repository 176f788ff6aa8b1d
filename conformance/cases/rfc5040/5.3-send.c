/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 5.3: the four kinds of Send. */
#define SECTION "5040/5.3"
#include "../case.h"

static void expect_invalidated(struct completion done, struct region r)
{
	/* The RFC describes this without a MUST. */
	static const struct rule rule = { "completion.invalidated", "5040/3.2", SHOULD };

	judge_equal(&rule, answer_number(done.answer, "invalidated"), r.stag);
}

/* The section names this code for an STag of another stream. Figure 9 has it under two types. */
#define NOT_OURS CANNOT_INVALIDATE, OPERATION_CANNOT_INVALIDATE

static void refuse_invalidation(struct conn *c, uint32_t stag, struct causes causes)
{
	struct segment s = segment_of(c, SEND_INVALIDATE, 8);

	post_receive(c, 8);
	s.stag = stag;
	put(c, &s);
	await_terminate(c, &s, causes);
	expect_no_success(c, RECEIVE_QUEUE);
}

CASE("delivered-in-order", MUST,
     "Sends take one receive each, in the order in which both were issued.")
{
	struct conn *c = open_stream();
	struct region buffers[8];
	struct segment sends[8];
	const size_t count = queue_up_to(8);

	for (size_t i = 0; i < count; i++) {
		buffers[i] = post_receive(c, 100);
		sends[i] = send_of(c, 80 - 10 * i);
		queue(c, &sends[i]);
	}
	flush(c);
	for (size_t i = 0; i < count; i++)
		expect_delivered(c, buffers[i], &sends[i]);
}

CASE("issued-in-order", MUST, "Sends go out in the order in which they were posted.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(1000 * (size_t)queue_up_to(8), LOCAL_ONLY);

	for (size_t len = r.len; len; len -= 1000)
		post(c, (struct work){ .op = "send", .buffer = slice_of(r, 0, len) });
	for (size_t len = r.len; len; len -= 1000)
		expect_equal("message.order", get_message(c, SEND).len, len);
}

CASE("empty-send-takes-buffer", MUST,
     "A Send of length zero uses up a receive, so the next Send goes to the next.")
{
	struct conn *c = open_stream();
	struct region first = post_receive(c, 8), second = post_receive(c, 8);
	struct segment empty = send_of(c, 0), full = send_of(c, 8);

	put(c, &empty);
	put(c, &full);
	expect_delivered(c, first, &empty);
	expect_delivered(c, second, &full);
}

CASE("megabyte-delivered", MUST, "A Send of a megabyte takes one receive, and is delivered whole.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 1 << 20);

	deliver(c, &s);
}

CASE("solicited-delivered", MUST,
     "A Send with Solicited Event is delivered, and wakes a queue that is armed for it.")
{
	struct conn *c = open_stream();
	struct segment s = segment_of(c, SEND_SE, 8);

	arm_for_solicited(c);
	deliver(c, &s);
	expect_notified(true);
}

CASE("plain-send-is-quiet", SHOULD,
     "A plain Send does not wake a queue that is armed for solicited events.")
{
	struct conn *c = open_stream();

	arm_for_solicited(c);
	expect_alive(c);
	expect_notified(false);
}

CASE("invalidation-reported", MUST,
     "A Send with Invalidate is delivered, and its completion names the STag.")
{
	struct conn *c = open_stream();
	struct region r = revocable_region(c, 16);

	expect_invalidated(invalidate(c, r, SEND_INVALIDATE, 1000), r);
}

CASE("invalidation-stops-writes", MUST,
     "After a Send with Invalidate, even an empty one, a Write to that STag is refused.")
{
	struct conn *c = open_stream();
	struct region r = revocable_region(c, 16);
	struct segment write = write_to(c, r, 0, 16);

	invalidate(c, r, SEND_INVALIDATE, 0);
	provoke(c, &write, TAGGED_INVALID_STAG);
	expect_untouched(r);
}

CASE("invalidation-stops-reads", MUST,
     "After a Send with Invalidate, a Read of that STag is refused.")
{
	struct conn *c = open_stream();
	struct region r = revocable_region(c, 16);
	struct segment read = read_of(c, r, 0, 16);

	invalidate(c, r, SEND_INVALIDATE, 8);
	provoke(c, &read, INVALID_STAG);
}

CASE("write-before-invalidation", MUST,
     "A Write just ahead of the Send that invalidates its STag is placed.")
{
	struct conn *c = open_stream();
	struct region r = revocable_region(c, 2000);
	struct segment write = write_to(c, r, 0, 2000);

	queue_message(c, &write, 400);
	invalidate(c, r, SEND_INVALIDATE, 8);
	expect_memory(r, 0, write.data, 2000);
}

CASE("solicited-invalidation", MUST, "A Send with Solicited Event and Invalidate does both.")
{
	struct conn *c = open_stream();
	struct region r = revocable_region(c, 16);

	arm_for_solicited(c);
	expect_invalidated(invalidate(c, r, SEND_SE_INVALIDATE, 8), r);
	expect_notified(true);
}

CASE("invalidate-unknown-stag", MUST,
     "A Send with Invalidate of an STag that was never issued is refused.")
{
	struct conn *c = open_stream();

	refuse_invalidation(c, unknown_stag(region_of(16, READ_WRITE)),
			    CAUSES(NOT_OURS, INVALID_STAG));
}

CASE("invalidate-other-domain", MUST,
     "A Send with Invalidate of an STag in another protection domain is refused.")
{
	struct conn *c = open_stream();

	refuse_invalidation(c, region_of(16, READ_WRITE | OTHER_PD).stag, CAUSES(NOT_OURS));
}

CASE("invalidate-other-stream", MUST,
     "A stream cannot invalidate the window of another, which goes on working.")
{
	struct conn *owner = open_stream();
	struct region window = window_of(owner, 16, WRITABLE);
	struct segment write = write_to(owner, window, 0, 16);

	refuse_invalidation(open_stream(), window.stag, CAUSES(NOT_OURS));
	put(owner, &write);
	expect_placed(owner, window, &write);
}
