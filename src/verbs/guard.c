/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/guard.h"

#include <inttypes.h>

#include "os/guard.h"

struct region_guard {
	struct os_guard os;
	const struct ddp_scope *scope;
	const struct ddp_access *access;
	const struct ddp_tagged_buffer *region; /* the one in which the fault lies */
	uintptr_t address;
};

/* This runs in a signal handler, but the thread holds the lock and is changing no STag. */
static bool covers(struct os_guard *os, uintptr_t start, uintptr_t end)
{
	struct region_guard *guard = container_of(os, struct region_guard, os);

	for (uint32_t i = 0; i < guard->access->sge_count; i++) {
		const struct ddp_sge *sge = &guard->access->sges[i];
		const struct ddp_tagged_buffer *buffer =
			ddp_stag_find(guard->scope->stags, sge->stag);
		uintptr_t first = (uintptr_t)buffer->memory + (uintptr_t)(sge->to - buffer->base);

		if (first < end && start < first + sge->length) {
			guard->region = buffer->region ? buffer->region : buffer;
			guard->address = max(first, start);
			return true;
		}
	}
	return false;
}

static bool run_guarded(const struct ddp_scope *scope, const struct ddp_access *access)
{
	struct region_guard guard = { .os.covers = covers, .scope = scope, .access = access };

	if (os_guard_run(&guard.os, access->run, access->argument))
		return true;
	device_log(container_of(scope->stags, struct rnic_device, stags), RNIC_LOG_WARNING,
		   "the region of %" PRIu64 " bytes at %p, with STag 0x%08" PRIx32
		   ", was unmapped, protected or truncated while it was registered:"
		   " an access at 0x%" PRIxPTR " has faulted",
		   guard.region->length, (void *)guard.region->memory, guard.region->stag,
		   guard.address);
	return false;
}

ddp_guard_fn *device_guard(const struct rnic_device *device)
{
	return device->limits.flags & RNIC_DEVICE_GUARDS_MEMORY ? run_guarded : NULL;
}
