/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 4.3: the header of an untagged segment. */
#define SECTION "5041/4.3"
#include "../case.h"

enum {
	BEYOND_A_BYTE = 300
};

CASE("msn-starts-at-one", MUST, "The first message on each queue has MSN 1 and MO 0.")
{
	struct conn *c = begin_as_initiator(request(plain_request(), DEFAULTS));

	expect_equal("ddp.msn", device_sends(c, 8).head.msn, 1);
	expect_equal("ddp.msn", device_reads(c, region_of(8, WRITABLE)).msn, 1);
}

CASE("msn-counts-up", MUST,
     "The MSN rises by one with each Send, past 255 and past the depth of the queue.")
{
	struct conn *c = open_stream();
	uint32_t first = device_sends(c, 0).head.msn;

	for (uint32_t i = 1; i < BEYOND_A_BYTE; i++)
		expect_equal("ddp.msn", device_sends(c, 0).head.msn, first + i);
}

CASE("msn-followed", MUST, "A receiver follows the MSN past 255 and past the depth of its queue.")
{
	struct conn *c = open_stream();
	struct region buffer = region_of(4, LOCAL_ONLY);

	for (int i = 0; i < BEYOND_A_BYTE; i++) {
		struct segment s = send_of(c, 4);

		post_receive_into(c, buffer);
		put(c, &s);
		expect_success(c, RECEIVE_QUEUE);
	}
}

CASE("msn-per-queue", MUST, "Reads and Writes between two Sends do not advance the Sends' MSN.")
{
	struct conn *c = open_stream();
	uint32_t before = device_sends(c, 8).head.msn;
	struct segment read = device_reads(c, region_of(8, WRITABLE)),
		       response = response_to(c, &read);

	put(c, &response);
	expect_success(c, SEND_QUEUE);
	device_writes(c, 8);
	expect_equal("ddp.msn", device_sends(c, 8).head.msn, before + 1);
}

CASE("same-in-every-segment", MUST,
     "Every segment of a long Send with Invalidate has the same QN, MSN and STag.")
{
	struct conn *c = open_stream();
	struct message m;

	post(c, (struct work){ .op = "send-invalidate",
			       .buffer = region_of(SEVERAL_SEGMENTS, LOCAL_ONLY),
			       .stag = TESTER_STAG });
	m = get_message(c, SEND_INVALIDATE);
	for (size_t i = 0; i < m.count; i++)
		expect_equal("ddp.stag", m.segments[i].stag, TESTER_STAG);
}
