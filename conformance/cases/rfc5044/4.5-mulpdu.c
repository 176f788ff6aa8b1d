/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.5: the size of an FPDU. */
#define SECTION "5044/4.5"
#include "../case.h"

/* The largest ULPDU of a long Write, when the tester announces this MSS. */
static size_t largest_ulpdu(uint8_t flags, int mss)
{
	struct conn *c = open_stream_with(flags, (struct application){ .tcp.mss = mss });
	struct message m = device_writes(c, 8000);
	size_t largest = 0;

	for (size_t i = 0; i < m.count; i++)
		largest = m.segments[i].fpdu.len > largest ? m.segments[i].fpdu.len : largest;
	return largest;
}

CASE("fits-mss", SHOULD, "An FPDU fits within the MSS that the peer announced.")
{
	expect_at_most("fpdu.size", largest_ulpdu(FLAG_C, 1001), mulpdu_for(1001, false));
}

CASE("fits-mss-with-markers", SHOULD,
     "With markers, MULPDU also leaves room for as many as can fall in a TCP segment.")
{
	expect_at_most("fpdu.size", largest_ulpdu(FLAG_C | FLAG_M, 1201), mulpdu_for(1201, true));
}

CASE("floor-of-128", SHOULD,
     "However small the MSS, a long message goes in ULPDUs of at least 128 bytes.")
{
	size_t largest = largest_ulpdu(FLAG_C, 100);

	/* A device may round the payload of each down to whole words. */
	expect("fpdu.size", largest + 3 >= 128, "ULPDUs of 128 bytes or more",
	       text("%zu", largest));
}
