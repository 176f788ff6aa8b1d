/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * On iWARP a peer that leaves flushes our receives. Programs written for InfiniBand take that for
 * a failure, since there the receives stay posted and only a send fails, once its retries
 * have run out.
 */
#include <stdlib.h>

#include "preload/direct.h"

/* A request with this wr_id is posted to be flushed in the place of one that was held. */
#define STAND_IN ((uintptr_t)&nic)
#define MAX_RETRY_MS UINT64_C(1000)

bool direct_hides_loss(struct qp *qp)
{
	struct rnic_terminate terminate;

	return direct_has_peer(qp) && qp->ibv.state != IBV_QPS_ERR &&
	       rnic_query_terminate(qp->rnic, &terminate) == -ENOENT;
}

bool direct_withholds_event(struct qp *qp, const struct rnic_event *event)
{
	if (!direct_hides_loss(qp))
		return false;
	qp->direct->held_last_wqe |= event->type == RNIC_EVENT_QP_LAST_WQE;
	return true;
}

static bool hold(struct held *held, uint64_t wr_id)
{
	if (held->end == held->room) {
		size_t room = max(2 * held->room, (size_t)16);
		uint64_t *grown = reallocarray(held->wr_ids, room, sizeof(*grown));

		if (!grown)
			return false;
		held->wr_ids = grown;
		held->room = room;
	}
	held->wr_ids[held->end++] = wr_id;
	return true;
}

/* Gives a flushed completion the oldest wr_id, so that a later request overtakes none held. */
static bool take_oldest(struct held *held, struct ibv_wc *wc)
{
	if (held->first == held->end)
		return wc->wr_id != STAND_IN;
	if (wc->wr_id == STAND_IN || hold(held, wc->wr_id))
		wc->wr_id = held->wr_ids[held->first++];
	return true;
}

/* Returns how many stand-ins to post. */
static size_t release(struct held *held)
{
	size_t count = held->released ? 0 : held->end;

	held->released = true;
	return count;
}

static void stop_retrying(struct timer *timer)
{
	struct rnic_send_wr stand_in = { .wr_id = STAND_IN, .opcode = RNIC_WR_SEND };
	struct direct *direct = container_of(timer, struct direct, retries);

	list_remove(&timer->link);
	for (size_t left = release(&direct->held_sends); left; left--)
		rnic_post_send(direct->qp->rnic, &stand_in, NULL);
}

/*
 * Programs finish on several QPs with sends to spare, and rely on the retries taking longer than
 * the completions that they still need.
 */
void direct_note_loss(struct qp *qp, bool was_established)
{
	struct timer *timer = &qp->direct->retries;
	uint64_t ns = (UINT64_C(4096) << qp->attr.timeout % 32) * (qp->attr.retry_cnt + 1U);

	list_remove(&timer->link);
	timer->expire = stop_retrying;
	nic_start_timer(timer, was_established ? (int)min(ns / 1000000, MAX_RETRY_MS) : 0);
}

void direct_flush(struct qp *qp)
{
	struct direct *direct = qp->direct;

	if (!direct)
		return;
	stop_retrying(&direct->retries);
	for (size_t left = release(&direct->held_receives); left; left--)
		rnic_post_recv(qp->rnic, &(struct rnic_recv_wr){ .wr_id = STAND_IN }, NULL);
	if (direct->held_last_wqe)
		object_report(&qp->object, (struct ibv_async_event){
						   .element.qp = &qp->ibv,
						   .event_type = IBV_EVENT_QP_LAST_WQE_REACHED });
	direct->held_last_wqe = false;
}

void direct_forget_loss(struct direct *direct)
{
	list_remove(&direct->retries.link);
	free(direct->held_sends.wr_ids);
	free(direct->held_receives.wr_ids);
	direct->held_sends = direct->held_receives = (struct held){ 0 };
	direct->held_last_wqe = false;
}

static void explain_loss(struct qp *qp)
{
	char why[RNIC_SENTENCE_MAX] = "there is no connection";

	if (qp->direct->id)
		rnic_describe_id(qp->direct->id, why, sizeof(why));
	nic_warn("QP %u cannot reach QP %u: %s", qp->ibv.qp_num, qp->attr.dest_qp_num, why);
}

static uint32_t send_depth(struct qp *qp)
{
	struct rnic_qp_attr attr;

	return rnic_query_qp(qp->rnic, &attr) ? 0 : attr.max_send_wr;
}

static bool review_flush(struct qp *qp, struct ibv_wc *wc, bool hidden)
{
	struct direct *direct = qp->direct;
	bool receive = wc->opcode & IBV_WC_RECV;
	struct held *held = receive ? &direct->held_receives : &direct->held_sends;
	bool too_early;

	/* The library no longer counts them, and more than a queue's worth could overflow the CQ.
	 */
	if (!receive && held->end >= send_depth(qp))
		stop_retrying(&direct->retries);
	/* With no id there is no event to come, and so no timer. */
	too_early = hidden && !held->released && (receive ? !qp->ibv.srq : direct->id != NULL);
	if (too_early && (wc->wr_id == STAND_IN || hold(held, wc->wr_id)))
		return false;
	if (!take_oldest(held, wc))
		return false;
	if (hidden && !receive) {
		wc->status = IBV_WC_RETRY_EXC_ERR;
		explain_loss(qp);
	}
	return true;
}

static bool review(struct qp *qp, struct ibv_wc *wc)
{
	bool hidden;

	/* Hardware purges the completions of a QP that is destroyed, and programs rely on it. */
	if (!qp || wc->status == IBV_WC_SUCCESS)
		return qp;
	/*
	 * The QP has since been reset. Hardware would have purged a flush, and on InfiniBand there
	 * might never have been one.
	 */
	if (!verbs_qp_has_ended(qp))
		return wc->status != IBV_WC_WR_FLUSH_ERR;
	hidden = direct_hides_loss(qp);
	if (wc->status == IBV_WC_WR_FLUSH_ERR && qp->direct && !review_flush(qp, wc, hidden))
		return false;
	if (hidden)
		flush_verbs_qp(qp);
	return true;
}

bool direct_review_completion(struct ibv_wc *wc)
{
	bool shown;

	nic_lock();
	shown = review(find_verbs_qp(wc->qp_num), wc);
	nic_unlock();
	return shown;
}
