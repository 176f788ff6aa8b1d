/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.2: the format of a marker. */
#define SECTION "5044/4.2"
#include "../case.h"

static void deliver_with(struct framing framing)
{
	struct conn *c = open_stream_to_marker_receiver();
	struct segment s = send_of(c, 1200);

	s.framing = framing;
	deliver(c, &s);
}

CASE("reserved-ignored", MUST, "A receiver ignores the reserved half of a marker.")
{
	deliver_with((struct framing){ .marker_reserved = 0xffff });
}

CASE("pointer-low-bits-ignored", MUST, "A receiver takes the two low bits of FPDUPTR as zero.")
{
	deliver_with((struct framing){ .pointer_offset = 3 });
}
