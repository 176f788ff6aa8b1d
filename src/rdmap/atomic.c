/* SPDX-License-Identifier: BSD-2-Clause */
#include "rdmap/atomic.h"

/*
 * RFC 7306 5.1.1: each bit of the mask tops a field, and no carry leaves a field. So add with the
 * top bits cleared, which stops the carries there, and then add the top bits in without carry.
 */
static uint64_t fetch_add(const struct rdmap_atomic_request *request, uint64_t original)
{
	uint64_t tops = request->mask;

	return ((original & ~tops) + (request->data & ~tops)) ^ ((original ^ request->data) & tops);
}

/* RFC 7306 5.1.2 */
static uint64_t cmp_swap(const struct rdmap_atomic_request *request, uint64_t original)
{
	if ((request->compare ^ original) & request->compare_mask)
		return original;
	return (original & ~request->mask) | (request->data & request->mask);
}

/* The CPU's own atomic goes beyond RFC 7306 5.3: it holds against the program's atomics too. */
uint64_t rdmap_atomic_apply(const struct rdmap_atomic_request *request, uint64_t *target)
{
	uint64_t original = __atomic_load_n(target, __ATOMIC_RELAXED), result;

	do {
		result = request->code == RDMAP_FETCH_ADD ? fetch_add(request, original)
							  : cmp_swap(request, original);
	} while (!__atomic_compare_exchange_n(target, &original, result, true, __ATOMIC_SEQ_CST,
					      __ATOMIC_RELAXED));
	return original;
}
