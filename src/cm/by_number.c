/* SPDX-License-Identifier: BSD-2-Clause */
/* The type of QP that is connected by number. Its connection is an id's like any other. */
#include "cm/by_number.h"

#include <stdlib.h>

#include "cm/by_id.h"
#include "cm/loopback_mistake.h"
#include "portability/checks.h"
#include "util/error.h"

static const char *address_hint(const struct rnic_qp *qp)
{
	const struct by_number *by_number = qp->by_number;
	bool has_answered = qp->stream.counters.sent.fpdus || qp->stream.counters.received.fpdus ||
			    by_number->redial.is_wanted;

	return has_answered ? "" : loopback_hint(qp->device, &by_number->peer);
}

void by_number_report_loss(const struct rnic_qp *qp)
{
	const struct by_number *by_number = qp->by_number;

	device_log(qp->device, RNIC_LOG_WARNING, "QP %u cannot reach QP %u: %s%s", qp->attr.qp_num,
		   by_number->peer_qp_num,
		   by_number->id ? id_ending(by_number->id) : "there is no connection",
		   address_hint(qp));
}

static int create(struct rnic_qp *qp)
{
	qp->by_number = calloc(1, sizeof(*qp->by_number));
	if (!qp->by_number)
		return fail_memory();
	qp->by_number->qp = qp;
	redial_init(qp);
	return by_number_join_listener(qp);
}

static void disconnect(struct rnic_qp *qp)
{
	by_number_drop_id(qp);
	by_id_disconnect(qp);
	redial_forget(qp);
}

static void reset(struct rnic_qp *qp)
{
	qp->has_named_peer = qp->may_dial = false;
}

static void destroy(struct rnic_qp *qp)
{
	struct by_number *by_number = qp->by_number;

	if (!by_number)
		return;
	for (size_t i = 0; i < EARLY_REQUESTS && by_number->early[i]; i++)
		id_destroy(by_number->early[i]);
	by_number_leave_listener(qp);
	free(by_number);
}

const struct qp_type qp_connected_by_number = {
	.create = create,
	.sends_posted = by_id_sends_posted,
	.sends_wait = redial_if_sends_wait,
	.receive_posted = by_id_receive_posted,
	.stream_ended = by_id_stream_ended,
	.finish_io = by_id_finish_io,
	.moved = by_id_moved,
	.disconnect = disconnect,
	.flushed = by_number_review_early,
	.reset = reset,
	.destroy = destroy,
};

static int check_can_connect(const struct rnic_qp *qp)
{
	if (qp->device->loop.inherited)
		return fail_inherited();
	if (!qp->by_number)
		return fail(-EINVAL, "the QP was not made to be connected by its number");
	return 0;
}

static int set_peer(struct rnic_qp *qp, const struct sockaddr *addr, uint32_t qp_num)
{
	struct by_number *by_number = qp->by_number;
	int err = portability_check_by_number(qp);

	if (err)
		return err;
	if (qp->has_named_peer || qp->id || qp->attr.state != RNIC_QPS_IDLE)
		return fail(-EBUSY, "the QP is not idle");
	if (!port_of_qp_num(qp_num) || qp_num > QP_NUM_MASK)
		return fail(-EINVAL, "no QP can be reached by the number %u", qp_num);
	by_number->peer = qp->device->qp_address.address;
	if (addr && os_address_from(addr, &by_number->peer))
		return fail(-EAFNOSUPPORT, "the address is neither IPv4 nor IPv6");
	os_address_set_port(&by_number->peer, port_of_qp_num(qp_num));
	by_number->peer_qp_num = qp_num;
	rdmap_act_as_infiniband(&qp->stream, by_number_compare_with_peer(qp) == 0);
	qp->has_named_peer = true;
	by_number_review_early(qp);
	return 0;
}

int rnic_set_qp_peer(struct rnic_qp *qp, const struct sockaddr *addr, uint32_t qp_num)
{
	BEGIN_CALL();
	int err = qp ? check_can_connect(qp) : fail_null();

	if (err)
		return err;
	device_lock(qp->device);
	return device_unlock(qp->device, set_peer(qp, addr, qp_num));
}

static int dial(struct rnic_qp *qp)
{
	int err;

	if (!qp->has_named_peer)
		return fail(-EDESTADDRREQ, "the QP has no peer: name one first");
	err = qp->attr.state == RNIC_QPS_IDLE ? by_number_dial(qp) : 0;
	qp->may_dial = !err;
	return err;
}

int rnic_dial_qp_peer(struct rnic_qp *qp)
{
	BEGIN_CALL();
	int err = qp ? check_can_connect(qp) : fail_null();

	if (err)
		return err;
	device_lock(qp->device);
	return device_unlock(qp->device, dial(qp));
}

static int forget_peer(struct rnic_qp *qp)
{
	if (qp->stream.state != RDMAP_IDLE || qp->attr.state == RNIC_QPS_ERROR)
		return fail(-EISCONN, "the QP has been connected, or has failed");
	if (!qp->has_named_peer)
		return 0;
	disconnect(qp);
	reset(qp);
	/* A dial that has failed leaves these two. */
	qp->peer_is_lost = false;
	qp->attr.state = RNIC_QPS_IDLE;
	qp->stream.as_infiniband = qp->stream.looped = false;
	return 0;
}

int rnic_forget_qp_peer(struct rnic_qp *qp)
{
	BEGIN_CALL();
	int err = qp ? check_can_connect(qp) : fail_null();

	if (err)
		return err;
	device_lock(qp->device);
	return device_unlock(qp->device, forget_peer(qp));
}
