/* SPDX-License-Identifier: BSD-2-Clause */
/* rdma_cm's conveniences: the QP, SRQ and CQs that an id owns, and whole endpoints. */
#include "preload/rdmacm/cm.h"
#include "preload/rdmacm/udp.h"

#define RESOLVE_TIMEOUT_MS 2000

static void destroy_cq(struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
	if (*cq)
		ibv_destroy_cq(*cq);
	if (*channel)
		ibv_destroy_comp_channel(*channel);
	*cq = NULL;
	*channel = NULL;
}

/* rsockets puts one queue of its own in both places. */
static void destroy_cqs(struct rdma_cm_id *id)
{
	if (id->send_cq == id->recv_cq)
		id->send_cq = NULL;
	if (id->send_cq_channel == id->recv_cq_channel)
		id->send_cq_channel = NULL;
	destroy_cq(&id->recv_cq, &id->recv_cq_channel);
	destroy_cq(&id->send_cq, &id->send_cq_channel);
}

static int create_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_cq **cq,
		     struct ibv_comp_channel **channel)
{
	*channel = ibv_create_comp_channel(id->verbs);
	if (*channel)
		*cq = ibv_create_cq(id->verbs, max(depth, 1U), id, *channel, 0);
	return *cq ? 0 : -errno;
}

static uint32_t receive_depth(const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_srq_attr shared;

	return attr->srq && !ibv_query_srq(attr->srq, &shared) ? shared.max_wr
							       : attr->cap.max_recv_wr;
}

static int supply_cqs(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int err = 0;

	if (!attr->recv_cq && !id->recv_cq)
		err = create_cq(id, receive_depth(attr), &id->recv_cq, &id->recv_cq_channel);
	if (!attr->send_cq && !id->send_cq && !err)
		err = create_cq(id, attr->cap.max_send_wr, &id->send_cq, &id->send_cq_channel);
	if (!attr->recv_cq)
		attr->recv_cq = id->recv_cq;
	if (!attr->send_cq)
		attr->send_cq = id->send_cq;
	return err;
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
	BEGIN_CALL(-1);
	struct ibv_qp_init_attr_ex attr = *qp_init_attr;
	bool had_cqs = id->send_cq || id->recv_cq;
	int err;

	if (!(attr.comp_mask & IBV_QP_INIT_ATTR_PD) || !attr.pd)
		attr.pd = id->pd;
	attr.comp_mask |= IBV_QP_INIT_ATTR_PD;
	if (!attr.srq)
		attr.srq = id->srq;
	if (id->qp || !id->verbs || attr.pd->context != id->verbs)
		return minus_one_or_zero(-EINVAL);
	err = supply_cqs(id, &attr);
	if (!err)
		id->qp = create_verbs_qp(&attr, true);
	if (!id->qp)
		err = err ? err : -errno;
	else if (is_udp(id) && attr.qp_type == IBV_QPT_UD)
		err = udp_ready_qp(id);
	else
		id->qp->state = IBV_QPS_INIT;
	if (err) {
		if (id->qp)
			ibv_destroy_qp(id->qp);
		id->qp = NULL;
		if (!had_cqs)
			destroy_cqs(id);
		return minus_one_or_zero(err);
	}
	id->pd = attr.pd;
	*qp_init_attr = attr;
	return 0;
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	BEGIN_CALL(-1);
	struct ibv_qp_init_attr_ex attr = qp_extend_init_attr(pd, qp_init_attr);

	if (rdma_create_qp_ex(id, &attr))
		return -1;
	qp_init_attr->send_cq = attr.send_cq;
	qp_init_attr->recv_cq = attr.recv_cq;
	qp_init_attr->srq = attr.srq;
	qp_init_attr->cap = attr.cap;
	return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	BEGIN_CALL();
	if (id->qp)
		ibv_destroy_qp(id->qp);
	id->qp = NULL;
	destroy_cqs(id);
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	BEGIN_CALL(-1);
	if (id->srq || !id->verbs)
		return minus_one_or_zero(-EINVAL);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
	id->srq = ibv_create_srq_ex(id->verbs, attr);
	if (!id->srq)
		return -1;
	id->pd = attr->pd;
	return 0;
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	BEGIN_CALL(-1);
	struct ibv_srq_init_attr_ex ex = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	int result = rdma_create_srq_ex(id, &ex);

	attr->attr = ex.attr;
	return result;
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
	BEGIN_CALL();
	if (id->srq)
		ibv_destroy_srq(id->srq);
	id->srq = NULL;
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
	BEGIN_CALL();
	if (id->qp)
		rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	rdma_destroy_id(id);
}

static int abandon(struct rdma_cm_id *id)
{
	int err = -errno;

	rdma_destroy_ep(id);
	return minus_one_or_zero(err);
}

static int prepare_passive(struct rdma_cm_id *id, const struct rdma_addrinfo *res,
			   struct ibv_pd *pd, const struct ibv_qp_init_attr *attr)
{
	id->pd = pd;
	to_cm_id(id)->makes_request_qp = attr;
	if (attr)
		to_cm_id(id)->request_qp = *attr;
	return rdma_bind_addr(id, res->ai_src_addr);
}

static int prepare_active(struct rdma_cm_id *id, const struct rdma_addrinfo *res, struct ibv_pd *pd,
			  struct ibv_qp_init_attr *attr)
{
	if (rdma_resolve_addr(id, res->ai_src_addr, res->ai_dst_addr, RESOLVE_TIMEOUT_MS) ||
	    rdma_resolve_route(id, RESOLVE_TIMEOUT_MS))
		return -1;
	return attr ? rdma_create_qp(id, pd, attr) : 0;
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *qp_init_attr)
{
	BEGIN_CALL(-1);
	struct rdma_cm_id *made;

	if (rdma_create_id(NULL, &made, NULL, res->ai_port_space))
		return -1;
	if (qp_init_attr)
		qp_init_attr->qp_type = res->ai_qp_type;
	if (res->ai_flags & RAI_PASSIVE ? prepare_passive(made, res, pd, qp_init_attr)
					: prepare_active(made, res, pd, qp_init_attr))
		return abandon(made);
	*id = made;
	return 0;
}

int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
	BEGIN_CALL(-1);
	struct cm_id *listener = to_cm_id(listen), *requested;
	struct ibv_qp_init_attr attr = listener->request_qp;
	int err = cm_take_request(listener, &requested);

	if (err)
		return minus_one_or_zero(err);
	if (listener->makes_request_qp && rdma_create_qp(&requested->rdma, listen->pd, &attr))
		return abandon(&requested->rdma);
	*id = &requested->rdma;
	return 0;
}
