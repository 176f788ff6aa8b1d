/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.1.2: CmpSwap. */
#define SECTION "7306/5.1.2"
#include "../case.h"

#define OLD 0x1122334455667788U
#define NEW 0xa1a2a3a4a5a6a7a8U

static void swap(uint64_t compare, uint64_t compare_mask, uint64_t swap_mask, uint64_t after)
{
	struct conn *c = open_stream_with_atomics();
	struct region r = counter_of(OLD);
	struct segment s = compare_swap_at(c, r, 0, compare, NEW);

	s.atomic.compare_mask = compare_mask;
	s.atomic.mask = swap_mask;
	expect_atomic(c, &s, r, OLD, after);
}

CASE("swaps-if-equal", MUST,
     "CmpSwap stores the new value if the old one matches, and returns the old.")
{
	swap(OLD, UINT64_MAX, UINT64_MAX, NEW);
}

CASE("keeps-if-unequal", MUST,
     "CmpSwap changes nothing if even the top bit differs, and returns the old value.")
{
	swap(OLD ^ (uint64_t)1 << 63, UINT64_MAX, UINT64_MAX, OLD);
}

CASE("compare-mask", MUST, "Only the bits of the Compare Mask are compared.")
{
	swap(0xffff3344ffffffff, 0x0000ffff00000000, UINT64_MAX, NEW);
}

CASE("swap-mask", MUST, "Only the bits of the Swap Mask are stored.")
{
	swap(OLD, UINT64_MAX, 0xff000000000000ff, 0xa1223344556677a8);
}

CASE("misaligned", MUST,
     "A CmpSwap at an address that is no multiple of 8 changes nothing, and ends in error 0/2/07.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(16, ATOMIC);
	struct segment s = compare_swap_at(c, r, 1, 0, NEW);

	provoke(c, &s, STREAM_CATASTROPHIC);
	expect_untouched(r);
}
