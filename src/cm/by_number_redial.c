/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Two Rejects leave a QP with no connection, and yet fail nothing. A peer in the error state may be
 * about to be reset and to name us again. A peer that has dialled too should reach us soon, but may
 * die first. So a QP with a request in its send queue dials again a little later.
 *
 * A third says that the peer has not named us in the time that we gave it. Only the peer can tell
 * that from being stopped. It matters once a request has waited for as long.
 */
#include "cm/by_number.h"

#define REDIAL_MS 1000
/* A program that has not got its own QP ready by then is not going to. */
#define SAME_DEVICE_READY_MS 1000

static void dial_again(struct io_timer *timer)
{
	struct by_number *by_number = container_of(timer, struct by_number, redial.timer);
	struct rnic_qp *qp = by_number->qp;

	/* The peer may have dialled meanwhile. */
	if (by_number->id || qp->attr.state != RNIC_QPS_IDLE)
		return;
	by_number->redial.is_last_try =
		by_number->redial.peer_was_in_error || by_number->redial.peer_was_unready;
	if (by_number_dial(qp))
		lost_peer_begin(qp, 0);
}

void redial_init(struct rnic_qp *qp)
{
	io_timer_init(&qp->by_number->redial.timer, dial_again);
}

void redial_forget(struct rnic_qp *qp)
{
	struct redial *redial = &qp->by_number->redial;

	io_timer_stop(&qp->device->loop, &redial->timer);
	redial->is_wanted = redial->is_last_try = false;
	redial->peer_was_in_error = redial->peer_was_unready = false;
	redial->sends_wait_since = 0;
}

void redial_if_sends_wait(struct rnic_qp *qp)
{
	struct redial *redial = &qp->by_number->redial;

	if (ring_empty(&qp->stream.sq.ring))
		return;
	if (!redial->sends_wait_since && qp->may_dial)
		redial->sends_wait_since = os_now();
	if (redial->is_wanted && !qp->by_number->id && !io_timer_armed(&redial->timer))
		device_start_timer(qp->device, &redial->timer,
				   redial->peer_was_unready ? 0 : REDIAL_MS);
}

uint32_t redial_ready_time(struct rnic_qp *qp)
{
	uint64_t since = qp->by_number->redial.sends_wait_since;
	uint64_t waited = since ? (os_now() - since) / OS_MS : 0;
	uint64_t limit = min(qp->retries.ready_ms, (uint64_t)MAX_READY_MS);

	if (!limit)
		return 0;
	if (by_number_peer_is_on_device(qp))
		limit = min(limit, (uint64_t)SAME_DEVICE_READY_MS);
	return waited < limit ? (uint32_t)(limit - waited) : 1;
}

void redial_unless_dialled(struct rnic_qp *qp)
{
	qp->by_number->redial.is_wanted = true;
	by_number_drop_id(qp);
	by_number_review_early(qp);
	redial_if_sends_wait(qp);
}

void redial_after_error(struct rnic_qp *qp)
{
	struct redial *redial = &qp->by_number->redial;

	if (redial->is_last_try && redial->peer_was_in_error) {
		id_set_ending(qp->by_number->id, "it is in the error state");
		lost_peer_begin(qp, 0);
		return;
	}
	redial->peer_was_in_error = true;
	redial->peer_was_unready = false;
	redial_unless_dialled(qp);
}

void redial_after_unready(struct rnic_qp *qp)
{
	struct redial *redial = &qp->by_number->redial;

	if (redial->is_last_try && redial->peer_was_unready) {
		id_set_ending(qp->by_number->id, "it has not reached RTR in the time for retries");
		lost_peer_begin(qp, 0);
		return;
	}
	redial->peer_was_unready = true;
	redial->peer_was_in_error = false;
	redial_unless_dialled(qp);
}
