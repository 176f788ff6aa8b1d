/* SPDX-License-Identifier: BSD-2-Clause */
/* Posted receives: the untagged buffers of queue 0. Several streams may share one such queue. */
#ifndef RDMAP_RECV_QUEUE_H
#define RDMAP_RECV_QUEUE_H

#include "ddp/buffer.h"
#include "util/ring.h"

struct rdmap_recv {
	uint64_t wr_id;
	uint32_t length;
	uint32_t sge_count;
	struct ddp_sge sges[];
};

struct rdmap_recv_queue {
	struct ring ring; /* of struct rdmap_recv */
	const void *pd;	  /* the PD that its STags must belong to */
	uint32_t max_sge;
};

static inline bool rdmap_recv_queue_init(struct rdmap_recv_queue *queue, const void *pd,
					 uint32_t depth, uint32_t max_sge)
{
	queue->pd = pd;
	queue->max_sge = max_sge;
	return ring_init(&queue->ring, depth,
			 sizeof(struct rdmap_recv) + max_sge * sizeof(struct ddp_sge));
}

#endif
