/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Records which bytes of a message have arrived. Segments may come in any order, and may repeat or
 * overlap (RFC 5041 5.3), so a count of their bytes cannot tell whether the message is whole.
 */
#ifndef DDP_COVERAGE_H
#define DDP_COVERAGE_H

#include <stdbool.h>
#include <stdint.h>

/* This many runs suffice for a message of up to 64 segments, in whatever order they come. */
#define DDP_MAX_RUNS 32

/* A run is a stretch of bytes that have all arrived. Its offsets count from the coverage's base. */
struct ddp_run {
	uint32_t start, end;
};

/* A zeroed coverage is empty. */
struct ddp_coverage {
	uint64_t base; /* the MO or TO of the lowest byte */
	uint32_t count;
	struct ddp_run runs[DDP_MAX_RUNS]; /* they ascend, with a hole between each two */
};

/* This is the slow path of ddp_coverage_add(). */
bool ddp_coverage_merge(struct ddp_coverage *coverage, uint64_t offset, uint32_t length);

/*
 * Records @length bytes at the MO or TO @offset. It returns false, and changes nothing, if that
 * would take more than DDP_MAX_RUNS runs, or spread the message over 2^32 bytes (RFC 5041 5.2).
 */
static inline bool ddp_coverage_add(struct ddp_coverage *coverage, uint64_t offset, uint32_t length)
{
	struct ddp_run *first = coverage->runs;

	if (!length)
		return true;
	if (!coverage->count) {
		coverage->base = offset;
		coverage->count = 1;
		*first = (struct ddp_run){ 0, length };
		return true;
	}
	if (coverage->count == 1 && offset > coverage->base &&
	    offset - coverage->base == first->end && length <= UINT32_MAX - first->end) {
		first->end += length;
		return true;
	}
	return ddp_coverage_merge(coverage, offset, length);
}

static inline void ddp_coverage_clear(struct ddp_coverage *coverage)
{
	coverage->count = 0;
}

/* Returns how many bytes precede the first missing one, in a message that starts at @origin. */
static inline uint32_t ddp_coverage_prefix(const struct ddp_coverage *coverage, uint64_t origin)
{
	return coverage->count && coverage->base == origin ? coverage->runs[0].end : 0;
}

/* Returns the distance from the lowest byte to the end of the highest. */
static inline uint32_t ddp_coverage_extent(const struct ddp_coverage *coverage)
{
	return coverage->count ? coverage->runs[coverage->count - 1].end : 0;
}

/* Returns whether a byte is missing between two that have arrived. */
static inline bool ddp_coverage_has_hole(const struct ddp_coverage *coverage)
{
	return coverage->count > 1;
}

#endif
