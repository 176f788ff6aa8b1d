/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 6.2.1: what follows a Terminate. */
#define SECTION "5040/6.2.1"
#include "../case.h"

CASE("connection-ends", MUST,
     "A device that has sent a Terminate closes the connection, at the latest when its peer does.")
{
	struct conn *c = open_stream();
	struct segment bad = write_to(c, region_of(8, WRITABLE), 8, 8);

	provoke(c, &bad, TAGGED_OUT_OF_BOUNDS);
	link_fin(c->link);
	expect_closed(c);
}

CASE("closes-gracefully", SHOULD,
     "With more input waiting behind the error, a device still ends with a FIN, so that its Terminate arrives.")
{
	struct conn *c = open_stream();
	struct region r = region_of(20000, WRITABLE);
	struct segment bad = write_to(c, r, 20000, 8), more = write_to(c, r, 0, 20000);

	queue(c, &bad);
	put_message(c, &more);
	expect_terminate(c, &bad, TAGGED_OUT_OF_BOUNDS);
	link_fin(c->link);
	expect_closed(c);
	expect("closed.gracefully", c->link->end != LINK_RESET, "a FIN", "a reset");
}
