/* SPDX-License-Identifier: BSD-2-Clause */
/* Connecting, accepting and disconnecting through rdma_cm, and the events that follow. */
#include <stdlib.h>
#include <string.h>

#include "preload/direct.h"
#include "preload/rdmacm/cm.h"

/*
 * Programs such as qperf announce a port just before they listen on it, and get away with that on
 * hardware. So a refusal is retried at doubling intervals, for half a second in all.
 */
#define FIRST_RETRY_MS 4
#define LAST_RETRY_MS 256

struct qp *cm_qp(const struct cm_id *id)
{
	struct qp *qp = find_verbs_qp(id->qp_num);

	return qp && id->rnic && qp->cm_id == id->rnic ? qp : NULL;
}

/* The peer's depths are turned round, so that a program can answer with what it was given. */
static void describe_peer(struct cm_event *event, const struct rnic_id_attr *attr)
{
	struct rdma_conn_param *param = &event->rdma.param.conn;

	param->private_data_len = min(attr->private_data_len, sizeof(event->private_data));
	memcpy(event->private_data, attr->private_data, param->private_data_len);
	param->private_data = param->private_data_len ? event->private_data : NULL;
	param->responder_resources = min(attr->peer_ord, depth_limit(nic.limits.max_ird));
	param->initiator_depth = min(attr->peer_ird, depth_limit(nic.limits.max_ord));
}

static void on_request(struct cm_id *listener, struct rnic_id *rnic)
{
	struct cm_id *id = cm_alloc_id(NULL);
	struct rnic_id_attr attr;

	if (id)
		id->request = cm_report(listener, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	if (!id || !id->request) {
		rnic_destroy_id(rnic);
		free(id);
		return;
	}
	id->rnic = rnic;
	id->state = CM_REQUESTED;
	rnic_set_id_context(rnic, &id->handler);
	cm_publish(id, &attr);
	id->request->rdma.id = &id->rdma;
	id->request->rdma.listen_id = &listener->rdma;
	describe_peer(id->request, &attr);
}

static void on_established(struct cm_id *id)
{
	bool active = id->state == CM_CONNECTING;
	struct qp *qp = cm_qp(id);
	struct rnic_id_attr attr;
	struct cm_event *event;

	id->state = CM_CONNECTED;
	cm_publish(id, &attr);
	if (qp) {
		if (qp->ibv.state < IBV_QPS_RTS)
			qp->ibv.state = IBV_QPS_RTS;
		qp->attr.max_rd_atomic = depth_limit(attr.ord);
		qp->attr.max_dest_rd_atomic = depth_limit(attr.ird);
	}
	event = cm_report(id,
			  active && id->external_qp ? RDMA_CM_EVENT_CONNECT_RESPONSE
						    : RDMA_CM_EVENT_ESTABLISHED,
			  0);
	if (!active)
		attr.private_data_len = 0;
	if (event)
		describe_peer(event, &attr);
}

/* As Linux names the failures of an iWARP device. */
static enum rdma_cm_event_type failure_type(const struct cm_id *id, int status)
{
	if (id->state != CM_CONNECTING)
		return RDMA_CM_EVENT_CONNECT_ERROR;
	if (status == -ECONNREFUSED || status == -ECONNRESET)
		return RDMA_CM_EVENT_REJECTED;
	if (status == -ETIMEDOUT || status == -EHOSTUNREACH || status == -ENETUNREACH)
		return RDMA_CM_EVENT_UNREACHABLE;
	return RDMA_CM_EVENT_CONNECT_ERROR;
}

static void on_failure(struct cm_id *id, int status)
{
	struct cm_event *event = cm_report(id, failure_type(id, status), status);
	struct qp *qp = cm_qp(id);
	struct rnic_id_attr attr;

	if (event && id->state == CM_CONNECTING && !rnic_query_id(id->rnic, &attr))
		describe_peer(event, &attr);
	id->state = CM_CLOSED;
	if (!qp)
		return;
	qp->cm_id = NULL;
	if (!id->external_qp)
		flush_verbs_qp(qp);
}

static void connect_again(struct timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, retry);
	struct qp *qp = cm_qp(id);

	if (!qp || rnic_connect(id->rnic, qp->rnic, &id->param))
		on_failure(id, -ECONNREFUSED);
}

static bool will_retry(struct cm_id *id, const struct rnic_event *event)
{
	if (event->type != RNIC_EVENT_CONNECT_ERROR || event->status != -ECONNREFUSED ||
	    id->state != CM_CONNECTING || id->retry_ms > LAST_RETRY_MS)
		return false;
	id->retry.expire = connect_again;
	nic_start_timer(&id->retry, id->retry_ms);
	id->retry_ms *= 2;
	return true;
}

