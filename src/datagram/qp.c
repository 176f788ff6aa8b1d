/* SPDX-License-Identifier: BSD-2-Clause */
/* The type of QP that sends unreliably: its life, its states, and the requests that it takes. */
#include "datagram/qp.h"

#include <stdlib.h>

#include "cm/loopback_mistake.h"
#include "cm/qp_address.h"
#include "portability/checks.h"
#include "util/error.h"

static const char *type_name(const struct rnic_qp *qp)
{
	return qp_is_ud(qp) ? "a UD QP" : "a UC QP";
}

void datagram_complete(struct rnic_qp *qp, const struct rnic_wc *wc)
{
	if (!qp->stream.config.complete(&qp->stream, wc))
		qp_enter_error(qp, -ECONNABORTED);
}

static int create(struct rnic_qp *qp)
{
	struct datagram_qp *own;
	int err = qp->device->loop.inherited
			  ? fail_inherited()
			  : portability_check_datagrams(qp->device, type_name(qp));

	if (err)
		return err;
	qp->datagram = own = calloc(1, sizeof(*own));
	if (!own)
		return fail_memory();
	own->qp = qp;
	list_init(&own->links);
	datagram_send_init(own);
	holding_init(&own->holding);
	if (qp_is_ud(qp) &&
	    !ring_init(&own->destinations, qp->attr.max_send_wr, sizeof(struct destination)))
		return fail_memory();
	return port_join(qp);
}

static bool is_datagram(const struct rnic_qp *qp, const struct rnic_send_wr *wr)
{
	return qp_is_ud(qp) && datagram_can_run(qp, wr->opcode);
}

static int check_request(const struct rnic_qp *qp, const struct rnic_send_wr *wr)
{
	if (qp->attr.state == RNIC_QPS_IDLE || qp->attr.state == RNIC_QPS_RTR)
		return fail(-EINVAL, "the QP is not ready to send");
	if (is_datagram(qp, wr) && (!wr->ud.ah || wr->ud.ah->pd->device != qp->device))
		return fail(-EINVAL, "a datagram needs an address handle of its QP's device");
	return 0;
}

static void request_added(struct rnic_qp *qp, const struct rnic_send_wr *wr)
{
	struct datagram_qp *own = qp->datagram;
	struct destination *to;

	if (!is_datagram(qp, wr))
		return;
	to = ring_at(&own->destinations, qp->stream.sq.ring.tail - 1);
	*to = (struct destination){
		.qp = { wr->ud.ah->gid, wr->ud.qp_num & QP_NUM_MASK },
		.route = wr->ud.ah->route,
		.qkey = wr->ud.qkey & RNIC_QKEY_OWN ? own->qkey : wr->ud.qkey,
		.is_of_other_pd = wr->ud.ah->pd != qp->pd,
	};
}

static void sends_posted(struct rnic_qp *qp, size_t bytes, bool urgent)
{
	datagram_send(qp, false);
}

static int make_ready(struct rnic_qp *qp, enum rnic_qp_state state)
{
	enum rnic_qp_state from = qp->attr.state;

	if (from == RNIC_QPS_ERROR ||
	    (state == RNIC_QPS_RTR && from != RNIC_QPS_IDLE && from != RNIC_QPS_RTR))
		return fail(-EINVAL, "the QP must be made idle first");
	if (!qp_is_ud(qp) && !qp->datagram->has_peer)
		return fail(-EDESTADDRREQ, "the QP has no peer: name one first");
	qp->attr.state = state;
	return 0;
}

static void disconnect(struct rnic_qp *qp)
{
	struct datagram_qp *own = qp->datagram;

	holding_cancel(qp);
	io_task_cancel(&own->send_task);
	io_timer_stop(&qp->device->loop, &own->memory_timer);
	own->is_within_message = false;
	own->send_offset = 0;
	own->send_message++;
}

static void reset(struct rnic_qp *qp)
{
	qp->datagram->qkey = qp->datagram->drops_reported = 0;
	qp->datagram->has_peer = false;
	qp->datagram->holding.most_posted = 0;
}

static void destroy(struct rnic_qp *qp)
{
	struct datagram_qp *own = qp->datagram;

	if (!own)
		return;
	while (!list_empty(&own->links)) {
		struct link *link = container_of(list_pop(&own->links), struct link, qp_node);

		link->qp = NULL;
		link_flush_ack(link);
		if (flow_is_empty(&link->sender))
			link_free(link);
	}
	if (own->port)
		port_leave(own->port);
	ring_free(&own->destinations);
	free(own);
}

const struct qp_type qp_unreliable = {
	.create = create,
	.check_request = check_request,
	.request_added = request_added,
	.make_ready = make_ready,
	.sends_posted = sends_posted,
	.receive_posted = holding_resume,
	.finish_io = datagram_send_all,
	.disconnect = disconnect,
	.reset = reset,
	.destroy = destroy,
};

int rnic_set_qp_qkey(struct rnic_qp *qp, uint32_t qkey)
{
	REFUSE_REENTRY();
	if (!qp)
		return fail_null();
	if (!qp_is_ud(qp))
		return fail(-EINVAL, "only a UD QP has a Q_Key");
	device_lock(qp->device);
	qp->datagram->qkey = qkey;
	return device_unlock(qp->device, 0);
}

static int set_peer(struct rnic_qp *qp, const struct rnic_ah_attr *attr, uint32_t qp_num)
{
	struct remote_qp peer = { .qp_num = qp_num };
	int err = ah_attr_resolve(qp->device, attr, &peer.gid);
	union os_address address;

	if (err)
		return err;
	if (qp->attr.state != RNIC_QPS_IDLE)
		return fail(-EBUSY, "the QP is not idle");
	qp->datagram->peer = peer;
	qp->datagram->has_peer = true;
	address = gid_address(&peer.gid, port_of_qp_num(qp_num), &qp->datagram->port->udp.local);
	loopback_check_uc_peer(qp, &address, qp_num);
	return 0;
}

int rnic_set_uc_peer(struct rnic_qp *qp, const struct rnic_ah_attr *attr, uint32_t qp_num)
{
	BEGIN_CALL();
	if (!qp || !attr)
		return fail_null();
	if (!(qp->attr.flags & RNIC_QP_UC))
		return fail(-EINVAL, "the QP was not made with RNIC_QP_UC");
	if (qp_num > QP_NUM_MASK)
		return fail(-EINVAL, "a QP number has 24 bits");
	device_lock(qp->device);
	return device_unlock(qp->device, set_peer(qp, attr, qp_num));
}
