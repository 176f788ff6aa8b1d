/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/coverage.h"

#include <string.h>

#include "util/macros.h"

bool ddp_coverage_merge(struct ddp_coverage *coverage, uint64_t offset, uint32_t length)
{
	struct ddp_run *runs = coverage->runs, added;
	uint64_t base = min(coverage->base, offset);
	uint64_t shift = coverage->base - base;
	uint32_t first = 0, next;

	if (offset - base > UINT32_MAX - length ||
	    shift > UINT32_MAX - ddp_coverage_extent(coverage))
		return false;
	added = (struct ddp_run){ (uint32_t)(offset - base), (uint32_t)(offset - base) + length };

	/* The new run swallows those from @first up to @next, which it touches or overlaps. */
	while (first < coverage->count && runs[first].end + shift < added.start)
		first++;
	for (next = first; next < coverage->count && runs[next].start + shift <= added.end;)
		next++;
	if (next == first && coverage->count == DDP_MAX_RUNS)
		return false;

	coverage->base = base;
	for (uint32_t i = 0; i < coverage->count; i++) {
		runs[i].start += (uint32_t)shift;
		runs[i].end += (uint32_t)shift;
	}
	if (next > first) {
		added.start = min(added.start, runs[first].start);
		added.end = max(added.end, runs[next - 1].end);
	}
	memmove(runs + first + 1, runs + next, (coverage->count - next) * sizeof(*runs));
	runs[first] = added;
	coverage->count = coverage->count - (next - first) + 1;
	return true;
}
