/* SPDX-License-Identifier: BSD-2-Clause */
#include "rdmap/atomic.h"

#include "support/data.h"
#include "support/reference.h"

/* Sparse, even or dense, since long carries and matching comparisons are otherwise rare. */
static uint64_t random_bits(uint64_t *state)
{
	uint64_t bits = random_next(state);

	for (int thinning = random_in(state, 0, 7); thinning; thinning--)
		bits &= random_next(state);
	return random_in(state, 0, 1) ? bits : ~bits;
}

TEST(arithmetic_matches_the_rfc_bit_by_bit)
{
	uint64_t state = choose_seed();

	for (int i = 0; i < 50000; i++) {
		struct rnic_atomic operands;
		struct rdmap_atomic_request request = { .code = i % 2 ? RDMAP_CMP_SWAP
								      : RDMAP_FETCH_ADD };
		uint64_t original = random_bits(&state), target = original;

		request.data = operands.add_or_swap = random_bits(&state);
		request.mask = operands.add_or_swap_mask = random_bits(&state);
		request.compare = operands.compare = original ^ random_bits(&state);
		request.compare_mask = operands.compare_mask = random_bits(&state);
		expect_eq(rdmap_atomic_apply(&request, &target), original);
		expect_eq(target,
			  (i % 2 ? reference_cmp_swap : reference_fetch_add)(original, &operands));
	}
}
