/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/qp.h"

#include <stdlib.h>

#include "cm/id.h"
#include "util/error.h"

#define DEFAULT_DEPTH 64
#define LEAST_INLINE 64

struct rnic_qp *qp_find(struct rnic_device *device, uint32_t qp_num)
{
	struct hash_node *node = hash_find(&device->qps, qp_num);

	return node ? container_of(node, struct rnic_qp, node) : NULL;
}

static bool complete(struct rdmap_stream *stream, const struct rnic_wc *wc)
{
	struct rnic_qp *qp = container_of(stream, struct rnic_qp, stream);
	struct rnic_wc numbered = *wc;

	numbered.qp_num = qp->attr.qp_num;
	if (wc->opcode & RNIC_WC_RECV)
		return cq_add(qp->attr.recv_cq, &numbered, NULL);
	return cq_add(qp->attr.send_cq, &numbered, &qp->sends);
}

static void name_qp(struct rnic_qp *qp, struct rnic_event *taken)
{
	taken->qp = qp;
	taken->context = qp->attr.context;
}

static void describe_fatal(struct event *event, struct rnic_event *taken)
{
	name_qp(container_of(event, struct rnic_qp, fatal), taken);
}

static void describe_last_wqe(struct event *event, struct rnic_event *taken)
{
	name_qp(container_of(event, struct rnic_qp, last_wqe), taken);
}

static int settle_attr(struct rnic_device *device, struct rnic_qp_attr *attr)
{
	const struct rnic_device_attr *limits = &device->limits;

	if (uses_reserved(attr))
		return fail_reserved();
	if (!attr->send_cq)
		return fail(-EINVAL, "a QP needs a send_cq");
	if (!attr->recv_cq)
		attr->recv_cq = attr->send_cq;
	if (attr->send_cq->device != device || attr->recv_cq->device != device ||
	    (attr->srq && attr->srq->pd->device != device))
		return fail(-EINVAL, "a CQ or SRQ belongs to another device");
	if (attr->qp_num > QP_NUM_MASK)
		return fail(-EINVAL, "a QP number has 24 bits");
	if (apply_limit(&attr->max_send_wr, DEFAULT_DEPTH, limits->max_qp_wr, "max_send_wr") ||
	    apply_limit(&attr->max_send_sge, 1, limits->max_sge, "max_send_sge") ||
	    apply_limit(&attr->max_inline_data, 0, limits->max_inline_data, "max_inline_data"))
		return -EINVAL;
	attr->max_inline_data =
		max(attr->max_inline_data, min(LEAST_INLINE, limits->max_inline_data));
	attr->state = RNIC_QPS_IDLE;
	if (attr->srq)
		attr->max_recv_wr = attr->max_recv_sge = 0;
	else if (apply_limit(&attr->max_recv_wr, DEFAULT_DEPTH, limits->max_qp_wr, "max_recv_wr") ||
		 apply_limit(&attr->max_recv_sge, 1, limits->max_sge, "max_recv_sge"))
		return -EINVAL;
	return 0;
}

static int take_number(struct rnic_qp *qp)
{
	struct rnic_device *device = qp->device;
	uint32_t *number = &qp->attr.qp_num;

	if (*number && qp_find(device, *number))
		return fail(-EEXIST, "the device already has a QP %u", *number);
	if (device->qps.count == QP_NUM_MASK)
		return fail(-ENOMEM, "the device has no QP number left");
	while (!*number || qp_find(device, *number))
		*number = device->last_qp_num = (device->last_qp_num + 1) & QP_NUM_MASK;
	return hash_add(&device->qps, &qp->node, *number) ? 0 : fail_memory();
}

static int make_queues(struct rnic_qp *qp)
{
	const struct rnic_qp_attr *attr = &qp->attr;
	struct rnic_device *device = qp->device;
	struct rdmap_config config = {
		.scope = { &device->stags, qp->pd,
			   device->qps_made++ * (QP_NUM_MASK + 1) + attr->qp_num },
		.receives = attr->srq ? &attr->srq->queue : &qp->own_receives,
		.complete = complete,
		.send_depth = attr->max_send_wr,
		.op_data_size =
			max(attr->max_inline_data, attr->max_send_sge * sizeof(struct ddp_sge)),
		.sink_rights = device_is_strict(device) ? DDP_REMOTE_WRITE : 0,
		.rfc7306 = device->limits.flags & RNIC_DEVICE_RFC7306,
		.send_with_imm = device->limits.flags & RNIC_DEVICE_SEND_WITH_IMM,
	};

	if (!attr->srq && !rdmap_recv_queue_init(&qp->own_receives, qp->pd, attr->max_recv_wr,
						 attr->max_recv_sge))
		return fail_memory();
	return rdmap_init(&qp->stream, &config) && loans_init(qp) ? 0 : fail_memory();
}

