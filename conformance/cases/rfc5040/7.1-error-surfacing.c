/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 7.1: who is told of an error. */
#define SECTION "5040/7.1"
#include "../case.h"

CASE("application-told", MUST,
     "An error in an incoming message ends the stream for the application too.")
{
	struct conn *c = open_stream();
	struct segment bad = write_to(c, region_of(8, WRITABLE), 8, 8);

	post_receive(c, 8);
	provoke(c, &bad, TAGGED_OUT_OF_BOUNDS);
	link_fin(c->link);
	expect_news(c, CM_ENDED);
	expect_error(c, RECEIVE_QUEUE);
}

CASE("local-error", MUST, "A Send that cannot be built is replaced by a Terminate without headers.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(1000, LOCAL_ONLY);

	r.lkey = unknown_stag(r);
	if (!try_post(c, (struct work){ .op = "send", .buffer = r }))
		skip("the device checks local keys when a request is posted");
	expect_terminate(c, NULL, LOCAL_CATASTROPHIC, DDP_CATASTROPHIC);
	expect_error(c, SEND_QUEUE);
}

CASE("receive-buffer-gone", MUST,
     "A Send into a receive whose memory was deregistered is not placed, and ends in a Terminate.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 16);
	struct segment s = send_of(c, 16);

	if (!agent_try("dereg mr=%u", buffer.handle).ok)
		skip("the device does not let a region go while a receive uses it");
	provoke(c, &s, LOCAL_CATASTROPHIC, DDP_CATASTROPHIC, NO_BUFFER, STREAM_CATASTROPHIC);
	expect_untouched(buffer);
}

CASE("first-error-wins", MUST,
     "Of two bad messages in one TCP segment, the Terminate reports the first.")
{
	struct conn *c = open_stream();
	struct region r = region_of(8, WRITABLE);
	struct segment first = write_to(c, r, 8, 8), second = write_to(c, r, 0, 4);

	second.stag = unknown_stag(r);

	queue(c, &first);
	put(c, &second);
	expect_terminate(c, &first, TAGGED_OUT_OF_BOUNDS);
}
