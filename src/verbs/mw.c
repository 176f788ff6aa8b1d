/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory windows. Binding one is an operation of the send queue: see ddp/window.c. */
#include <stdlib.h>

#include "util/error.h"
#include "verbs/qp.h"

struct rnic_mw {
	struct ddp_tagged_buffer buffer;
	struct rnic_pd *pd;
};

int rnic_alloc_mw(struct rnic_pd *pd, enum rnic_mw_type type, struct rnic_mw **mw)
{
	BEGIN_CALL();
	struct rnic_mw *made;
	uint32_t stag;
	int err;

	if (!pd || !mw)
		return fail_null();
	if (type != RNIC_MW_TYPE_1 && type != RNIC_MW_TYPE_2)
		return fail(-EINVAL, "a window's type is 1 or 2, not %d", type);
	made = calloc(1, sizeof(*made));
	if (!made)
		return fail_memory();
	made->pd = pd;
	made->buffer.kind = type == RNIC_MW_TYPE_1 ? DDP_WINDOW_1 : DDP_WINDOW_2;

	device_lock(pd->device);
	err = stag_choose(pd->device, &stag);
	if (!err)
		err = stag_issue(pd, &made->buffer, stag);
	if (err)
		free(made);
	else
		*mw = made;
	return device_unlock(pd->device, err);
}

int rnic_dealloc_mw(struct rnic_mw *mw)
{
	BEGIN_CALL();
	struct rnic_device *device;

	if (!mw)
		return 0;
	device = mw->pd->device;
	device_lock(device);
	io_loop_flush(&device->loop);
	stag_withdraw(mw->pd, &mw->buffer);
	free(mw);
	return device_unlock(device, 0);
}

int rnic_query_mw(struct rnic_mw *mw, struct rnic_mw_attr *attr)
{
	REFUSE_REENTRY();
	const struct ddp_tagged_buffer *window;

	if (!mw || !attr)
		return fail_null();
	window = &mw->buffer;
	device_lock(mw->pd->device);
	*attr = (struct rnic_mw_attr){
		.pd = mw->pd,
		.type = window->kind == DDP_WINDOW_1 ? RNIC_MW_TYPE_1 : RNIC_MW_TYPE_2,
		.stag = window->stag,
		.bound = window->valid,
	};
	if (window->valid) {
		attr->access = window->rights;
		attr->qp_num = qp_num_of_stream(window->stream);
		attr->mr_stag = window->region->stag;
		attr->base = window->base;
		attr->length = window->length;
	}
	return device_unlock(mw->pd->device, 0);
}

uint32_t rnic_mw_stag(const struct rnic_mw *mw)
{
	uint32_t stag;

	if (!mw || io_lock_entered())
		return 0;
	device_lock(mw->pd->device);
	stag = mw->buffer.stag;
	device_unlock(mw->pd->device, 0);
	return stag;
}
