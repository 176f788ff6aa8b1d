/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/pd.h"

#include <stdlib.h>

#include "ddp/window.h"
#include "os/random.h"
#include "util/error.h"

int rnic_alloc_pd(struct rnic_device *device, struct rnic_pd **pd)
{
	BEGIN_CALL();
	struct rnic_pd *made;

	if (!device || !pd)
		return fail_null();
	made = calloc(1, sizeof(*made));
	if (!made)
		return fail_memory();
	made->device = device;
	*pd = made;
	device_lock(device);
	device->objects++;
	return device_unlock(device, 0);
}

int rnic_dealloc_pd(struct rnic_pd *pd)
{
	BEGIN_CALL();
	struct rnic_device *device;

	if (!pd)
		return 0;
	device = pd->device;
	device_lock(device);
	if (pd->objects)
		return device_unlock(device,
				     fail(-EBUSY, "the PD still has %u objects", pd->objects));
	device->objects--;
	free(pd);
	return device_unlock(device, 0);
}

int rnic_query_pd(struct rnic_pd *pd, struct rnic_pd_attr *attr)
{
	REFUSE_REENTRY();
	if (!pd || !attr)
		return fail_null();
	device_lock(pd->device);
	*attr = (struct rnic_pd_attr){ .device = pd->device, .objects = pd->objects };
	return device_unlock(pd->device, 0);
}

/* RFC 5040 8.1.1 rule 8: STags are hard to predict, and spread over their whole range. */
int stag_choose(struct rnic_device *device, uint32_t *stag)
{
	do {
		if (!device->entropy_left) {
			int err = os_random(device->entropy, sizeof(device->entropy));

			if (err)
				return fail_errno(err, "cannot get random bits for an STag");
			device->entropy_left = ARRAY_SIZE(device->entropy);
		}
		*stag = device->entropy[--device->entropy_left];
	} while (!(*stag >> DDP_KEY_BITS) || ddp_stag_find(&device->stags, *stag));
	return 0;
}

int stag_issue(struct rnic_pd *pd, struct ddp_tagged_buffer *buffer, uint32_t stag)
{
	struct rnic_device *device = pd->device;

	if (device->stags.count >= device->limits.max_stags)
		return fail(-ENOMEM, "the device has its limit of %u regions and windows",
			    device->limits.max_stags);
	if (!hash_add(&device->stags, &buffer->node, stag >> DDP_KEY_BITS))
		return fail_memory();
	buffer->stag = stag;
	buffer->pd = pd;
	pd->objects++;
	return 0;
}

void stag_withdraw(struct rnic_pd *pd, struct ddp_tagged_buffer *buffer)
{
	ddp_invalidate(buffer);
	hash_remove(&pd->device->stags, &buffer->node);
	pd->objects--;
}
