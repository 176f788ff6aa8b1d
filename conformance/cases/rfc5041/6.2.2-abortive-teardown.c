/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 6.2.2: abortive teardown. */
#define SECTION "5041/6.2.2"
#include "../case.h"

CASE("lost-connection-fails-reads", SHOULD,
     "When the connection is lost, an outstanding Read completes in error.")
{
	struct conn *c = open_stream();

	device_reads(c, region_of(8, WRITABLE));
	link_reset(c->link);
	expect_error(c, SEND_QUEUE);
}

CASE("lost-connection-fails-receives", SHOULD,
     "When the connection is lost, a half-filled receive and an unused one complete in error.")
{
	struct conn *c = open_stream();
	struct segment send = send_of(c, 64), half = part_of(&send, 0, 32);

	post_receive(c, 64);
	post_receive(c, 64);
	put(c, &half);
	link_reset(c->link);
	expect_error(c, RECEIVE_QUEUE);
	expect_error(c, RECEIVE_QUEUE);
}
