/* SPDX-License-Identifier: BSD-2-Clause */
/* Connects, accepts and disconnects through rdma_cm. */
#include "preload/rdmacm/cm.h"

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

/* The QP is looked up only now, because uDAPL moves it from one id to another. */
static int start_handshake(struct cm_id *id, const struct rdma_conn_param *param, bool active)
{
	static const struct rdma_conn_param deepest = {
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
	};
	struct qp *qp = id->rdma.qp ? to_qp(id->rdma.qp) : find_verbs_qp(param ? param->qp_num : 0);
	struct rnic_conn_param translated;
	struct rnic_id_attr attr;
	int err;

	if (id->step != (active ? CM_ROUTE_RESOLVED : CM_REQUESTED) || !qp || qp->names_peer)
		return -EINVAL;
	err = translate_param(id, param ? param : &deepest, &translated);
	if (!err)
		err = explained(
			(active ? rnic_connect : rnic_accept)(id->rnic, qp->rnic, &translated));
	if (err)
		return err;
	id->step = active ? CM_CONNECT_CALLED : CM_ACCEPT_CALLED;
	id->qp_num = qp->ibv.qp_num;
	id->external_qp = !id->rdma.qp;
	qp->cm_id = id->rnic;
	if (id->ack_timeout)
		qp->attr.timeout = id->ack_timeout;
	if (active)
		cm_publish(id, &attr);
	else
		qp->ibv.state = IBV_QPS_RTS;
	return 0;
}

static int shake_hands(struct cm_id *id, const struct rdma_conn_param *param, bool active)
{
	int err;

	nic_lock();
	err = start_handshake(id, param, active);
	nic_unlock();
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

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	BEGIN_CALL(-1);
	struct rnic_conn_param param = { .private_data = private_data,
					 .private_data_len = private_data ? private_data_len : 0 };
	struct cm_id *cm = to_cm_id(id);
	int err = -EINVAL;

	nic_lock();
	if (cm->step == CM_REQUESTED)
		err = explained(rnic_reject(cm->rnic, &param));
	if (!err)
		cm->step = CM_ENDED;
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
	/* No event follows if the id has had its last, or if it is a forked child's copy. */
	has_event = step != CM_ENDED && cm->device == nic.device;
	nic_unlock();
	return has_event ? cm_complete(cm, err) : minus_one_or_zero(err);
}

/* MPA has no third step for the program to take, so Linux refuses this on iWARP. */
int rdma_establish(struct rdma_cm_id *id)
{
	BEGIN_CALL(-1);
	bool is_due = to_cm_id(id)->external_qp &&
		      cm_external_qp_event() == RDMA_CM_EVENT_CONNECT_RESPONSE;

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

	if (!id->verbs || (state != IBV_QPS_INIT && state != IBV_QPS_RTR && state != IBV_QPS_RTS))
		return minus_one_or_zero(-EINVAL);
	*qp_attr = (struct ibv_qp_attr){
		.qp_state = state,
		.qp_access_flags =
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
		.port_num = PORT_NUM,
	};
	*qp_attr_mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PORT;
	return 0;
}
