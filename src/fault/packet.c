/* SPDX-License-Identifier: BSD-2-Clause */
/* These faults strike the packets that UD and UC QPs send, which the device numbers from 1. */
#include <inttypes.h>

#include "fault/hooks.h"
#include "verbs/qp.h"

#define DEFAULT_POSTPONE_MS 10

static bool strikes(const struct fault_plan *plan, const struct fault *fault, uint64_t serial)
{
	return fault_is_for(plan, fault, serial) &&
	       serial % fault_value(plan, fault, FAULT_EVERY, 0, 1) == 0 &&
	       fault_random(plan, fault, FAULT_KEYS, serial) % 100 <
		       fault_value(plan, fault, FAULT_PERCENT, 0, 100);
}

/* Such a fault may strike thousands of times, so only the first is logged. */
static const struct fault *find_strike(struct rnic_qp *qp, enum fault_kind kind)
{
	struct faults *faults = &qp->device->faults;

	for (uint32_t i = 0; i < faults->plan.count; i++) {
		const struct fault *fault = &faults->plan.faults[i];

		if (fault->kind != kind || !strikes(&faults->plan, fault, faults->packets))
			continue;
		if (!(faults->logged & 1U << i))
			device_log(qp->device, RNIC_LOG_WARNING,
				   "injected fault: %s, first at packet %" PRIu64 ", from QP %u",
				   fault_name(kind), faults->packets, qp->attr.qp_num);
		faults->logged |= 1U << i;
		return fault;
	}
	return NULL;
}

struct packet_fate fault_in_packet(struct rnic_qp *qp, bool may_postpone)
{
	struct faults *faults = &qp->device->faults;
	struct packet_fate fate = { 0 };
	const struct fault *reorder;

	faults->packets++;
	fate.is_dropped = find_strike(qp, FAULT_DROP);
	if (fate.is_dropped)
		return fate;
	fate.is_repeated = find_strike(qp, FAULT_REPEAT);
	reorder = may_postpone ? find_strike(qp, FAULT_REORDER) : NULL;
	fate.is_postponed = reorder;
	if (reorder)
		fate.postpone_ms = (uint32_t)fault_value(&faults->plan, reorder, FAULT_MS,
							 faults->packets, DEFAULT_POSTPONE_MS);
	return fate;
}
