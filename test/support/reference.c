/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/reference.h"

uint64_t reference_fetch_add(uint64_t original, const struct rnic_atomic *operands)
{
	uint64_t result = 0, carry = 0;

	for (int bit = 0; bit < 64; bit++) {
		uint64_t sum = (original >> bit & 1) + (operands->add_or_swap >> bit & 1) + carry;

		result |= (sum & 1) << bit;
		carry = operands->add_or_swap_mask >> bit & 1 ? 0 : sum >> 1;
	}
	return result;
}

uint64_t reference_cmp_swap(uint64_t original, const struct rnic_atomic *operands)
{
	uint64_t result = 0;

	for (uint64_t bit = 1; bit; bit <<= 1) {
		if (operands->compare_mask & bit && (operands->compare & bit) != (original & bit))
			return original;
		result |=
			(operands->add_or_swap_mask & bit ? operands->add_or_swap : original) & bit;
	}
	return result;
}
