/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 5.4: completing and delivering a message. */
#define SECTION "5041/5.4"
#include "../case.h"

CASE("length-reported", MUST,
     "A receive completes with the length of the message, not of the buffer or the last segment.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 4096);
	struct segment s = send_of(c, 1001);

	put_message(c, &s);
	expect_delivered(c, buffer, &s);
}

CASE("exact-fit", MUST,
     "A Send that is exactly as long as its buffer is delivered, and touches nothing beside it.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 77);
	struct segment s = send_of(c, 77);

	put(c, &s);
	expect_delivered(c, buffer, &s);
	expect_surroundings_untouched(buffer);
}
