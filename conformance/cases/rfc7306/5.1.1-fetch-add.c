/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.1.1: FetchAdd. */
#define SECTION "7306/5.1.1"
#include "../case.h"

static void add(uint64_t before, uint64_t addend, uint64_t mask, uint64_t after)
{
	struct conn *c = open_stream_with_atomics();
	struct region r = counter_of(before);
	struct segment s = fetch_add_at(c, r, 0, addend);

	s.atomic.mask = mask;
	expect_atomic(c, &s, r, before, after);
}

CASE("adds", MUST,
     "FetchAdd adds in the byte order of the host, and returns the old value in that of the network.")
{
	add(0x01020304ffffffff, 0x1000000000000001, 0, 0x1102030500000000);
}

CASE("wraps", MUST, "The carry out of bit 63 is dropped.")
{
	add(UINT64_MAX, 2, 0, 1);
}

CASE("mask-splits-fields", MUST,
     "A bit in the Add Mask ends a field: the carry out of it is dropped.")
{
	add(0x00ff00ffffff7fff, 0x0001000100010001, 0x0080000080008000, 0x0000010000008000);
}

CASE("full-mask-is-xor", MUST, "With every bit of the Add Mask set, each bit is added alone.")
{
	add(0xff00ff00ff00ff00, 0x0ff00ff00ff00ff0, UINT64_MAX, 0xf0f0f0f0f0f0f0f0);
}

CASE("misaligned", MUST,
     "A FetchAdd at an address that is no multiple of 8 changes nothing, and ends in error 0/2/07.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = filled_region(16, ATOMIC);
	struct segment s = fetch_add_at(c, r, 4, 1);

	provoke(c, &s, STREAM_CATASTROPHIC);
	expect_untouched(r);
}
