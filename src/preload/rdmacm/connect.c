/* SPDX-License-Identifier: BSD-2-Clause */
/* Connects, accepts and disconnects through rdma_cm. */
#include "preload/bypass.h"
#include "preload/leniency.h"
#include "preload/rdmacm/cm.h"
#include "preload/rdmacm/udp.h"

struct qp *cm_qp(const struct cm_id *id)
{
	struct qp *qp = find_verbs_qp(id->qp_num);

	return qp && qp->cm_id == id->rnic ? qp : NULL;
}

/* 255 asks for the most: an initiator gets the device's limit, a responder what was requested. */
static int translate_depth(const struct cm_id *id, const char *name, uint8_t asked, uint32_t limit,
			   uint32_t *depth)
{
	if (asked == RDMA_MAX_RESP_RES)
		*depth = id->step == CM_REQUESTED ? 0 : depth_limit(limit);
	else
		*depth = asked ? asked : RNIC_DEPTH_NONE;
	return asked == RDMA_MAX_RESP_RES ? 0 : check_depth(name, asked, limit);
}

static int translate_param(const struct cm_id *id, const struct rdma_conn_param *from,
			   struct rnic_conn_param *to)
{
	int err;

	*to = (struct rnic_conn_param){
		.private_data = from->private_data,
		.private_data_len = from->private_data ? from->private_data_len : 0,
	};
	err = translate_depth(id, "responder_resources", from->responder_resources,
			      nic.limits.max_ird, &to->ird);
	return err ? err
		   : translate_depth(id, "initiator_depth", from->initiator_depth,
				     nic.limits.max_ord, &to->ord);
}

static int shake_iwarp_hands(struct cm_id *id, struct qp *qp, const struct rdma_conn_param *param)
{
	bool active = id->step != CM_REQUESTED;
	struct rnic_conn_param translated;
	int err = qp ? translate_param(id, param, &translated) : -EINVAL;

	if (!err)
		err = explained(
			(active ? rnic_connect : rnic_accept)(id->rnic, qp->rnic, &translated));
	if (err)
		return err;
	if (id->ack_timeout)
		qp->attr.timeout = id->ack_timeout;
	if (!active)
		qp->ibv.state = IBV_QPS_RTS;
	return 0;
}

/* The QP is looked up only now, because uDAPL moves it from one id to another. */
static struct qp *qp_to_connect(struct cm_id *id, const struct rdma_conn_param *param)
{
	struct qp *qp = id->rdma.qp ? to_qp(id->rdma.qp) : roce_paired_qp(id);

	if (!qp)
		qp = find_verbs_qp(param->qp_num);
	if (qp)
		roce_pair_again(id, qp);
	if (!qp || qp->ibv.qp_type != IBV_QPT_RC || qp->names_peer)
		return NULL;
	/* On RoCE a program that wants no QP connected may give any number, even one in use. */
	return has_infiniband_rules() && !id->rdma.qp && qp->cm_id ? NULL : qp;
}

static int start_handshake(struct cm_id *id, const struct rdma_conn_param *param, bool active)
{
	static const struct rdma_conn_param defaults = {
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
		.retry_count = 7,
		.rnr_retry_count = RNIC_RNR_RETRY_FOREVER,
	};
	struct rnic_id_attr attr;
	struct qp *qp;
	int err;

	if (id->step != (active ? CM_ROUTE_RESOLVED : CM_REQUESTED) || (!param && !id->rdma.qp))
		return -EINVAL;
	param = param ? param : &defaults;
	qp = qp_to_connect(id, param);
	err = (has_infiniband_rules() ? roce_shake_hands : shake_iwarp_hands)(id, qp, param);
	if (err)
		return err;
	id->step = active ? CM_CONNECT_CALLED : CM_ACCEPT_CALLED;
	id->external_qp = !id->rdma.qp;
	if (qp) {
		id->qp_num = qp->ibv.qp_num;
		qp->cm_id = id->rnic;
		qp->is_reset = false;
	}
	roce_forget_request(id);
	if (active)
		cm_publish(id, &attr);
	else if (qp && !id->external_qp && has_infiniband_rules())
		roce_ready_qp(id, qp);
	return 0;
}

