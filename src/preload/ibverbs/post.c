/* SPDX-License-Identifier: BSD-2-Clause */
/* Posts requests. They are translated on the stack, a run at a time; their SGEs are not copied. */
#include "preload/ibverbs/objects.h"
#include "preload/leniency.h"

#define RUN 32
#define SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

_Static_assert(sizeof(struct ibv_sge) == sizeof(struct rnic_sge) &&
		       offsetof(struct ibv_sge, length) == offsetof(struct rnic_sge, length) &&
		       offsetof(struct ibv_sge, lkey) == offsetof(struct rnic_sge, stag),
	       "scatter/gather lists pass as they are");
_Static_assert((int)IBV_SEND_FENCE == RNIC_SEND_FENCE &&
		       (int)IBV_SEND_SIGNALED == RNIC_SEND_SIGNALED &&
		       (int)IBV_SEND_SOLICITED == RNIC_SEND_SOLICITED &&
		       (int)IBV_SEND_INLINE == RNIC_SEND_INLINE,
	       "so do these flags");

/* The 4 bytes of verbs are the first of RFC 7306's 8. */
static uint64_t immediate_of(const struct ibv_send_wr *wr)
{
	return (uint64_t)be32toh(wr->imm_data) << 32;
}

static void aim_rdma(struct rnic_send_wr *to, enum rnic_wr_opcode opcode,
		     const struct ibv_send_wr *from)
{
	to->opcode = opcode;
	to->remote_stag = from->wr.rdma.rkey;
	to->remote_addr = from->wr.rdma.remote_addr;
}

static void aim_atomic(struct rnic_send_wr *to, enum rnic_wr_opcode opcode,
		       const struct ibv_send_wr *from)
{
	to->opcode = opcode;
	to->remote_stag = from->wr.atomic.rkey;
	to->remote_addr = from->wr.atomic.remote_addr;
	to->flags &= ~RNIC_SEND_INLINE;
}

/* Only the key is the program's to choose. */
static uint32_t rkey_after(const struct ibv_send_wr *bind)
{
	return (bind->bind_mw.mw->rkey & ~0xffU) | (bind->bind_mw.rkey & 0xffU);
}

/*
 * A program that gave only a key reads the whole rkey from the window, as irdma allows. One that
 * gave the whole rkey may count on the window's staying as it was, as with other providers.
 */
static void show_rkeys(const struct ibv_send_wr *wr, const struct ibv_send_wr *end)
{
	for (; wr != end; wr = wr->next)
		if (wr->opcode == IBV_WR_BIND_MW && rkey_after(wr) != wr->bind_mw.rkey)
			wr->bind_mw.mw->rkey = rkey_after(wr);
}

/* No provider has EMSGSIZE for a request that is too long. */
static int refusal(int err)
{
	return explained(err) == -EMSGSIZE ? -EINVAL : err;
}

static int translate_bind(struct rnic_send_wr *to, const struct ibv_send_wr *from)
{
	const struct ibv_mw_bind_info *info = &from->bind_mw.bind_info;

	if (!from->bind_mw.mw)
		return -EINVAL;
	to->opcode = RNIC_WR_BIND_MW;
	to->num_sge = 0;
	to->flags &= ~RNIC_SEND_INLINE;
	to->bind = (struct rnic_bind){
		.mw_stag = rkey_after(from),
		.mr_stag = info->mr ? info->mr->lkey : 0,
		.addr = info->addr,
		.length = info->length,
		.access = info->mw_access_flags & ~IBV_ACCESS_LOCAL_WRITE,
	};
	return 0;
}

/* IBV_SEND_INLINE means nothing to a request that sends no data, and hardware ignores it there. */
static int translate_opcode(struct rnic_send_wr *to, const struct ibv_send_wr *from)
{
	static const struct rnic_send_wr blank;

	*to = blank;
	to->wr_id = from->wr_id;
	to->sg_list = (const struct rnic_sge *)from->sg_list;
	to->num_sge = from->num_sge;
	to->flags = from->send_flags & SEND_FLAGS;
	switch (from->opcode) {
	case IBV_WR_SEND:
		to->opcode = RNIC_WR_SEND;
		return 0;
	case IBV_WR_SEND_WITH_IMM:
		to->opcode = RNIC_WR_SEND_WITH_IMM;
		to->imm_data = immediate_of(from);
		return 0;
	case IBV_WR_SEND_WITH_INV:
		to->opcode = RNIC_WR_SEND_WITH_INV;
		to->invalidate_stag = from->invalidate_rkey;
		return 0;
	case IBV_WR_RDMA_WRITE:
		aim_rdma(to, RNIC_WR_RDMA_WRITE, from);
		return 0;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		aim_rdma(to, RNIC_WR_RDMA_WRITE_WITH_IMM, from);
		to->imm_data = immediate_of(from);
		return 0;
	case IBV_WR_RDMA_READ:
		aim_rdma(to, RNIC_WR_RDMA_READ, from);
		to->flags &= ~RNIC_SEND_INLINE;
		return 0;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		aim_atomic(to, RNIC_WR_ATOMIC_FETCH_ADD, from);
		to->atomic.add_or_swap = from->wr.atomic.compare_add;
		return 0;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		aim_atomic(to, RNIC_WR_ATOMIC_CMP_SWAP, from);
		to->atomic.compare = from->wr.atomic.compare_add;
		to->atomic.add_or_swap = from->wr.atomic.swap;
		return 0;
	case IBV_WR_LOCAL_INV:
		to->opcode = RNIC_WR_LOCAL_INV;
		to->invalidate_stag = from->invalidate_rkey;
		to->num_sge = 0;
		to->flags &= ~RNIC_SEND_INLINE;
		return 0;
	case IBV_WR_BIND_MW:
		return translate_bind(to, from);
	default:
		return -EOPNOTSUPP;
	}
}

