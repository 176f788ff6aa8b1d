/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/coverage.h"

#include <string.h>

#include "util/macros.h"

/* Adds a run to @count others, and returns how many there are then. @runs has room for one more. */
static uint32_t add_run(struct ddp_run *runs, uint32_t count, struct ddp_run added)
{
	uint32_t first = 0, next;

	/* The new run swallows those from @first up to @next, which it touches or overlaps. */
	while (first < count && runs[first].end < added.start)
		first++;
	for (next = first; next < count && runs[next].start <= added.end;)
		next++;
	if (next > first) {
		added.start = min(added.start, runs[first].start);
		added.end = max(added.end, runs[next - 1].end);
	}
	memmove(runs + first + 1, runs + next, (count - next) * sizeof(*runs));
	runs[first] = added;
	return count - (next - first) + 1;
}

static bool keep_runs(struct ddp_coverage *coverage, const struct ddp_run *runs, uint32_t count)
{
	if (count == 1) {
		ddp_coverage_clear(coverage);
	} else {
		if (!coverage->count)
			coverage->runs = malloc(DDP_MAX_RUNS * sizeof(*runs));
		if (!coverage->runs)
			return false;
		memcpy(coverage->runs, runs, count * sizeof(*runs));
		coverage->count = count;
	}
	coverage->extent = runs[count - 1].end;
	return true;
}

bool ddp_coverage_merge(struct ddp_coverage *coverage, uint64_t offset, uint32_t length)
{
	struct ddp_run runs[DDP_MAX_RUNS + 1] = { { 0, coverage->extent } };
	uint32_t count = max(coverage->count, 1U);
	uint64_t base = min(coverage->base, offset);
	uint64_t shift = coverage->base - base, start = offset - base;

	if (start > UINT32_MAX - length || shift > UINT32_MAX - coverage->extent)
		return false;
	if (coverage->count)
		memcpy(runs, coverage->runs, count * sizeof(*runs));
	for (uint32_t i = 0; i < count; i++) {
		runs[i].start += (uint32_t)shift;
		runs[i].end += (uint32_t)shift;
	}
	count = add_run(runs, count, (struct ddp_run){ (uint32_t)start, (uint32_t)start + length });
	if (count > DDP_MAX_RUNS || !keep_runs(coverage, runs, count))
		return false;
	coverage->base = base;
	return true;
}