void cm_handle_event(struct handler *handler, const struct rnic_event *event)
{
	struct cm_id *id = container_of(handler, struct cm_id, handler);

	if (event->type == RNIC_EVENT_CONNECT_REQUEST) {
		on_request(id, event->id);
	} else if (id->request) {
		cm_withdraw_request(id);
	} else if (event->type == RNIC_EVENT_ESTABLISHED) {
		on_established(id);
	} else if (event->type == RNIC_EVENT_DISCONNECTED) {
		/* Programs take a status for a failure of the call that waited, so it stays 0. */
		id->state = CM_CLOSED;
		cm_report(id, RDMA_CM_EVENT_DISCONNECTED, 0);
	} else if (!will_retry(id, event)) {
		on_failure(id, event->status);
	}
}

/* 255 asks for the most: an initiator gets the device's limit, a responder what was requested. */
static int translate_depth(const struct cm_id *id, const char *name, uint8_t asked, uint32_t limit,
			   uint32_t *depth)
{
	if (asked == RDMA_MAX_RESP_RES)
		*depth = id->state == CM_REQUESTED ? 0 : depth_limit(limit);
	else
		*depth = asked ? asked : RNIC_DEPTH_NONE;
	return asked == RDMA_MAX_RESP_RES ? 0 : check_depth(name, asked, limit);
}

static int keep_param(struct cm_id *id, const struct rdma_conn_param *param)
{
	int err;

	id->param = (struct rnic_conn_param){ .private_data = id->private_data };
	if (param->private_data) {
		id->param.private_data_len = param->private_data_len;
		memcpy(id->private_data, param->private_data, param->private_data_len);
	}
	err = translate_depth(id, "responder_resources", param->responder_resources,
			      nic.limits.max_ird, &id->param.ird);
	return err ? err
		   : translate_depth(id, "initiator_depth", param->initiator_depth,
				     nic.limits.max_ord, &id->param.ord);
}

/* The QP is looked up only now, because uDAPL moves it from one id to another. */
static int start_handshake(struct cm_id *id, const struct rdma_conn_param *param, bool active)
{
	static const struct rdma_conn_param deepest = {
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
	};
	struct qp *qp = id->rdma.qp ? to_qp(id->rdma.qp) : find_verbs_qp(param ? param->qp_num : 0);
	int err;

	if (id->state != (active ? CM_ROUTE_RESOLVED : CM_REQUESTED) || !qp || direct_has_peer(qp))
		return -EINVAL;
	err = keep_param(id, param ? param : &deepest);
	if (!err)
		err = explained(
			(active ? rnic_connect : rnic_accept)(id->rnic, qp->rnic, &id->param));
	if (err)
		return err;
	id->state = active ? CM_CONNECTING : CM_ACCEPTING;
	id->qp_num = qp->ibv.qp_num;
	id->external_qp = !id->rdma.qp;
	id->retry_ms = FIRST_RETRY_MS;
	qp->cm_id = id->rnic;
	if (id->ack_timeout)
		qp->attr.timeout = id->ack_timeout;
	if (!active)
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
	return shake_hands(to_cm_id(id), conn_param, true);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return shake_hands(to_cm_id(id), conn_param, false);
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	struct rnic_conn_param param = { .private_data = private_data,
					 .private_data_len = private_data ? private_data_len : 0 };
	struct cm_id *cm = to_cm_id(id);
	int err = -EINVAL;

	nic_lock();
	if (cm->state == CM_REQUESTED)
		err = explained(rnic_reject(cm->rnic, &param));
	if (!err)
		cm->state = CM_CLOSED;
	nic_unlock();
	return minus_one_or_zero(err);
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return rdma_reject(id, private_data, private_data_len);
}

int rdma_disconnect(struct rdma_cm_id *id)
{
	struct cm_id *cm = to_cm_id(id);
	bool was_closed;
	int err = 0;

	nic_lock();
	was_closed = cm->state == CM_CLOSED;
	if (list_linked(&cm->retry.link)) {
		list_remove(&cm->retry.link);
		on_failure(cm, -ECANCELED);
	} else if (cm->state < CM_CONNECTING || cm->state == CM_REQUESTED) {
		err = -EINVAL;
	} else if (!was_closed) {
		err = explained(rnic_disconnect(cm->rnic));
	}
	nic_unlock();
	return was_closed ? 0 : cm_complete(cm, err);
}

/* MPA has no third step for the program to take. */
int rdma_establish(struct rdma_cm_id *id)
{
	return minus_one_or_zero(to_cm_id(id)->external_qp ? 0 : -EINVAL);
}

/* Data cannot overtake the handshake on TCP, so there is nothing to do. */
int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
	return minus_one_or_zero(event == IBV_EVENT_COMM_EST ? 0 : -EINVAL);
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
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