static int translate_send(const struct qp *qp, struct rnic_send_wr *to,
			  const struct ibv_send_wr *from)
{
	int err = translate_opcode(to, from);

	/* Any other request of a UD QP has no address handle, and completes in error. */
	if (qp->ibv.qp_type == IBV_QPT_UD && !err &&
	    (from->opcode == IBV_WR_SEND || from->opcode == IBV_WR_SEND_WITH_IMM))
		to->ud = (struct rnic_ud){
			.ah = from->wr.ud.ah ? to_ah(from->wr.ud.ah)->rnic : NULL,
			.qp_num = from->wr.ud.remote_qpn,
			.qkey = from->wr.ud.remote_qkey,
		};
	return err;
}

/* Posts up to RUN requests, and leaves *@wr at the first that was not posted. */
static int post_send_run(struct qp *qp, struct ibv_send_wr **wr)
{
	struct rnic_send_wr run[RUN];
	const struct rnic_send_wr *bad = run;
	struct ibv_send_wr *next = *wr;
	int count = 0, refused = 0, err;
	bool binds = false;

	for (; next && count < RUN; next = next->next, count++) {
		refused = translate_send(qp, &run[count], next);
		if (refused)
			break;
		if (count)
			run[count - 1].next = &run[count];
		binds |= next->opcode == IBV_WR_BIND_MW;
	}
	err = count ? rnic_post_send(qp->rnic, run, &bad) : 0;
	if (err)
		for (next = *wr; bad > run && next; bad--)
			next = next->next;
	if (binds)
		show_rkeys(*wr, next);
	*wr = next;
	return err ? refusal(err) : refused;
}

static int post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct qp *qp = to_qp(ibv);
	int err = 0;

	while (wr && !err)
		err = post_send_run(qp, &wr);
	if (err && bad_wr)
		*bad_wr = wr;
	return errno_or_zero(err);
}

int post_all_or_none(struct qp *qp, const struct ibv_send_wr *wr, struct rnic_send_wr *room)
{
	const struct ibv_send_wr *first = wr;
	bool binds = false;
	int err;

	for (struct rnic_send_wr *to = room; wr; wr = wr->next, to++) {
		err = translate_send(qp, to, wr);
		if (err)
			return err;
		to->next = wr->next ? to + 1 : NULL;
		binds |= wr->opcode == IBV_WR_BIND_MW;
	}
	err = rnic_post_send_all(qp->rnic, room);
	if (binds && !err)
		show_rkeys(first, NULL);
	return refusal(err);
}

/* Works like post_send_run(), for the receives of @qp or else of @srq. */
static int post_recv_run(struct rnic_qp *qp, struct rnic_srq *srq, struct ibv_recv_wr **wr)
{
	struct rnic_recv_wr run[RUN];
	const struct rnic_recv_wr *bad = run;
	struct ibv_recv_wr *next = *wr;
	int count = 0, err;

	for (; next && count < RUN; next = next->next, count++)
		run[count] = (struct rnic_recv_wr){
			.wr_id = next->wr_id,
			.next = next->next && count + 1 < RUN ? &run[count + 1] : NULL,
			.sg_list = (const struct rnic_sge *)next->sg_list,
			.num_sge = next->num_sge,
		};
	err = qp ? rnic_post_recv(qp, run, &bad) : rnic_post_srq_recv(srq, run, &bad);
	if (!err) {
		*wr = next;
		return 0;
	}
	for (; bad > run && *wr != next; bad--)
		*wr = (*wr)->next;
	return refusal(err);
}

static int post_receives(struct rnic_qp *qp, struct rnic_srq *srq, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr)
{
	int err = 0;

	while (wr && !err)
		err = post_recv_run(qp, srq, &wr);
	if (err && bad_wr)
		*bad_wr = wr;
	return errno_or_zero(err);
}

static int forgive_receive_in_reset(void)
{
	BEGIN_CALL(-EDEADLK);
	int err;

	nic_lock();
	err = leniency_check(LENIENT_RECEIVE_IN_RESET, "ibv_post_recv");
	nic_unlock();
	return err;
}

/*
 * InfiniBand refuses receives in RESET, but RC programs may rely on the drivers that let them pass.
 * An iWARP QP can seem to be in RESET while it is connected, so its way must cost no system call.
 */
static int check_receive_in_reset(const struct ibv_qp *qp)
{
	if (qp->qp_type != IBV_QPT_RC)
		return -EINVAL;
	return has_infiniband_rules() ? forgive_receive_in_reset() : 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int err = to_qp(qp)->is_reset ? check_receive_in_reset(qp) : 0;

	if (err && bad_wr)
		*bad_wr = wr;
	return err ? errno_or_zero(err) : post_receives(to_qp(qp)->rnic, NULL, wr, bad_wr);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_receives(NULL, to_srq(srq)->rnic, wr, bad_wr);
}

void post_install(struct verbs_context *verbs)
{
	verbs->context.ops.post_send = post_send;
	verbs->context.ops.post_recv = post_recv;
	verbs->context.ops.post_srq_recv = post_srq_recv;
}
