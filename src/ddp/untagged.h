/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The untagged buffer model at the Data Sink (RFC 5041 5.1.2). The ULP supplies the buffers, so
 * check 2 of RFC 5041 7.1, that there is one, falls between the two checks here.
 */
#ifndef DDP_UNTAGGED_H
#define DDP_UNTAGGED_H

#include "ddp/header.h"

/* RFC 5041 4.3 */
#define DDP_FIRST_MSN 1

struct ddp_queue {
	uint32_t msn;	 /* of the message that is arriving, or will arrive next */
	bool begun;	 /* some of it has arrived */
	uint64_t placed; /* this many bytes */
};

/* Checks 1 and 5: the QN and the MSN. */
enum ddp_error ddp_check_queue(const struct ddp_queue *queues, uint32_t count,
			       const struct ddp_header *header);

/* Checks 3 and 4: that the payload fits a buffer of @capacity bytes. */
enum ddp_error ddp_check_fit(const struct ddp_queue *queue, const struct ddp_segment *segment,
			     uint32_t capacity);

/* Records that a segment has been placed. After the last, the queue awaits the next MSN. */
void ddp_queue_advance(struct ddp_queue *queue, const struct ddp_segment *segment);

/* RFC 5041 5.4: where a message's last segment ends is its length. */
static inline uint64_t ddp_segment_end(const struct ddp_segment *segment)
{
	return (uint64_t)segment->header.mo + segment->payload.length;
}

#endif
