/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/untagged.h"

enum ddp_error ddp_check_queue(const struct ddp_queue *queues, uint32_t count,
			       const struct ddp_header *header)
{
	if (header->qn >= count)
		return DDP_ERR_QN;
	/*
	 * RFC 5041 5.3: messages are sent in order and TCP keeps that order, so one MSN is legal.
	 */
	if (header->msn != queues[header->qn].msn)
		return DDP_ERR_MSN;
	return DDP_OK;
}

enum ddp_error ddp_check_fit(const struct ddp_queue *queue, const struct ddp_segment *segment,
			     uint32_t capacity)
{
	if (segment->header.mo > capacity)
		return DDP_ERR_MO;
	if (ddp_segment_end(segment) > capacity)
		return DDP_ERR_TOO_LONG;
	/*
	 * RFC 5041 5.4: segments may come in any order, but a message with a hole is not delivered.
	 */
	if (segment->header.last && queue->placed < segment->header.mo)
		return DDP_ERR_MO;
	return DDP_OK;
}

void ddp_queue_advance(struct ddp_queue *queue, const struct ddp_segment *segment)
{
	if (segment->header.last) {
		/* RFC 5041 4.3: the MSN wraps to 0. */
		*queue = (struct ddp_queue){ .msn = queue->msn + 1 };
	} else {
		queue->begun = true;
		queue->placed += segment->payload.length;
	}
}
