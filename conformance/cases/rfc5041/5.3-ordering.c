/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 5.3: the order of messages and of segments. */
#define SECTION "5041/5.3"
#include "../case.h"

CASE("messages-do-not-overtake", MUST,
     "A short Send posted behind a long Write begins only when the Write has ended.")
{
	struct conn *c = open_stream();
	struct region r = region_of(SEVERAL_SEGMENTS, LOCAL_ONLY);

	post(c, (struct work){ .op = "write", .buffer = r, .stag = TESTER_STAG });
	post(c, (struct work){ .op = "send", .buffer = slice_of(r, 0, 1) });
	get_message(c, WRITE);
	get_message(c, SEND);
}

CASE("segments-ascend", SHOULD, "The segments of a message go out in the order of their offsets.")
{
	struct conn *c = open_stream();
	struct message send = device_sends(c, SEVERAL_SEGMENTS),
		       write = device_writes(c, SEVERAL_SEGMENTS);

	for (size_t i = 1; i < send.count; i++)
		expect_at_most("ddp.order", send.segments[i - 1].mo, send.segments[i].mo);
	for (size_t i = 1; i < write.count; i++)
		expect_at_most("ddp.order", write.segments[i - 1].to, write.segments[i].to);
}

CASE("delivered-once", MUST,
     "A Send that comes a second time, with the same MSN, is not delivered again.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);
	struct region spare;

	deliver(c, &s);
	spare = post_receive(c, 16);
	provoke(c, &s, MSN_OUT_OF_RANGE, NO_BUFFER);
	expect_no_success(c, RECEIVE_QUEUE);
	expect_untouched(spare);
}
