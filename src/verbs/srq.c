/* SPDX-License-Identifier: BSD-2-Clause */
/* Shared receive queues. */
#include "verbs/srq.h"

#include <stdlib.h>

#include "util/error.h"

#define DEFAULT_DEPTH 256

static void describe_limit(struct event *event, struct rnic_event *taken)
{
	taken->srq = container_of(event, struct rnic_srq, limit_reached);
	taken->context = taken->srq->context;
}

static int check_limit(uint32_t limit, uint32_t depth)
{
	return limit > depth ? fail(-EINVAL, "a limit of %u is above the depth of %u", limit, depth)
			     : 0;
}

int rnic_create_srq(struct rnic_pd *pd, const struct rnic_srq_attr *attr, struct rnic_srq **srq)
{
	struct rnic_srq_attr wanted = attr ? *attr : (struct rnic_srq_attr){ 0 };
	struct rnic_srq *made;

	if (!pd || !srq)
		return fail_null();
	if (uses_reserved(&wanted))
		return fail_reserved();
	if (apply_limit(&wanted.max_wr, DEFAULT_DEPTH, pd->device->limits.max_qp_wr, "max_wr") ||
	    apply_limit(&wanted.max_sge, 1, pd->device->limits.max_sge, "max_sge") ||
	    check_limit(wanted.limit, wanted.max_wr))
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	if (!made || !rdmap_recv_queue_init(&made->queue, pd, wanted.max_wr, wanted.max_sge)) {
		free(made);
		return fail_memory();
	}
	made->pd = pd;
	made->context = wanted.context;
	made->limit = wanted.limit;
	list_init(&made->starved);
	event_init(&made->limit_reached, describe_limit);
	*srq = made;

	device_lock(pd->device);
	pd->objects++;
	return device_unlock(pd->device, 0);
}

int rnic_destroy_srq(struct rnic_srq *srq)
{
	struct rnic_device *device;

	if (!srq)
		return 0;
	device = srq->pd->device;
	device_lock(device);
	if (srq->users)
		return device_unlock(device, fail(-EBUSY, "a QP still uses the SRQ"));
	event_cancel(&srq->limit_reached);
	srq->pd->objects--;
	ring_free(&srq->queue.ring);
	free(srq);
	return device_unlock(device, 0);
}

int rnic_resize_srq(struct rnic_srq *srq, uint32_t max_wr)
{
	struct ring *ring;
	int err;

	if (!srq)
		return fail_null();
	if (apply_limit(&max_wr, DEFAULT_DEPTH, srq->pd->device->limits.max_qp_wr, "max_wr"))
		return -EINVAL;
	ring = &srq->queue.ring;
	device_lock(srq->pd->device);
	err = check_limit(srq->limit, max_wr);
	if (!err && max_wr < ring_count(ring))
		err = fail(-EINVAL, "the SRQ holds %u receives", ring_count(ring));
	if (!err && !ring_resize(ring, max_wr))
		err = fail_memory();
	return device_unlock(srq->pd->device, err);
}

int rnic_arm_srq(struct rnic_srq *srq, uint32_t limit)
{
	int err;

	if (!srq)
		return fail_null();
	device_lock(srq->pd->device);
	err = check_limit(limit, srq->queue.ring.depth);
	if (!err)
		srq->limit = limit;
	return device_unlock(srq->pd->device, err);
}

int rnic_query_srq(struct rnic_srq *srq, struct rnic_srq_attr *attr)
{
	if (!srq || !attr)
		return fail_null();
	device_lock(srq->pd->device);
	*attr = (struct rnic_srq_attr){
		.max_wr = srq->queue.ring.depth,
		.max_sge = srq->queue.max_sge,
		.limit = srq->limit,
		.context = srq->context,
		.count = ring_count(&srq->queue.ring),
	};
	return device_unlock(srq->pd->device, 0);
}

void srq_check_limit(struct rnic_srq *srq)
{
	if (ring_count(&srq->queue.ring) >= srq->limit)
		return;
	srq->limit = 0;
	event_raise(&srq->limit_reached, &srq->pd->device->async, RNIC_EVENT_SRQ_LIMIT, 0);
}
