/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * On iWARP a peer that leaves flushes our receives. Programs written for InfiniBand take that for
 * a failure, since there the receives stay posted and only the next send fails.
 */
#include <stdlib.h>

#include "preload/direct.h"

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

static bool hold_receive(struct direct *direct, uint64_t wr_id)
{
	if (direct->held_count == direct->held_room) {
		size_t room = max(2 * direct->held_room, (size_t)16);
		uint64_t *grown = reallocarray(direct->held_receives, room, sizeof(*grown));

		if (!grown)
			return false;
		direct->held_receives = grown;
		direct->held_room = room;
	}
	direct->held_receives[direct->held_count++] = wr_id;
	return true;
}

/* Posting a receive again is what flushes it again. */
void direct_flush(struct qp *qp)
{
	struct direct *direct = qp->direct;

	if (!direct)
		return;
	for (size_t i = 0; i < direct->held_count; i++)
		rnic_post_recv(qp->rnic,
			       &(struct rnic_recv_wr){ .wr_id = direct->held_receives[i] }, NULL);
	if (direct->held_last_wqe)
		object_report(&qp->object, (struct ibv_async_event){
						   .element.qp = &qp->ibv,
						   .event_type = IBV_EVENT_QP_LAST_WQE_REACHED });
	direct->held_count = 0;
	direct->held_last_wqe = false;
}

static void explain_loss(struct qp *qp)
{
	char why[RNIC_SENTENCE_MAX] = "there is no connection";

	if (qp->direct->id)
		rnic_describe_id(qp->direct->id, why, sizeof(why));
	nic_warn("QP %u cannot reach QP %u: %s", qp->ibv.qp_num, qp->attr.dest_qp_num, why);
}

static bool review(struct qp *qp, struct ibv_wc *wc)
{
	/* Hardware purges the completions of a QP that is destroyed, and programs rely on it. */
	if (!qp || wc->status == IBV_WC_SUCCESS)
		return qp;
	/*
	 * The QP has since been reset. Hardware would have purged a flush, and on InfiniBand there
	 * might never have been one.
	 */
	if (!verbs_qp_has_ended(qp))
		return wc->status != IBV_WC_WR_FLUSH_ERR;
	if (!direct_hides_loss(qp))
		return true;
	if (wc->status == IBV_WC_WR_FLUSH_ERR && !(wc->opcode & IBV_WC_RECV)) {
		wc->status = IBV_WC_RETRY_EXC_ERR;
		explain_loss(qp);
	} else if (wc->status == IBV_WC_WR_FLUSH_ERR && !qp->ibv.srq &&
		   hold_receive(qp->direct, wc->wr_id)) {
		return false;
	}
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
