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

enum ddp_error ddp_check_fit(const struct ddp_segment *segment, uint32_t capacity)
{
	if (segment->header.mo > capacity)
		return DDP_ERR_MO;
	if (ddp_segment_end(segment) > capacity)
		return DDP_ERR_TOO_LONG;
	return DDP_OK;
}

const char *ddp_queue_cover(struct ddp_queue *queue, const struct ddp_segment *segment)
{
	const struct ddp_header *header = &segment->header;

	if (!ddp_coverage_add(&queue->placed, header->mo, (uint32_t)segment->payload.length))
		return "the message's segments are too scattered to keep track of";
	/* RFC 5041 4.1, 5.4: nothing follows the last segment, so a hole would never be filled. */
	if (header->last && ddp_coverage_prefix(&queue->placed, 0) < ddp_segment_end(segment))
		return "the last segment leaves a hole in the message";
	return NULL;
}

void ddp_queue_advance(struct ddp_queue *queue, const struct ddp_segment *segment)
{
	queue->begun = !segment->header.last;
	if (queue->begun)
		return;
	/* RFC 5041 4.3: the MSN wraps to 0. */
	queue->msn++;
	ddp_coverage_clear(&queue->placed);
}
