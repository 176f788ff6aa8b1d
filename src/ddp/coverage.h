/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Records which bytes of a message have arrived. Segments may come in any order, and may repeat or
 * overlap (RFC 5041 5.3), so a count of their bytes cannot tell whether the message is whole.
 */
#ifndef DDP_COVERAGE_H
#define DDP_COVERAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* This many runs suffice for a message of up to 64 segments, in whatever order they come. */
#define DDP_MAX_RUNS 32

/* A run is a stretch of bytes that have all arrived. Its offsets count from the coverage's base. */
struct ddp_run {
	uint32_t start, end;
};

/* A zeroed coverage is empty. One that may have a hole must be cleared before it is dropped. */
struct ddp_coverage {
	uint64_t base;	 /* the MO or TO of the lowest byte */
	uint32_t extent; /* the distance from there to the end of the highest */
	/*
	 * A stream has several of these, and nearly all messages come in order. So the runs are
	 * listed only while there is a hole, and @count is 0 otherwise. They ascend.
	 */
	uint32_t count;
	struct ddp_run *runs;
};

/* This is the slow path of ddp_coverage_add(). */
bool ddp_coverage_merge(struct ddp_coverage *coverage, uint64_t offset, uint32_t length);

/*
 * Records @length bytes at the MO or TO @offset. It returns false, and changes nothing, if that
 * would take more than DDP_MAX_RUNS runs or more memory than there is, or would spread the message
 * over 2^32 bytes (RFC 5041 5.2).
 */
static inline bool ddp_coverage_add(struct ddp_coverage *coverage, uint64_t offset, uint32_t length)
{
	if (!length)
		return true;
	if (!coverage->extent) {
		coverage->base = offset;
		coverage->extent = length;
		return true;
	}
	if (!coverage->count && offset > coverage->base &&
	    offset - coverage->base == coverage->extent &&
	    length <= UINT32_MAX - coverage->extent) {
		coverage->extent += length;
		return true;
	}
	return ddp_coverage_merge(coverage, offset, length);
}

static inline void ddp_coverage_clear(struct ddp_coverage *coverage)
{
	if (coverage->count)
		free(coverage->runs);
	coverage->count = coverage->extent = 0;
}

/* Returns how many bytes precede the first missing one, in a message that starts at @origin. */
static inline uint32_t ddp_coverage_prefix(const struct ddp_coverage *coverage, uint64_t origin)
{
	if (coverage->base != origin)
		return 0;
	return coverage->count ? coverage->runs[0].end : coverage->extent;
}

/* Returns the distance from the lowest byte to the end of the highest. */
static inline uint32_t ddp_coverage_extent(const struct ddp_coverage *coverage)
{
	return coverage->extent;
}

/* Returns whether a byte is missing between two that have arrived. */
static inline bool ddp_coverage_has_hole(const struct ddp_coverage *coverage)
{
	return coverage->count;
}

#endif
