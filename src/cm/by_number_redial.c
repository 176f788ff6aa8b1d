/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Two Rejects leave a QP with no connection, and yet fail nothing. A peer in the error state may be
 * about to be reset and to name us again. A peer that has dialled too should reach us soon, but may
 * die first. So a QP with a request in its send queue dials again a little later.
 */
#include "cm/by_number.h"

#define REDIAL_MS 1000

static void dial_again(struct io_timer *timer)
{
	struct by_number *by_number = container_of(timer, struct by_number, redial.timer);
	struct rnic_qp *qp = by_number->qp;

	/* The peer may have dialled meanwhile. */
	if (by_number->id || qp->attr.state != RNIC_QPS_IDLE)
		return;
	by_number->redial.is_last_try = by_number->redial.peer_was_in_error;
	if (by_number_dial(qp))
		by_number_lose_peer(qp, 0);
}

void redial_init(struct rnic_qp *qp)
{
	io_timer_init(&qp->by_number->redial.timer, dial_again);
}

void redial_forget(struct rnic_qp *qp)
{
	struct redial *redial = &qp->by_number->redial;

	io_timer_stop(&qp->device->loop, &redial->timer);
	redial->is_wanted = redial->peer_was_in_error = redial->is_last_try = false;
}

void redial_if_sends_wait(struct rnic_qp *qp)
{
	struct redial *redial = &qp->by_number->redial;

	if (redial->is_wanted && !qp->by_number->id && !ring_empty(&qp->stream.sq.ring) &&
	    !io_timer_armed(&redial->timer))
		device_start_timer(qp->device, &redial->timer, REDIAL_MS);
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
	struct by_number *by_number = qp->by_number;

	if (by_number->redial.is_last_try) {
		id_set_ending(by_number->id, "it is in the error state");
		by_number_lose_peer(qp, 0);
		return;
	}
	by_number->redial.peer_was_in_error = true;
	redial_unless_dialled(qp);
}