static int shake_hands(struct cm_id *id, const struct rdma_conn_param *param, bool active)
{
	int err;

	bypass_note_connect();
	nic_lock();
	err = (is_udp(&id->rdma) ? udp_shake_hands : start_handshake)(id, param, active);
	nic_unlock();
	/* No event follows the answer to a request for a UD QP. */
	if (!err && !active && is_udp(&id->rdma)) {
		cm_ack_kept_event(id);
		return 0;
	}
	return cm_complete(id, err);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	BEGIN_CALL(-1);
	return shake_hands(to_cm_id(id), conn_param, true);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	BEGIN_CALL(-1);
	return shake_hands(to_cm_id(id), conn_param, false);
}

static int reject(struct cm_id *id, const struct rnic_conn_param *param)
{
	/* On RoCE an initiator may reject the response too. */
	int err = id->step == CM_REQUESTED || (id->step == CM_CONNECT_CALLED && id->roce.has_heard)
			  ? 0
			  : -EINVAL;

	if (is_udp(&id->rdma) && param->private_data_len > RNIC_UD_ANSWER_DATA)
		return -EINVAL;
	if (!err && has_infiniband_rules() && param->private_data_len > ROCE_REJECT_DATA)
		err = leniency_check(LENIENT_LONG_PRIVATE_DATA, "rdma_reject");
	if (!err)
		err = explained(rnic_reject(id->rnic, param));
	if (err)
		return err;
	id->step = CM_ENDED;
	roce_forget_request(id);
	return 0;
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	BEGIN_CALL(-1);
	struct rnic_conn_param param = { .private_data = private_data,
					 .private_data_len = private_data ? private_data_len : 0 };
	int err;

	nic_lock();
	err = reject(to_cm_id(id), &param);
	nic_unlock();
	return minus_one_or_zero(err);
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return rdma_reject(id, private_data, private_data_len);
}

int rdma_disconnect(struct rdma_cm_id *id)
{
	BEGIN_CALL(-1);
	struct cm_id *cm = to_cm_id(id);
	enum cm_step step;
	bool has_event;
	int err;

	nic_lock();
	step = cm->step;
	if (step == CM_CONNECT_CALLED || step == CM_ACCEPT_CALLED || step == CM_ENDED)
		err = explained(rnic_disconnect(cm->rnic));
	else
		err = -EINVAL;
	/* RoCE's connection leaves the QP as it is. librdmacm flushes it even on failure. */
	if (has_infiniband_rules() && !is_udp(id))
		roce_flush_qp(cm);
	else if (!err && is_udp(id) && id->qp)
		flush_verbs_qp(to_qp(id->qp));
	/* No event follows if the id has had its last, or if it is a forked child's copy. */
	has_event = step != CM_ENDED && cm->device == nic.device;
	nic_unlock();
	return has_event ? cm_complete(cm, err) : minus_one_or_zero(err);
}

/* On iWARP the program has no third step to take, so Linux refuses this. */
int rdma_establish(struct rdma_cm_id *id)
{
	BEGIN_CALL(-1);
	bool is_due = to_cm_id(id)->external_qp &&
		      cm_external_qp_event() == RDMA_CM_EVENT_CONNECT_RESPONSE;

	if (is_due && has_infiniband_rules())
		return minus_one_or_zero(explained(rnic_establish(to_cm_id(id)->rnic)));
	return minus_one_or_zero(is_due ? 0 : -EINVAL);
}

/* Data cannot overtake the handshake on TCP, so there is nothing to do. */
int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
	return minus_one_or_zero(event == IBV_EVENT_COMM_EST ? 0 : -EINVAL);
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
	BEGIN_CALL(-1);
	enum ibv_qp_state state = qp_attr->qp_state;
	int err;

	if (is_udp(id))
		return minus_one_or_zero(udp_init_qp_attr(id, qp_attr, qp_attr_mask));
	if (!id->verbs || (state != IBV_QPS_INIT && state != IBV_QPS_RTR && state != IBV_QPS_RTS))
		return minus_one_or_zero(-EINVAL);
	if (has_infiniband_rules()) {
		nic_lock();
		err = roce_init_qp_attr(to_cm_id(id), qp_attr, qp_attr_mask);
		nic_unlock();
		return minus_one_or_zero(err);
	}
	*qp_attr = (struct ibv_qp_attr){
		.qp_state = state,
		.qp_access_flags =
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
		.port_num = PORT_NUM,
	};
	*qp_attr_mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PORT;
	return 0;
}
