/* SPDX-License-Identifier: BSD-2-Clause */
#include "fault/plan.h"

#include <inttypes.h>

#include "fault/hooks.h"
#include "util/error.h"
#include "verbs/device.h"

/* This is one step of the SplitMix64 generator. */
static uint64_t mix(uint64_t x)
{
	x += 0x9e3779b97f4a7c15U;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
	x = (x ^ x >> 27) * 0x94d049bb133111ebU;
	return x ^ x >> 31;
}

uint64_t fault_random(const struct fault_plan *plan, const struct fault *fault, enum fault_key key,
		      uint64_t serial)
{
	uint64_t place = (uint64_t)(fault - plan->faults) << 8 | key;

	return mix(mix(mix(plan->seed) + place) + serial);
}

uint64_t fault_value(const struct fault_plan *plan, const struct fault *fault, enum fault_key key,
		     uint64_t serial, uint64_t preset)
{
	const struct fault_range *range = &fault->values[key];

	if (!fault_has(fault, key))
		return preset;
	return range->least +
	       fault_random(plan, fault, key, serial) % (range->most - range->least + 1);
}

bool fault_is_for(const struct fault_plan *plan, const struct fault *fault, uint64_t serial)
{
	return fault_value(plan, fault, FAULT_NTH, 0, serial) == serial;
}

const struct fault *fault_find(const struct fault_plan *plan, enum fault_kind kind, uint64_t serial)
{
	for (const struct fault *fault = plan->faults; fault < plan->faults + plan->count; fault++)
		if (fault->kind == kind && fault_is_for(plan, fault, serial))
			return fault;
	return NULL;
}

static int fail_nth(struct rnic_device *device, enum fault_kind kind, uint64_t serial,
		    const char *what)
{
	if (!fault_find(&device->faults.plan, kind, serial))
		return 0;
	set_last_error("injected fault: %s %" PRIu64 " fails", what, serial);
	device_log(device, RNIC_LOG_WARNING, "%s", rnic_last_error());
	return -ENOMEM;
}

int fault_in_registration(struct rnic_device *device)
{
	return fail_nth(device, FAULT_FAIL_MR, ++device->faults.regions, "registration");
}

int fault_in_qp_creation(struct rnic_device *device)
{
	return fail_nth(device, FAULT_FAIL_QP, ++device->faults.qps, "QP creation");
}
