/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 5.4: when a message is delivered, and when it is complete at its source. */
#define SECTION "5041/5.4"
#include "train.h"

CASE("tcp-last-segment-first", MUST,
     "A Send whose last DDP segment has come is not delivered while its first is missing.")
{
	struct conn *c = open_controlled_stream();
	struct region buffer = post_receive(c, 200);
	struct segment whole = send_of(c, 200);
	struct segment first = part_of(&whole, 0, 100), last = part_of(&whole, 100, 100);

	queue(c, &first);
	queue(c, &last);
	put_span(c, span_of(c, &last));
	expect_held(c, RECEIVE_QUEUE);
	put_span(c, span_of(c, &first));
	mend(c);
	expect_delivered(c, buffer, &whole);
}

CASE("tcp-send-overtakes-write", MUST,
     "A Send is not delivered while the Write before it is missing.")
{
	struct train t = queue_train(open_controlled_stream());

	lose_and_resend(&t, (struct span){ 0, t.fpdus[TRAIN_WRITES].from });
}

CASE("tcp-source-reused", MUST,
     "A Send that has completed arrives as it was, though it is lost and its buffer is reused.")
{
	struct conn *c = open_controlled_stream();
	struct region source = filled_region(100, LOCAL_ONLY);
	const uint8_t *sent = source.content;
	struct message m;
	bool completed;

	lose_incoming(c, 0, 1000);
	post(c, (struct work){ .op = "send", .buffer = source });
	await_loss(c);
	/* A device that sends again from the application's buffer waits for the ACK instead. */
	completed = completion_within(c, SEND_QUEUE, trial_settings.quiet_ms).ok;
	if (completed)
		store(&source, fresh_bytes(source.len));
	stop_losing(c);
	m = get_message(c, SEND);
	expect_payload(&m, sent, source.len);
	if (!completed)
		expect_success(c, SEND_QUEUE);
}
