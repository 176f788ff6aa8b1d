/* SPDX-License-Identifier: BSD-2-Clause */
/* ibv_modify_qp() and ibv_query_qp(): InfiniBand's QP states on top of iWARP's. */
#include <string.h>

#include "preload/gid.h"
#include "preload/ibverbs/objects.h"
#include "preload/leniency.h"
#include "preload/rdmacm/roce.h"

/* InfiniBand allows hours, but a lost connection never comes back, so waiting long is no use. */
#define MAX_RETRY_MS UINT64_C(1000)

/* Software is slow, so a peer that is late to RTR gets at least this long. */
#define MIN_READY_MS UINT64_C(1000)

#define FIELD(bit, name)                                                                         \
	{                                                                                        \
		bit, offsetof(struct ibv_qp_attr, name), sizeof(((struct ibv_qp_attr *)0)->name) \
	}

/* Most of these mean nothing over TCP, and are kept only for ibv_query_qp(). */
static const struct field {
	int bit;
	size_t offset, size;
} fields[] = {
	FIELD(IBV_QP_ACCESS_FLAGS, qp_access_flags),
	FIELD(IBV_QP_PKEY_INDEX, pkey_index),
	FIELD(IBV_QP_QKEY, qkey),
	FIELD(IBV_QP_AV, ah_attr),
	FIELD(IBV_QP_PATH_MTU, path_mtu),
	FIELD(IBV_QP_TIMEOUT, timeout),
	FIELD(IBV_QP_RETRY_CNT, retry_cnt),
	FIELD(IBV_QP_RNR_RETRY, rnr_retry),
	FIELD(IBV_QP_RQ_PSN, rq_psn),
	FIELD(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
	FIELD(IBV_QP_MIN_RNR_TIMER, min_rnr_timer),
	FIELD(IBV_QP_SQ_PSN, sq_psn),
	FIELD(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	FIELD(IBV_QP_DEST_QPN, dest_qp_num),
};

static void store_fields(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (mask & field->bit)
			memcpy((char *)&qp->attr + field->offset,
			       (const char *)attr + field->offset, field->size);
}

/* The library knows nothing of INIT and RTR, so those are as the program last set them. */
static enum ibv_qp_state current_state(struct qp *qp)
{
	struct rnic_qp_attr attr;

	if (rnic_query_qp(qp->rnic, &attr) || attr.state == RNIC_QPS_ERROR)
		qp->ibv.state = IBV_QPS_ERR;
	else if (attr.state == RNIC_QPS_SEND_ERROR)
		qp->ibv.state = IBV_QPS_SQE;
	else if (attr.state != RNIC_QPS_IDLE && qp->cm_id && qp->ibv.state < IBV_QPS_RTS &&
		 !has_infiniband_rules())
		qp->ibv.state = IBV_QPS_RTS;
	return qp->ibv.state;
}

/* InfiniBand's codes rise from 10 us by turns of a half and a third, and 0 follows 31. */
static uint32_t rnr_timer_us(uint8_t code)
{
	code = code % 32 ? code % 32 : 32;
	return code == 1 ? 10 : (code % 2 ? 15U : 10U) << code / 2;
}

void set_retries(struct qp *qp)
{
	const struct ibv_qp_attr *attr = &qp->attr;
	uint64_t retry_ns = (UINT64_C(4096) << attr->timeout % 32) * (attr->retry_cnt + 1U);
	struct rnic_qp_retries retries = {
		.retry_ms = min(retry_ns / 1000000, MAX_RETRY_MS),
		.rnr_retry = min(attr->rnr_retry, RNIC_RNR_RETRY_FOREVER),
		.rnr_delay_us = rnr_timer_us(attr->min_rnr_timer),
	};

	/* A timeout of 0 is infinite. */
	if (has_infiniband_rules() && attr->timeout)
		retries.ready_ms = max(retry_ns / 1000000, MIN_READY_MS);
	rnic_set_qp_retries(qp->rnic, &retries);
}

static int name_peer(struct qp *qp)
{
	const struct ibv_ah_attr *path = &qp->attr.ah_attr;
	struct sockaddr_storage addr = gid_to_sockaddr(&path->grh.dgid);
	/* A LID alone means this host. */
	bool has_gid = path->is_global &&
		       (path->grh.dgid.global.subnet_prefix || path->grh.dgid.global.interface_id);
	int err = has_gid || !has_infiniband_rules()
			  ? 0
			  : leniency_check(LENIENT_NO_GRH, "ibv_modify_qp to RTR");

	/* On RoCE a responder readies its QP first, and the accept that follows will connect it. */
	if (err || roce_pair_with_request(qp))
		return err;
	err = explained(rnic_set_qp_peer(qp->rnic, has_gid ? (struct sockaddr *)&addr : NULL,
					 qp->attr.dest_qp_num));
	qp->names_peer = !err;
	return err;
}

/* rdma_cm moves a QP to RTS by itself, and a program that manages the QP may then repeat it. */
static bool may_move(struct qp *qp, enum ibv_qp_state from, enum ibv_qp_state to)
{
	switch (to) {
	case IBV_QPS_RESET:
	case IBV_QPS_ERR:
		return true;
	case IBV_QPS_INIT:
		return qp->cm_id || from == IBV_QPS_RESET || from == IBV_QPS_INIT;
	case IBV_QPS_RTR:
		return qp->cm_id || from == IBV_QPS_INIT;
	case IBV_QPS_RTS:
		return qp->cm_id || from == IBV_QPS_RTR || from == IBV_QPS_RTS;
	case IBV_QPS_SQD:
		return from != IBV_QPS_RESET;
	default:
		return false;
	}
}

static bool has_valid_path(const struct ibv_qp_attr *attr, int mask)
{
	const struct ibv_ah_attr *path = &attr->ah_attr;

	if (mask & IBV_QP_PATH_MTU &&
	    (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > personality()->mtu))
		return false;
	return !(mask & IBV_QP_AV) ||
	       (path->port_num == PORT_NUM &&
		(!path->is_global || path->grh.sgid_index < personality()->gid_count));
}

static int check_fields(const struct ibv_qp_attr *attr, int mask)
{
	if (mask & (IBV_QP_CAP | IBV_QP_ALT_PATH | IBV_QP_RATE_LIMIT))
		return -EOPNOTSUPP;
	if (((mask & IBV_QP_PORT) && attr->port_num != PORT_NUM) ||
	    ((mask & IBV_QP_PKEY_INDEX) && attr->pkey_index) ||
	    (has_infiniband_rules() && !has_valid_path(attr, mask)) ||
	    ((mask & IBV_QP_MAX_QP_RD_ATOMIC) &&
	     check_depth("max_rd_atomic", attr->max_rd_atomic, nic.limits.max_ord)) ||
	    ((mask & IBV_QP_MAX_DEST_RD_ATOMIC) &&
	     check_depth("max_dest_rd_atomic", attr->max_dest_rd_atomic, nic.limits.max_ird)))
		return -EINVAL;
	return 0;
}

int flush_verbs_qp(struct qp *qp)
{
	int err = explained(rnic_modify_qp(qp->rnic, RNIC_QPS_ERROR));

	if (!err)
		qp->ibv.state = IBV_QPS_ERR;
	return err;
}

void connect_without_request(struct qp *qp)
{
	int err = name_peer(qp);

	qp->lost_request = qp->names_peer;
	if (qp->names_peer && qp->ibv.state == IBV_QPS_RTS)
		err = explained(rnic_dial_qp_peer(qp->rnic));
	if (err)
		flush_verbs_qp(qp);
}

static int reset(struct qp *qp)
{
	int err = explained(rnic_modify_qp(qp->rnic, RNIC_QPS_IDLE));

	if (!err) {
		qp->names_peer = qp->lost_request = false;
		qp->omitted = 0;
		qp->cm_id = NULL;
		qp->ibv.state = IBV_QPS_RESET;
	}
	return err;
}

/* On iWARP, SQD stands for Closing: it is how librdmacm and rsockets disconnect. */
static int close_in_order(struct qp *qp)
{
	if (qp->names_peer)
		return -EOPNOTSUPP;
	if (!qp->cm_id || qp->ibv.state == IBV_QPS_ERR)
		return flush_verbs_qp(qp);
	qp->ibv.state = IBV_QPS_SQD;
	return explained(rnic_disconnect(qp->cm_id));
}

/* iWARP requires none of these, so they matter only once the QP turns out to name its peer. */
static void note_omissions(struct qp *qp, enum ibv_qp_state to, int mask)
{
	qp->omitted |= find_transition(qp->ibv.qp_type, qp->ibv.state, to)->required & ~mask;
	if (qp->omitted && qp->names_peer)
		leniency_warn(LENIENT_MISSING_ATTRIBUTES, "QP %u, ibv_modify_qp without %#x",
			      qp->ibv.qp_num, (unsigned int)qp->omitted);
}

/* Moves a QP towards RTS. A peer's QP number, given at RTR, asks for a connection by number. */
static int advance(struct qp *qp, enum ibv_qp_state to, int mask)
{
	int err = 0;

	if ((qp->cm_id && !has_infiniband_rules()) || to == qp->ibv.state)
		return 0;
	if (to == IBV_QPS_RTR && (mask & IBV_QP_DEST_QPN) && !qp->cm_id)
		err = mask & IBV_QP_AV ? name_peer(qp) : -EINVAL;
	else if (to == IBV_QPS_RTS && qp->names_peer)
		err = explained(rnic_dial_qp_peer(qp->rnic));
	if (err)
		return err;
	note_omissions(qp, to, mask);
	qp->ibv.state = to;
	return 0;
}

static int move(struct qp *qp, enum ibv_qp_state to, int mask)
{
	if (!may_move(qp, current_state(qp), to))
		return -EINVAL;
	switch (to) {
	case IBV_QPS_RESET:
		return reset(qp);
	case IBV_QPS_ERR:
		return flush_verbs_qp(qp);
	case IBV_QPS_SQD:
		return close_in_order(qp);
	default:
		return advance(qp, to, mask);
	}
}

static int modify_reliable_qp(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	const struct ibv_qp_attr before = qp->attr;
	int err = 0;

	store_fields(qp, attr, mask);
	set_retries(qp);
	if (mask & IBV_QP_STATE)
		err = move(qp, attr->qp_state, mask);
	if (err) {
		qp->attr = before;
		set_retries(qp);
	} else if (mask & IBV_QP_ACCESS_FLAGS) {
		err = rnic_set_qp_access(qp->rnic, attr->qp_access_flags & REMOTE_RIGHTS);
	}
	return err;
}

static int modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state from = current_state(qp);
	bool is_reliable = qp->ibv.qp_type == IBV_QPT_RC;
	int err = 0;

	if (!is_reliable || has_infiniband_rules())
		err = check_transition(&qp->ibv, mask & IBV_QP_STATE ? attr->qp_state : from, mask);
	if (err)
		return err;
	if (is_reliable)
		return modify_reliable_qp(qp, attr, mask);
	err = modify_unreliable_qp(qp, attr, mask);
	if (!err)
		store_fields(qp, attr, mask);
	return err;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	BEGIN_CALL(EDEADLK);
	int err = check_handle(to_qp(qp));

	if (!err)
		err = check_fields(attr, attr_mask);
	if (err)
		return errno_or_zero(err);
	nic_lock();
	err = modify(to_qp(qp), attr, attr_mask);
	to_qp(qp)->is_reset = qp->state == IBV_QPS_RESET;
	nic_unlock();
	return errno_or_zero(err);
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		 struct ibv_qp_init_attr *init_attr)
{
	BEGIN_CALL(EDEADLK);
	struct qp *own = to_qp(qp);

	if (check_handle(own))
		return errno_or_zero(-ENOENT);
	nic_lock();
	*attr = own->attr;
	attr->qp_state = current_state(own);
	nic_unlock();
	/* Programs that connect by number expect RESET, and a strict device has none of them. */
	if (attr->qp_state == IBV_QPS_RESET && nic_is_strict())
		attr->qp_state = personality()->first_qp_state;
	attr->cur_qp_state = attr->qp_state;
	*init_attr = (struct ibv_qp_init_attr){
		.qp_context = qp->qp_context,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = attr->cap,
		.qp_type = qp->qp_type,
		.sq_sig_all = own->signal_all,
	};
	return 0;
}

/* A message's last byte is placed last, but memcpy() promises no order among the others. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
	return 0;
}
