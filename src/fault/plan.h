/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Fault injection. The protocol layers know nothing of it.
 *
 *   fault_spec.c  the setting's syntax        fault.c     which fault strikes what
 *   fault_id.c    faults of a connection      cq_delay.c  delayed completions
 */
#ifndef FAULT_PLAN_H
#define FAULT_PLAN_H

#include <softrnic/base.h>

#include "settings/fault_spec.h"

/* A device's. Each count gives the next of its kind a serial number, from 1. */
struct faults {
	struct fault_plan plan;
	uint64_t connections, regions, qps, completions;
};

/*
 * A value of @fault, or @preset if it has none. Within a range it depends on the seed and @serial
 * alone, and so not on what other threads or connections do.
 */
uint64_t fault_value(const struct fault_plan *plan, const struct fault *fault, enum fault_key key,
		     uint64_t serial, uint64_t preset);

/* Whether @fault is meant for the connection, region or QP with this serial number. */
bool fault_is_for(const struct fault_plan *plan, const struct fault *fault, uint64_t serial);

/* The first such fault of @kind, or NULL. */
const struct fault *fault_find(const struct fault_plan *plan, enum fault_kind kind,
			       uint64_t serial);

/* Each counts an attempt to make such an object, and returns 0 or the error to inject. */
int fault_in_registration(struct rnic_device *device);
int fault_in_qp_creation(struct rnic_device *device);

#endif
