/* SPDX-License-Identifier: BSD-2-Clause */
/* Shared receive queues. */
#include <stdlib.h>

#include "preload/ibverbs/objects.h"

static int ack_srq(struct object *object, uint32_t count)
{
	return rnic_ack_srq_events(container_of(object, struct srq, object)->rnic, count);
}

static int destroy_srq(struct object *object)
{
	struct srq *srq = container_of(object, struct srq, object);
	int err = rnic_destroy_srq(srq->rnic);

	if (err)
		return err;
	object_remove(object);
	free(srq);
	return 0;
}

/* The limit is ignored here, as ibv_create_srq(3) says; ibv_modify_srq() arms it. */
struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
	BEGIN_CALL(NULL);
	struct ibv_srq_attr *asked = &srq_init_attr->attr;
	struct rnic_srq_attr attr = { .max_wr = max(asked->max_wr, 1U),
				      .max_sge = max(asked->max_sge, 1U) };
	struct srq *srq = calloc(1, sizeof(*srq));
	int err;

	if (!srq)
		return NULL;
	srq->object.ack = ack_srq;
	attr.context = srq;
	err = check_handle(to_pd(pd));
	if (!err)
		err = context_async_channel(pd->context, &attr.async_channel);
	if (!err)
		err = explained(rnic_create_srq(to_pd(pd)->rnic, &attr, &srq->rnic));
	if (err) {
		free(srq);
		return null_because(err);
	}
	asked->max_wr = attr.max_wr;
	asked->max_sge = attr.max_sge;
	srq->ibv.context = pd->context;
	srq->ibv.srq_context = srq_init_attr->srq_context;
	srq->ibv.pd = pd;
	if (!object_add(&srq->object, OBJECT_SRQ, pd->context, &srq->ibv.handle, destroy_srq))
		return NULL;
	return &srq->ibv;
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *ex)
{
	BEGIN_CALL(NULL);
	struct ibv_srq_init_attr init = { ex->srq_context, ex->attr };
	struct ibv_srq *srq;

	if ((ex->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) && ex->srq_type != IBV_SRQT_BASIC)
		return null_because(-EOPNOTSUPP);
	if (!(ex->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !ex->pd)
		return null_because(-EINVAL);
	srq = ibv_create_srq(ex->pd, &init);
	ex->attr = init.attr;
	return srq;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
	BEGIN_CALL(EDEADLK);
	return destroy_by_handle(to_srq(srq));
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
	struct rnic_srq_attr attr;
	int err = check_handle(to_srq(srq));

	if (!err)
		err = explained(rnic_query_srq(to_srq(srq)->rnic, &attr));
	if (!err)
		*srq_attr = (struct ibv_srq_attr){ attr.max_wr, attr.max_sge, attr.limit };
	return errno_or_zero(err);
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
	BEGIN_CALL(EDEADLK);
	bool resize = srq_attr_mask & IBV_SRQ_MAX_WR, arm = srq_attr_mask & IBV_SRQ_LIMIT;
	struct rnic_srq *rnic = to_srq(srq)->rnic;
	int err = check_handle(to_srq(srq));

	/* These checks come first, so that a call that fails changes nothing. */
	if ((srq_attr_mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)) ||
	    (resize && arm && srq_attr->srq_limit > srq_attr->max_wr))
		return errno_or_zero(-EINVAL);
	if (resize && !err)
		err = rnic_resize_srq(rnic, srq_attr->max_wr);
	if (arm && !err)
		err = rnic_arm_srq(rnic, srq_attr->srq_limit);
	return errno_or_zero(explained(err));
}

void srq_install(struct verbs_context *verbs)
{
	verbs->create_srq_ex = create_srq_ex;
}
