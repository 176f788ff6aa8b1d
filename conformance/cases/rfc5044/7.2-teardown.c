/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 7.2: normal teardown. */
#define SECTION "5044/7.2"
#include "../case.h"

CASE("fin-reported", SHOULD, "The application hears that the peer has closed the connection.")
{
	struct conn *c = open_stream();

	link_fin(c->link);
	expect_news(c, CM_ENDED);
}

CASE("disconnect-sends-fin", SHOULD,
     "An idle connection that the application closes ends with a FIN, and no Terminate.")
{
	struct conn *c = open_stream();

	disconnect(c);
	expect_closed(c);
	expect("closed.gracefully", c->link->end != LINK_RESET, "a FIN", "a reset");
}
