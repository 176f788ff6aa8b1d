/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 5.3: messages are delivered in order and once, however their segments come. */
#define SECTION "5041/5.3"
#include "train.h"

enum {
	SENDS = 3
};

struct sends {
	struct region buffers[SENDS];
	struct segment segments[SENDS];
};

/* Their lengths differ, so that a completion shows which one it is for. */
static struct sends queue_sends(struct conn *c)
{
	struct sends all;

	for (size_t i = 0; i < SENDS; i++) {
		all.buffers[i] = post_receive(c, 64);
		all.segments[i] = send_of(c, 20 + 12 * i);
		queue(c, &all.segments[i]);
	}
	return all;
}

static void expect_sends(struct conn *c, const struct sends *all)
{
	mend(c);
	for (size_t i = 0; i < SENDS; i++)
		expect_delivered(c, all->buffers[i], &all->segments[i]);
	expect_alive(c);
}

CASE("tcp-sends-in-reverse", MUST, "Sends whose segments come last first are delivered in order.")
{
	struct conn *c = open_controlled_stream();
	struct sends all = queue_sends(c);

	put_span(c, span_of(c, &all.segments[2]));
	put_span(c, span_of(c, &all.segments[1]));
	expect_held(c, RECEIVE_QUEUE);
	put_span(c, span_of(c, &all.segments[0]));
	expect_sends(c, &all);
}

CASE("tcp-sends-repeated", MUST,
     "A Send that comes twice, in order or behind a hole, is delivered once.")
{
	static const size_t order[] = { 0, 0, 2, 2, 1, 0 };
	struct conn *c = open_controlled_stream();
	struct sends all = queue_sends(c);

	for (size_t i = 0; i < LENGTH_OF(order); i++)
		put_span(c, span_of(c, &all.segments[order[i]]));
	expect_sends(c, &all);
}
