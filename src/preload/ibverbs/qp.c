/* SPDX-License-Identifier: BSD-2-Clause */
/* Creating, finding and destroying QPs, and their asynchronous events. */
#include <stdlib.h>

#include "preload/direct.h"
#include "preload/ibverbs/objects.h"

#define BUCKETS 509

/* By QP number. A bucket is set up on first use, so that an idle library touches no memory. */
static struct list table[BUCKETS];

static struct list *bucket_of(uint32_t qp_num)
{
	struct list *bucket = &table[qp_num % BUCKETS];

	if (!bucket->next)
		list_init(bucket);
	return bucket;
}

struct qp *find_verbs_qp(uint32_t qp_num)
{
	list_for_each(node, bucket_of(qp_num)) {
		struct qp *qp = container_of(node, struct qp, link);

		if (qp->ibv.qp_num == qp_num)
			return qp;
	}
	return NULL;
}

/* The child's device will use the same numbers again. */
static void forget_parents_qps(void)
{
	for (size_t i = 0; i < BUCKETS; i++)
		while (table[i].next && !list_empty(&table[i]))
			list_pop(&table[i]);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_parents_qps);
}

/* Verbs tell a responder whether it refused an access, or a request as such. */
static enum ibv_event_type kind_of_failure(struct qp *qp)
{
	struct rnic_terminate terminate;

	if (rnic_query_terminate(qp->rnic, &terminate) || !terminate.sent ||
	    terminate.layer == RNIC_LAYER_LLP || terminate.etype == 0)
		return IBV_EVENT_QP_FATAL;
	/* RFC 5040 4.8: type 1 is a Remote Protection Error, or in DDP a Tagged Buffer Error. */
	return terminate.etype == 1 ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR;
}

static void report_event(struct handler *handler, const struct rnic_event *event)
{
	struct qp *qp = container_of(handler, struct qp, object.handler);
	struct ibv_async_event report = { .element.qp = &qp->ibv };

	if (direct_withholds_event(qp, event))
		return;
	report.event_type = event->type == RNIC_EVENT_QP_LAST_WQE ? IBV_EVENT_QP_LAST_WQE_REACHED
								  : kind_of_failure(qp);
	object_report(&qp->object, report);
}

static void release(struct qp *qp)
{
	if (qp->rnic)
		rnic_destroy_qp(qp->rnic);
	direct_destroy(qp);
	batch_destroy(qp->batch);
}

static void count_uses(const struct qp *qp, int change)
{
	to_cq(qp->ibv.send_cq)->object.users += change;
	to_cq(qp->ibv.recv_cq)->object.users += change;
	if (qp->ibv.srq)
		to_srq(qp->ibv.srq)->object.users += change;
}

static int destroy_qp(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	list_remove(&qp->link);
	count_uses(qp, -1);
	atomic_store(&to_cq(qp->ibv.send_cq)->has_lost_qp, true);
	atomic_store(&to_cq(qp->ibv.recv_cq)->has_lost_qp, true);
	release(qp);
	object_retire(object);
	free(qp);
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	return object_destroy(&to_qp(qp)->object);
}

static int check_init_attr(const struct ibv_qp_init_attr_ex *init)
{
	uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS |
			 IBV_QP_INIT_ATTR_CREATE_FLAGS;

	if (init->qp_type != IBV_QPT_RC || (init->comp_mask & ~known) ||
	    ((init->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && init->create_flags))
		return -EOPNOTSUPP;
	if (!(init->comp_mask & IBV_QP_INIT_ATTR_PD) || !init->pd || !init->send_cq ||
	    !init->recv_cq)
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
		.qp_type = IBV_QPT_RC,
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
	qp->attr.path_mtu = IBV_MTU_4096;
	qp->signal_all = init->sq_sig_all;
}

static int set_up(struct qp *qp, const struct ibv_qp_init_attr_ex *init, bool for_cm_only)
{
	struct rnic_qp_attr attr = translate_init_attr(init);
	struct rnic_pd *pd = to_pd(init->pd)->rnic;
	int err;

	qp->object.handler.handle = report_event;
	attr.context = &qp->object.handler;
	do {
		err = for_cm_only ? 0 : direct_assign_number(qp, &attr.qp_num);
		if (err)
			return err;
		err = rnic_create_qp(pd, &attr, &qp->rnic);
	} while (err == -EEXIST && !for_cm_only);
	if (err)
		return explained(err);
	describe(qp, init);
	if (init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		return batch_create(qp, init->send_ops_flags);
	return 0;
}

struct ibv_qp *create_verbs_qp(struct ibv_qp_init_attr_ex *init, bool for_cm_only)
{
	int err = check_init_attr(init);
	struct qp *qp;

	if (err)
		return null_because(err);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;
	nic_lock();
	err = set_up(qp, init, for_cm_only);
	if (err) {
		release(qp);
	} else {
		list_append(bucket_of(qp->ibv.qp_num), &qp->link);
		count_uses(qp, 1);
	}
	nic_unlock();
	if (err) {
		free(qp);
		return null_because(err);
	}
	init->cap = qp->attr.cap;
	object_add(&qp->object, qp->ibv.context, destroy_qp);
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
	struct ibv_qp_init_attr_ex init = qp_extend_init_attr(pd, qp_init_attr);
	struct ibv_qp *qp = create_verbs_qp(&init, false);

	qp_init_attr->cap = init.cap;
	return qp;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
	return create_verbs_qp(init, false);
}

void qp_install(struct verbs_context *verbs)
{
	verbs->create_qp_ex = create_qp_ex;
}
