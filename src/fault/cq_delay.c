/* SPDX-License-Identifier: BSD-2-Clause */
/* The "delay" fault: completions wait in a queue of their own, in order, until each is due. */
#include "verbs/cq.h"

struct delayed {
	struct cq_entry entry;
	uint64_t due;
};

static void release_oldest(struct rnic_cq *cq)
{
	cq_publish(cq, &((const struct delayed *)ring_pop(&cq->delayed))->entry);
}

static void release_due(struct io_timer *timer)
{
	struct rnic_cq *cq = container_of(timer, struct rnic_cq, delay);

	while (!ring_empty(&cq->delayed)) {
		uint64_t due = ((const struct delayed *)ring_first(&cq->delayed))->due;
		uint64_t now = os_now();

		if (due > now) {
			io_timer_start(&cq->device->loop, timer, due - now);
			return;
		}
		release_oldest(cq);
	}
}

bool cq_delay_init(struct rnic_cq *cq, uint32_t depth)
{
	if (!fault_find(&cq->device->faults.plan, FAULT_DELAY, 0))
		return true;
	return cq->delayed.depth ? ring_resize(&cq->delayed, depth)
				 : ring_init(&cq->delayed, depth, sizeof(struct delayed));
}

void cq_delay(struct rnic_cq *cq, const struct cq_entry *entry)
{
	struct faults *faults = &cq->device->faults;
	uint64_t ms = fault_value(&faults->plan, fault_find(&faults->plan, FAULT_DELAY, 0),
				  FAULT_MS, ++faults->completions, 0);

	*(struct delayed *)ring_push(&cq->delayed) =
		(struct delayed){ *entry, os_now() + ms * OS_MS };
	cq->delay.expired = release_due;
	if (!io_timer_armed(&cq->delay))
		release_due(&cq->delay);
}

void cq_delay_end(struct rnic_cq *cq)
{
	io_timer_stop(&cq->device->loop, &cq->delay);
	while (!ring_empty(&cq->delayed))
		release_oldest(cq);
}
