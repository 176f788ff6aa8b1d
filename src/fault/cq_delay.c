/* SPDX-License-Identifier: BSD-2-Clause */
/* Under the "delay" fault, each completion waits until it is due, and they stay in order. */
#include "fault/hooks.h"
#include "verbs/cq.h"

static void release_oldest(struct rnic_cq *cq)
{
	cq_announce(cq, &cq_entries_end_delay(&cq->entries)->wc);
}

static void release_due(struct io_timer *timer)
{
	struct rnic_cq *cq = container_of(timer, struct rnic_cq, delay);

	while (!list_empty(&cq->entries.delayed)) {
		uint64_t due = list_first(&cq->entries.delayed, struct cq_entry, link)->due;
		uint64_t now = os_now();

		if (due > now) {
			io_timer_start(&cq->device->loop, timer, due - now);
			return;
		}
		release_oldest(cq);
	}
}

void fault_init_cq(struct rnic_cq *cq)
{
	io_timer_init(&cq->delay, release_due);
}

bool fault_delay_completion(struct rnic_cq *cq, const struct rnic_wc *wc, struct cq_source *source)
{
	struct faults *faults = &cq->device->faults;
	const struct fault *fault = fault_find(&faults->plan, FAULT_DELAY, 0);
	uint64_t ms;

	/* No timer ever expires in an inherited device. */
	if (!fault || cq->device->loop.inherited)
		return false;
	ms = fault_value(&faults->plan, fault, FAULT_MS, ++faults->completions, 0);
	cq_entries_add(&cq->entries, wc, source, os_now() + ms * OS_MS);
	if (!io_timer_armed(&cq->delay))
		release_due(&cq->delay);
	return true;
}

void fault_end_delays(struct rnic_cq *cq)
{
	io_timer_stop(&cq->device->loop, &cq->delay);
	while (!list_empty(&cq->entries.delayed))
		release_oldest(cq);
}