static void count_uses(struct rnic_qp *qp, int change)
{
	qp->pd->objects += change;
	qp->attr.send_cq->users += change;
	qp->attr.recv_cq->users += change;
	if (qp->attr.srq)
		qp->attr.srq->users += change;
}

static void free_qp(struct rnic_qp *qp)
{
	count_uses(qp, -1);
	hash_remove(&qp->device->qps, &qp->node);
	rdmap_free(&qp->stream);
	ring_free(&qp->own_receives.ring);
	ring_free(&qp->loans.sealed);
	free(qp);
}

static int make_qp(struct rnic_pd *pd, const struct rnic_qp_attr *attr, struct rnic_qp **qp)
{
	struct rnic_qp *made;
	int err = fault_in_qp_creation(pd->device);

	if (err)
		return err;
	made = calloc(1, sizeof(*made));
	if (!made)
		return fail_memory();
	made->device = pd->device;
	made->pd = pd;
	made->attr = *attr;
	list_init(&made->starved_link);
	event_init(&made->fatal, describe_fatal);
	event_init(&made->last_wqe, describe_last_wqe);
	err = take_number(made);
	if (err) {
		free(made);
		return err;
	}
	count_uses(made, 1);
	err = make_queues(made);
	if (err)
		free_qp(made);
	else
		*qp = made;
	return err;
}

int rnic_create_qp(struct rnic_pd *pd, const struct rnic_qp_attr *attr, struct rnic_qp **qp)
{
	struct rnic_qp_attr settled;
	int err;

	if (!pd || !attr || !qp)
		return fail_null();
	settled = *attr;
	err = settle_attr(pd->device, &settled);
	if (err)
		return err;
	device_lock(pd->device);
	return device_unlock(pd->device, make_qp(pd, &settled, qp));
}

void qp_enter_error(struct rnic_qp *qp, int status)
{
	if (qp->attr.state == RNIC_QPS_ERROR)
		return;
	qp->attr.state = RNIC_QPS_ERROR;
	list_remove(&qp->starved_link);
	rdmap_flush(&qp->stream, !qp->attr.srq);
	if (status)
		event_raise(&qp->fatal, &qp->device->async, RNIC_EVENT_QP_FATAL, status);
	if (qp->attr.srq)
		event_raise(&qp->last_wqe, &qp->device->async, RNIC_EVENT_QP_LAST_WQE, 0);
}

static void disconnect(struct rnic_qp *qp, bool drop_requests)
{
	connection_catch_up(qp->device, qp->id);
	if (drop_requests) {
		rdmap_reset(&qp->stream);
		qp->own_receives.ring.head = qp->own_receives.ring.tail;
	}
	if (qp->id)
		id_give_up(qp->id);
}

static void make_idle(struct rnic_qp *qp)
{
	disconnect(qp, true);
	rdmap_reset(&qp->stream);
	cq_forget(qp->attr.send_cq, &qp->sends);
	loans_reset(qp);
	event_cancel(&qp->fatal);
	event_cancel(&qp->last_wqe);
	qp->attr.state = RNIC_QPS_IDLE;
}

int rnic_destroy_qp(struct rnic_qp *qp)
{
	struct rnic_device *device;

	if (!qp)
		return 0;
	device = qp->device;
	device_lock(device);
	make_idle(qp);
	free_qp(qp);
	return device_unlock(device, 0);
}

int rnic_modify_qp(struct rnic_qp *qp, enum rnic_qp_state state)
{
	if (!qp)
		return fail_null();
	if (state != RNIC_QPS_IDLE && state != RNIC_QPS_ERROR)
		return fail(-EINVAL, "only the connection manager moves a QP to that state");
	device_lock(qp->device);
	if (state == RNIC_QPS_IDLE) {
		make_idle(qp);
	} else {
		disconnect(qp, false);
		qp_enter_error(qp, 0);
	}
	return device_unlock(qp->device, 0);
}

int rnic_query_qp(struct rnic_qp *qp, struct rnic_qp_attr *attr)
{
	if (!qp || !attr)
		return fail_null();
	device_lock(qp->device);
	*attr = qp->attr;
	return device_unlock(qp->device, 0);
}

int rnic_query_qp_counters(struct rnic_qp *qp, struct rnic_qp_counters *counters)
{
	if (!qp || !counters)
		return fail_null();
	device_lock(qp->device);
	*counters = qp->stream.counters;
	return device_unlock(qp->device, 0);
}

uint32_t rnic_qp_num(const struct rnic_qp *qp)
{
	return qp ? qp->attr.qp_num : 0;
}
