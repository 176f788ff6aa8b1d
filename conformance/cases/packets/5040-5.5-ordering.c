/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 5.5: the order of operations whose segments are reordered or repeated. */
#define SECTION "5040/5.5"
#include "train.h"

CASE("tcp-read-overtakes-write", MUST,
     "A Read Request behind a lost Write waits for it, and returns what it placed.")
{
	struct conn *c = open_controlled_stream();
	struct region r = region_of(64, READ_WRITE);
	struct segment write = write_to(c, r, 0, 64), read = read_of(c, r, 0, 64);

	queue(c, &write);
	queue(c, &read);
	put_span(c, span_of(c, &read));
	await_tcp_acks(c);
	expect_silence(c, "while the Write before the Read Request is missing");
	put_span(c, span_of(c, &write));
	mend(c);
	r.content = write.data;
	expect_response(c, &read, r);
}

CASE("tcp-read-repeated", MUST, "A Read Request that comes twice is answered once.")
{
	struct conn *c = open_controlled_stream();
	struct region r = filled_region(64, READABLE);
	struct segment read = read_of(c, r, 0, 64);

	queue(c, &read);
	put_span(c, span_of(c, &read));
	expect_response(c, &read, r);
	put_span(c, span_of(c, &read));
	mend(c);
	expect_alive(c);
	expect_nothing_more(c);
}

CASE("tcp-response-in-reverse", MUST,
     "A Read does not complete while the first segment of its Response is missing.")
{
	struct conn *c = open_controlled_stream();
	struct region sink = region_of(200, WRITABLE);
	struct segment read = device_reads(c, sink), response = response_to(c, &read);

	queue_message(c, &response, 100);
	put_tcp(c, TRAIN_FPDU, c->out_len);
	expect_held(c, SEND_QUEUE);
	put_tcp(c, 0, TRAIN_FPDU);
	mend(c);
	expect_success(c, SEND_QUEUE);
	expect_memory(sink, 0, response.data, sink.len);
}

CASE("tcp-invalidation-overtakes-write", MUST,
     "A Send with Invalidate behind a lost Write leaves the STag valid for that Write.")
{
	struct conn *c = open_controlled_stream();
	struct region r = revocable_region(c, 64), buffer;
	struct segment write = write_to(c, r, 0, 64), s;

	/* This skips the case if the device lets no peer invalidate such memory. */
	invalidate(c, revocable_region(c, 64), SEND_INVALIDATE, 8);
	buffer = post_receive(c, 8);
	s = segment_of(c, SEND_INVALIDATE, 8);
	s.stag = r.stag;
	queue(c, &write);
	queue(c, &s);
	put_span(c, span_of(c, &s));
	expect_held(c, RECEIVE_QUEUE);
	put_span(c, span_of(c, &write));
	mend(c);
	expect_delivered(c, buffer, &s);
	expect_memory(r, 0, write.data, 64);
}

/* After the train's delivery the application takes its memory back, and an FPDU comes again. */
static void write_comes_again(bool deregistered)
{
	struct train t = queue_train(open_controlled_stream());

	put_tcp(t.c, 0, t.len);
	expect_train_delivered(&t);
	if (deregistered)
		deregister(t.target);
	store(&t.target, fresh_bytes(t.target.len));
	put_span(t.c, t.fpdus[TRAIN_WRITES - 1]);
	mend(t.c);
	expect_alive(t.c);
	expect_untouched(t.target);
}

CASE("tcp-write-again-after-delivery", MUST,
     "A Write that comes again after the next Send's delivery is not placed again.")
{
	write_comes_again(false);
}

CASE("tcp-write-again-after-deregistration", MUST,
     "A Write that comes again after its region is gone is no error.")
{
	write_comes_again(true);
}
