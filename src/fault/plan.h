/* SPDX-License-Identifier: BSD-2-Clause */
/* The plan decides which fault strikes which object, and with which values. */
#ifndef FAULT_PLAN_H
#define FAULT_PLAN_H

#include <softrnic/base.h>

#include "settings/fault_spec.h"

/* A device has one of these. Each count gives the next object of its kind a serial number. */
struct faults {
	struct fault_plan plan;
	uint64_t connections, regions, qps, completions, packets;
	uint32_t logged; /* a bit for each fault of packets that has struck */
};

/* Returns random bits that depend on the seed and the arguments alone. */
uint64_t fault_random(const struct fault_plan *plan, const struct fault *fault, enum fault_key key,
		      uint64_t serial);

/*
 * Returns a value of @fault, or @preset if it has none. Within a range it depends on the seed and
 * @serial alone, and so not on what other threads or connections do.
 */
uint64_t fault_value(const struct fault_plan *plan, const struct fault *fault, enum fault_key key,
		     uint64_t serial, uint64_t preset);

/* Returns whether @fault is meant for the connection, region or QP with this serial number. */
bool fault_is_for(const struct fault_plan *plan, const struct fault *fault, uint64_t serial);

/* Returns the first such fault of @kind, or NULL. */
const struct fault *fault_find(const struct fault_plan *plan, enum fault_kind kind,
			       uint64_t serial);

#endif
