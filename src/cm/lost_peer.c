/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm/lost_peer.h"

#include "cm/by_number.h"
#include "util/error.h"

static void fail_oldest_request(struct rnic_qp *qp)
{
	struct rdmap_stream *stream = &qp->stream;

	if (qp->attr.state == RNIC_QPS_ERROR || ring_empty(&stream->sq.ring))
		return;
	if (qp->has_named_peer)
		by_number_report_loss(qp);
	else
		device_log(qp->device, RNIC_LOG_WARNING,
			   "QP %u cannot reach its peer: the connection has ended",
			   qp->attr.qp_num);
	if (qp->has_named_peer && qp->by_number->id)
		stat_note_error(qp->device, qp, "cannot reach QP %u: %s",
				qp->by_number->peer_qp_num, id_ending(qp->by_number->id));
	else
		stat_note_error(qp->device, qp, "cannot reach its peer: there is no connection");
	rdmap_set_failed_request(stream, stream->sq.ring.head, RNIC_WC_RETRY_EXC_ERR);
	qp_enter_error(qp, 0);
}

static void retries_over(struct io_timer *timer)
{
	fail_oldest_request(container_of(timer, struct rnic_qp, retry_timer));
}

/*
 * A request must not fail at once. A program with several QPs may still be posting on one when its
 * peer has finished, and counts on the completions of the others coming before that error. One that
 * uses an id counts on hearing of the disconnect first.
 */
void lost_peer_begin(struct rnic_qp *qp, uint32_t retry_ms)
{
	ASSERT(qp_acts_as_infiniband(qp) && !qp->connection);
	qp->peer_is_lost = true;
	qp_peer_unreachable(qp);
	qp->retry_timer.expired = retries_over;
	if (retry_ms)
		device_start_timer(qp->device, &qp->retry_timer, retry_ms);
	else
		fail_oldest_request(qp);
}

void lost_peer_sends_posted(struct rnic_qp *qp)
{
	if (qp->peer_is_lost && !io_timer_armed(&qp->retry_timer))
		fail_oldest_request(qp);
}

void lost_peer_stop_timer(struct rnic_qp *qp)
{
	io_timer_stop(&qp->device->loop, &qp->retry_timer);
}

int rnic_set_qp_retries(struct rnic_qp *qp, const struct rnic_qp_retries *retries)
{
	REFUSE_REENTRY();
	if (!qp || !retries)
		return fail_null();
	if (uses_reserved(retries))
		return fail_reserved();
	if (retries->rnr_retry > RNIC_RNR_RETRY_FOREVER)
		return fail(-EINVAL, "rnr_retry is %u, but the most is 7", retries->rnr_retry);
	device_lock(qp->device);
	qp->retries = *retries;
	if (qp->id && qp->id->roce)
		roce_set_recv_wait(qp->id);
	return device_unlock(qp->device, 0);
}
