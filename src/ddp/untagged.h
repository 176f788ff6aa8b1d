/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The untagged buffer model at the Data Sink (RFC 5041 5.1.2). The numbered checks are those of RFC
 * 5041 7.1. The ULP supplies the buffers, so it makes check 2, that a buffer is available, between
 * its calls of ddp_check_queue() and ddp_check_fit().
 */
#ifndef DDP_UNTAGGED_H
#define DDP_UNTAGGED_H

#include "ddp/coverage.h"
#include "ddp/header.h"

/* RFC 5041 4.3 */
#define DDP_FIRST_MSN 1

struct ddp_queue {
	uint32_t msn; /* the MSN of the message that is arriving, or will arrive next */
	bool begun;   /* some of that message has arrived */
	struct ddp_coverage placed;
};

/* Makes checks 1 and 5: the QN names one of the @count queues, and the MSN is the one due. */
enum ddp_error ddp_check_queue(const struct ddp_queue *queues, uint32_t count,
			       const struct ddp_header *header);

/* Makes checks 3 and 4: the payload fits a buffer of @capacity bytes. */
enum ddp_error ddp_check_fit(const struct ddp_segment *segment, uint32_t capacity);

/*
 * Records the bytes of a segment that is about to be placed; doing so twice does no harm. Returns
 * NULL, or why the segment must be refused with DDP_ERR_MO.
 */
const char *ddp_queue_cover(struct ddp_queue *queue, const struct ddp_segment *segment);

/* Records that a segment has been placed. After a last segment, the next MSN is due. */
void ddp_queue_advance(struct ddp_queue *queue, const struct ddp_segment *segment);

/*
 * Returns where the payload ends. For a last segment that is the message's length (RFC 5041 5.4).
 */
static inline uint64_t ddp_segment_end(const struct ddp_segment *segment)
{
	return (uint64_t)segment->header.mo + segment->payload.length;
}

#endif
