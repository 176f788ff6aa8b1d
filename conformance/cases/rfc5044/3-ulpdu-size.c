/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 3: what MPA and DDP ask of each other. */
#define SECTION "5044/3"
#include "../case.h"

CASE("ulpdu-limit", MUST, "However long a message is, none of its ULPDUs exceeds 64,768 bytes.")
{
	struct message m = device_sends(open_stream(), SEVERAL_SEGMENTS);

	for (size_t i = 0; i < m.count; i++)
		expect_at_most("fpdu.size", m.segments[i].fpdu.len, MAX_ULPDU);
}

CASE("full-ulpdu-received", MUST, "A receiver takes a ULPDU as large as the connection's MULPDU.")
{
	struct conn *c = open_stream();
	size_t len = mulpdu_for(link_mss(c->link), c->markers_out) - UNTAGGED_HEADER;
	struct region buffer = post_receive(c, len);
	struct segment s = send_of(c, len);

	put(c, &s);
	expect_delivered(c, buffer, &s);
}
