/* SPDX-License-Identifier: BSD-2-Clause */
/* Creates, finds and destroys QPs. */
#include <stdlib.h>

#include "preload/ibverbs/objects.h"

struct qp *find_verbs_qp(uint32_t qp_num)
{
	struct rnic_qp_attr attr;
	struct qp *qp = rnic_query_qp_by_num(nic.device, qp_num, &attr) ? NULL : attr.context;

	return qp && !qp->is_going ? qp : NULL;
}

static int ack_qp(struct object *object, uint32_t count)
{
	return rnic_ack_qp_events(container_of(object, struct qp, object)->rnic, count);
}

static int destroy_qp(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	/* Destroying may wait for acknowledgements, so it cannot be done with the lock held. */
	nic_lock();
	qp->is_going = true;
	nic_unlock();
	rnic_destroy_qp(qp->rnic);
	object_remove(object);
	batch_destroy(qp->batch);
	free(qp);
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	BEGIN_CALL(EDEADLK);
	return destroy_by_handle(to_qp(qp));
}

/* Returns 0 for a type that the device does not have. */
static uint64_t type_flag(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
		return RNIC_QP_BY_NUMBER;
	case IBV_QPT_UC:
		return RNIC_QP_UC;
	case IBV_QPT_UD:
		return RNIC_QP_UD;
	default:
		return 0;
	}
}

static int check_init_attr(const struct ibv_qp_init_attr_ex *init)
{
	uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS |
			 IBV_QP_INIT_ATTR_CREATE_FLAGS;

	if (!type_flag(init->qp_type) || (init->comp_mask & ~known) ||
	    ((init->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && init->create_flags))
		return -EOPNOTSUPP;
	if (!(init->comp_mask & IBV_QP_INIT_ATTR_PD) || !init->pd || !init->send_cq ||
	    !init->recv_cq)
		return -EINVAL;
	if (check_handle(to_pd(init->pd)) || check_handle(to_cq(init->send_cq)) ||
	    check_handle(to_cq(init->recv_cq)) || (init->srq && check_handle(to_srq(init->srq))))
		return -EINVAL;
	return 0;
}

/* To the library 0 means its default, but here it means that the queue will not be used. */
static struct rnic_qp_attr translate_init_attr(const struct ibv_qp_init_attr_ex *init)
{
	return (struct rnic_qp_attr){
		.send_cq = to_cq(init->send_cq)->rnic,
		.recv_cq = to_cq(init->recv_cq)->rnic,
		.srq = init->srq ? to_srq(init->srq)->rnic : NULL,
		.max_send_wr = max(init->cap.max_send_wr, 1U),
		.max_recv_wr = init->srq ? 0 : max(init->cap.max_recv_wr, 1U),
		.max_send_sge = init->cap.max_send_sge,
		.max_recv_sge = init->srq ? 0 : init->cap.max_recv_sge,
		.max_inline_data = init->cap.max_inline_data,
		.signal_all = init->sq_sig_all,
	};
}

static void describe(struct qp *qp, const struct ibv_qp_init_attr_ex *init)
{
	struct rnic_qp_attr made;

	rnic_query_qp(qp->rnic, &made);
	qp->ibv = (struct ibv_qp){
		.context = init->pd->context,
		.qp_context = init->qp_context,
		.pd = init->pd,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.qp_num = rnic_qp_num(qp->rnic),
		.state = IBV_QPS_RESET,
		.qp_type = init->qp_type,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
	};
	qp->attr.cap = (struct ibv_qp_cap){
		.max_send_wr = made.max_send_wr,
		.max_recv_wr = init->srq ? 0 : made.max_recv_wr,
		.max_send_sge = made.max_send_sge,
		.max_recv_sge = init->srq ? 0 : made.max_recv_sge,
		.max_inline_data = made.max_inline_data,
	};
	qp->attr.port_num = PORT_NUM;
	qp->attr.path_mtu = personality()->mtu;
	qp->signal_all = init->sq_sig_all;
}

static int set_up(struct qp *qp, const struct ibv_qp_init_attr_ex *init,
		  const struct rnic_qp_attr *attr)
{
	int err = explained(rnic_create_qp(to_pd(init->pd)->rnic, attr, &qp->rnic));

	if (err)
		return err;
	describe(qp, init);
	if (init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		err = batch_create(qp, init->send_ops_flags);
	if (err)
		rnic_destroy_qp(qp->rnic);
	return err;
}

struct ibv_qp *create_verbs_qp(struct ibv_qp_init_attr_ex *init, bool for_cm_only)
{
	int err = check_init_attr(init);
	struct rnic_qp_attr attr;
	struct qp *qp;

	if (err)
		return null_because(err);
	attr = translate_init_attr(init);
	/* Hardware purges the completions of a QP that is destroyed, and programs rely on it. */
	attr.flags = RNIC_QP_PURGE | RNIC_QP_SENDS_NEED_RTS;
	if (!for_cm_only || init->qp_type != IBV_QPT_RC)
		attr.flags |= type_flag(init->qp_type);
	attr.context = qp = calloc(1, sizeof(*qp));
	err = qp ? context_async_channel(init->pd->context, &attr.async_channel) : -ENOMEM;
	if (!err) {
		nic_lock();
		err = set_up(qp, init, &attr);
		nic_unlock();
	}
	if (err) {
		free(qp);
		return null_because(err);
	}
	init->cap = qp->attr.cap;
	qp->is_reset = !for_cm_only;
	qp->object.ack = ack_qp;
	if (!object_add(&qp->object, OBJECT_QP, qp->ibv.context, &qp->ibv.handle, destroy_qp))
		return NULL;
	return &qp->ibv;
}

struct ibv_qp_init_attr_ex qp_extend_init_attr(struct ibv_pd *pd,
					       const struct ibv_qp_init_attr *init)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_context = init->qp_context,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.cap = init->cap,
		.qp_type = init->qp_type,
		.sq_sig_all = init->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	BEGIN_CALL(NULL);
	struct ibv_qp_init_attr_ex init = qp_extend_init_attr(pd, qp_init_attr);
	struct ibv_qp *qp = create_verbs_qp(&init, false);

	qp_init_attr->cap = init.cap;
	return qp;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
	BEGIN_CALL(NULL);
	return create_verbs_qp(init, false);
}

void qp_install(struct verbs_context *verbs)
{
	verbs->create_qp_ex = create_qp_ex;
}
