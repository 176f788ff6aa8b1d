/* SPDX-License-Identifier: BSD-2-Clause */
/* Shared receive queues. */
#include "verbs/srq.h"

#include <stdlib.h>

#include "util/error.h"
#include "verbs/qp.h"

#define DEFAULT_DEPTH 256

static struct event_source *describe_event(struct event_source *source, struct rnic_event *taken)
{
	taken->srq = container_of(source, struct rnic_srq, events);
	taken->context = taken->srq->context;
	return source;
}

static int check_limit(uint32_t limit, uint32_t depth)
{
	return limit > depth ? fail(-EINVAL, "a limit of %u is above the depth of %u", limit, depth)
			     : 0;
}

int rnic_create_srq(struct rnic_pd *pd, const struct rnic_srq_attr *attr, struct rnic_srq **srq)
{
	BEGIN_CALL();
	struct rnic_srq_attr wanted = attr ? *attr : (struct rnic_srq_attr){ 0 };
	struct rnic_srq *made;

	if (!pd || !srq)
		return fail_null();
	if (uses_reserved(&wanted))
		return fail_reserved();
	if (apply_limit(&wanted.max_wr, DEFAULT_DEPTH, pd->device->limits.max_qp_wr, "max_wr") ||
	    apply_limit(&wanted.max_sge, 1, pd->device->limits.max_sge, "max_sge") ||
	    check_limit(wanted.limit, wanted.max_wr) ||
	    channel_check_device(wanted.async_channel, pd->device))
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	if (!made || !rdmap_recv_queue_init(&made->queue, pd, wanted.max_wr, wanted.max_sge)) {
		free(made);
		return fail_memory();
	}
	made->pd = pd;
	made->context = wanted.context;
	made->limit = wanted.limit;
	made->async_channel = wanted.async_channel;
	list_init(&made->waiting);
	event_source_init(&made->events, pd->device, describe_event);
	event_init(&made->limit_reached, &made->events);
	*srq = made;

	device_lock(pd->device);
	pd->objects++;
	made->number = ++pd->device->srqs_made;
	group_found(pd->device, &made->member, NULL);
	list_append(&pd->device->srqs, &made->link);
	channel_count_user(made->async_channel, 1);
	return device_unlock(pd->device, 0);
}

int rnic_destroy_srq(struct rnic_srq *srq)
{
	BEGIN_CALL();
	struct rnic_device *device;

	if (!srq)
		return 0;
	device = srq->pd->device;
	device_lock(device);
	if (!srq->users)
		event_source_await_acks(&srq->events);
	if (srq->users)
		return device_unlock(device, fail(-EBUSY, "a QP still uses the SRQ"));
	event_source_cancel(&srq->events);
	channel_count_user(srq->async_channel, -1);
	srq->pd->objects--;
	list_remove(&srq->link);
	group_leave(&srq->member);
	ring_free(&srq->queue.ring);
	free(srq);
	return device_unlock(device, 0);
}

int rnic_resize_srq(struct rnic_srq *srq, uint32_t max_wr)
{
	BEGIN_CALL();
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
	REFUSE_REENTRY();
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
	REFUSE_REENTRY();
	if (!srq || !attr)
		return fail_null();
	device_lock(srq->pd->device);
	*attr = (struct rnic_srq_attr){
		.max_wr = srq->queue.ring.depth,
		.max_sge = srq->queue.max_sge,
		.limit = srq->limit,
		.context = srq->context,
		.count = ring_count(&srq->queue.ring),
		.async_channel = srq->async_channel,
	};
	return device_unlock(srq->pd->device, 0);
}

int rnic_ack_srq_events(struct rnic_srq *srq, uint32_t count)
{
	REFUSE_REENTRY();
	return srq ? event_source_ack(&srq->events, count) : fail_null();
}

void srq_note_input(struct rnic_srq *srq, struct rnic_qp *qp, bool taken_receives)
{
	if (!qp->stream.rx.awaits_recv)
		list_remove(&qp->srq_link);
	else if (!list_linked(&qp->srq_link))
		list_append(&srq->waiting, &qp->srq_link);

	if (taken_receives && ring_count(&srq->queue.ring) < srq->limit) {
		srq->limit = 0;
		event_raise(&srq->limit_reached,
			    device_async_channel(qp->device, srq->async_channel),
			    RNIC_EVENT_SRQ_LIMIT, 0);
	}
}

/* The QPs go one at a time, since each may take every receive. It then waits again at the back. */
void srq_serve_waiting(struct rnic_srq *srq)
{
	while (!ring_empty(&srq->queue.ring) && !list_empty(&srq->waiting)) {
		struct rnic_qp *qp =
			container_of(list_pop(&srq->waiting), struct rnic_qp, srq_link);

		qp->type->receive_posted(qp);
		io_loop_flush(group_loop(&srq->member));
	}
}
