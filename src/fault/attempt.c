/* SPDX-License-Identifier: BSD-2-Clause */
/* The "reject" and "timeout" faults take the place of an attempt to connect. */
#include <errno.h>
#include <inttypes.h>

#include "cm/id.h"
#include "fault/strike.h"

/* Refusals and crossed dials depend on timing, so a QP's next attempt keeps the number. */
uint64_t fault_number_attempt(struct rnic_qp *qp)
{
	if (!qp->attempt_serial)
		qp->attempt_serial = ++qp->device->faults.connections;
	return qp->attempt_serial;
}

void fault_log_strike(const struct rnic_qp *qp, const struct fault *fault,
		      const struct injection *injection)
{
	device_log(qp->device, RNIC_LOG_WARNING,
		   "injected fault: %s on QP %u, connection %" PRIu64 ", with %" PRIu64
		   " messages sent and %" PRIu64 " received",
		   fault_name(fault->kind), qp->attr.qp_num, injection->serial, injection->messages,
		   injection->received);
}

static void time_out(struct io_timer *timer)
{
	id_fail(container_of(timer, struct rnic_id, handshake.timer), -ETIMEDOUT,
		"timed out by an injected fault");
}

bool fault_in_connect(struct rnic_id *id)
{
	const struct fault_plan *plan = &id->device->faults.plan;
	uint64_t serial = fault_number_attempt(id->qp);
	const struct fault *reject = fault_find(plan, FAULT_REJECT, serial);
	const struct fault *fault = reject ? reject : fault_find(plan, FAULT_TIMEOUT, serial);

	if (!fault)
		return false;
	id->qp->attempt_serial = 0;
	if (id->addresses.candidate_count)
		id->addresses.peer = id->addresses.candidates[0];
	handshake_stop(id);
	fault_log_strike(id->qp, fault, &(struct injection){ .serial = serial });
	if (reject) {
		id->handshake.peer_frame.rejected = true;
		id_fail(id, -ECONNREFUSED, "rejected by an injected fault");
	} else {
		uint64_t ms =
			fault_value(plan, fault, FAULT_MS, serial, id->settings.startup_timeout);

		handshake_start_timer(id, (uint32_t)ms, time_out);
	}
	return true;
}
