/* SPDX-License-Identifier: BSD-2-Clause */
/* Moves a QP between its states, as the program asks and as its connection starts and ends. */
#include "util/error.h"
#include "verbs/qp.h"

static void raise_event(struct rnic_qp *qp, struct event *event, enum rnic_event_type type,
			int status)
{
	event_raise(event, device_async_channel(qp->device, qp->attr.async_channel), type, status);
}

static void report_failure(struct rnic_qp *qp, int status)
{
	if (status)
		raise_event(qp, &qp->fatal, RNIC_EVENT_QP_FATAL, status);
}

static void flush(struct rnic_qp *qp, int status)
{
	qp->attr.state = RNIC_QPS_ERROR;
	list_remove(&qp->srq_link);
	rdmap_flush(&qp->stream, !qp->attr.srq);
	report_failure(qp, status);
	if (qp->attr.srq)
		raise_event(qp, &qp->last_wqe, RNIC_EVENT_QP_LAST_WQE, 0);
}

void qp_enter_error(struct rnic_qp *qp, int status)
{
	device_assert_locked(qp->device);
	ASSERT(!qp->connection);
	/* A QP that is in error already may still hold Sends, which it now gives up. */
	if (qp->attr.state != RNIC_QPS_ERROR || qp_holds_sends_in_error(qp))
		flush(qp, status);
}

void qp_connection_started(struct rnic_qp *qp, struct connection *connection)
{
	ASSERT(qp->attr.state == RNIC_QPS_IDLE && !qp->connection);
	qp->connection = connection;
	qp->attr.state = RNIC_QPS_RTS;
}

void qp_connection_closing(struct rnic_qp *qp)
{
	rdmap_close(&qp->stream);
	if (!qp_acts_as_infiniband(qp))
		qp->attr.state = RNIC_QPS_CLOSING;
}

void qp_peer_unreachable(struct rnic_qp *qp)
{
	if (qp->attr.state == RNIC_QPS_IDLE)
		qp->attr.state = RNIC_QPS_RTS;
}

/*
 * On InfiniBand a QP does not notice that its peer has gone, and a Send that finds no receive harms
 * only its sender, as does a local error. So the QP fails only if one of its own requests has.
 */
static bool outlives_connection(const struct rnic_qp *qp, bool by_this_end)
{
	const struct rdmap_stream *stream = &qp->stream;

	/* Only a QP itself closes a connection by number, but an id may close and leave its QP. */
	if (!qp_acts_as_infiniband(qp) || (by_this_end && qp->has_named_peer))
		return false;
	if (stream->state != RDMAP_ENDED)
		return true;
	return !stream->ending.failed_status &&
	       (rdmap_lacked_receive(stream) || rdmap_peer_failed_alone(stream));
}

void qp_connection_ended(struct rnic_qp *qp, int status, bool by_this_end)
{
	qp->connection = NULL;
	if (outlives_connection(qp, by_this_end)) {
		if (qp->stream.state == RDMAP_ENDED)
			rdmap_drop_held(&qp->stream);
		return;
	}
	if (by_this_end || qp->stream.state == RDMAP_ENDED || !qp->stream.rx.awaits_recv) {
		qp_enter_error(qp, status);
		return;
	}
	/* The sender's Sends have completed, so they stay until receives take them. */
	qp->attr.state = RNIC_QPS_ERROR;
	rdmap_flush_ops(&qp->stream);
	report_failure(qp, status);
}

void qp_deliver_held(struct rnic_qp *qp)
{
	struct rdmap_stream *stream = &qp->stream;
	bool in_error = qp->attr.state == RNIC_QPS_ERROR;

	ASSERT(!qp->connection);
	rdmap_deliver_held(stream);
	if (qp->attr.srq)
		srq_note_input(qp->attr.srq, qp, true);
	if (stream->state == RDMAP_ENDED || (in_error && !stream->rx.awaits_recv))
		flush(qp, in_error ? 0 : -ECONNABORTED);
}

void qp_reset(struct rnic_qp *qp)
{
	enum cq_purge purge = qp->attr.flags & RNIC_QP_PURGE ? CQ_PURGE_FLUSHED : CQ_PURGE_NONE;

	qp->type->finish_io(qp);
	/* With no requests and in the error state, the QP has nothing to flush or to report. */
	rdmap_reset(&qp->stream);
	qp->own_receives.ring.head = qp->own_receives.ring.tail;
	qp->attr.state = RNIC_QPS_ERROR;
	qp->type->disconnect(qp);
	if (qp->type->reset)
		qp->type->reset(qp);

	list_remove(&qp->srq_link);
	cq_reset_source(qp->attr.send_cq, &qp->sends, purge);
	cq_reset_source(qp->attr.recv_cq, &qp->receives, purge);
	buffer_uses_reset(qp);
	stat_forget_error(qp);
	event_source_cancel(&qp->events);
	qp->withheld_rights = 0;
	qp->peer_is_lost = qp->allows_no_rnr_retry = false;
	qp->attr.state = RNIC_QPS_IDLE;
}

int rnic_set_qp_access(struct rnic_qp *qp, uint32_t access)
{
	BEGIN_CALL();
	bool is_enforced;

	if (!qp)
		return fail_null();
	is_enforced = device_is_strict(qp->device) || device_is_roce(qp->device);
	if (access & ~(uint32_t)REMOTE_ACCESS)
		return fail(-EINVAL, "a QP takes only remote access flags");
	device_lock(qp->device);
	qp->withheld_rights = REMOTE_ACCESS & ~access;
	rdmap_refuse_rights(&qp->stream, is_enforced ? qp->withheld_rights : 0);
	return device_unlock(qp->device, 0);
}

int rnic_modify_qp(struct rnic_qp *qp, enum rnic_qp_state state)
{
	BEGIN_CALL();
	if (!qp)
		return fail_null();
	if (qp->type->make_ready && (state == RNIC_QPS_RTR || state == RNIC_QPS_RTS)) {
		device_lock(qp->device);
		return device_unlock(qp->device, qp->type->make_ready(qp, state));
	}
	if (state != RNIC_QPS_IDLE && state != RNIC_QPS_ERROR)
		return fail(-EINVAL, "only the connection manager moves a QP to that state");
	device_lock(qp->device);
	if (state == RNIC_QPS_IDLE) {
		qp_reset(qp);
	} else {
		qp->type->finish_io(qp);
		qp->type->disconnect(qp);
		qp_enter_error(qp, 0);
		if (qp->type->flushed)
			qp->type->flushed(qp);
	}
	return device_unlock(qp->device, 0);
}
