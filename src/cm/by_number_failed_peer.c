/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A peer that went to the error state before it was ever connected turns our Request away. It may
 * be about to be reset and to name us again, so that alone fails nothing. If a request is waiting,
 * the QP dials once more a little later, and only a second such answer is final.
 */
#include "cm/by_number.h"

#define RECOVERY_MS 1000

static void dial_again(struct io_timer *timer)
{
	struct by_number *by_number = container_of(timer, struct by_number, failed_peer.timer);
	struct rnic_qp *qp = by_number->qp;

	/* The peer may have dialled meanwhile. */
	if (by_number->id || qp->attr.state != RNIC_QPS_IDLE)
		return;
	by_number->failed_peer.is_last_try = true;
	if (by_number_dial(qp))
		by_number_lose_peer(qp, 0);
}

void failed_peer_init(struct rnic_qp *qp)
{
	io_timer_init(&qp->by_number->failed_peer.timer, dial_again);
}

void failed_peer_forget(struct rnic_qp *qp)
{
	struct failed_peer *failed = &qp->by_number->failed_peer;

	io_timer_stop(&qp->device->loop, &failed->timer);
	failed->has_refused = failed->is_last_try = false;
}

void failed_peer_await(struct rnic_qp *qp)
{
	struct failed_peer *failed = &qp->by_number->failed_peer;

	if (failed->has_refused && !qp->by_number->id && !ring_empty(&qp->stream.sq.ring) &&
	    !io_timer_armed(&failed->timer))
		device_start_timer(qp->device, &failed->timer, RECOVERY_MS);
}

void failed_peer_refused(struct rnic_qp *qp)
{
	struct by_number *by_number = qp->by_number;

	if (by_number->failed_peer.is_last_try) {
		snprintf(by_number->id->ending, sizeof(by_number->id->ending),
			 "it is in the error state");
		by_number_lose_peer(qp, 0);
		return;
	}
	by_number->failed_peer.has_refused = true;
	by_number_drop_id(qp);
	by_number_review_early(qp);
	failed_peer_await(qp);
}
