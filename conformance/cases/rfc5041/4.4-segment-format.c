/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 4.4: a segment begins with a whole header. */
#define SECTION "5041/4.4"
#include "../case.h"

/* A receiver that reads a header's worth regardless would wait for ever, so a Send follows. */
static void cut_short(struct conn *c, struct segment s, size_t cut)
{
	struct segment next = send_of(c, 32);

	post_receive(c, 32);
	s.cut = cut;
	queue(c, &s);
	put(c, &next);
	expect_terminate(c, &s, MALFORMED);
}

CASE("short-untagged-header", MUST, "An untagged segment of 17 bytes is refused.")
{
	struct conn *c = open_stream();

	cut_short(c, send_of(c, 0), 1);
}

CASE("short-tagged-header", MUST, "A tagged segment of 13 bytes is refused.")
{
	struct conn *c = open_stream();

	cut_short(c, write_to(c, region_of(8, WRITABLE), 0, 0), 1);
}
