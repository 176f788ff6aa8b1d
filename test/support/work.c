/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/work.h"

int try_post_with(struct end *end, const struct work *work)
{
	struct rnic_sge sge = { BASE + work->at, work->length,
				work->stag ? work->stag : end->stag };
	struct rnic_send_wr wr = {
		.wr_id = work->id,
		.sg_list = &sge,
		.num_sge = work->length > 0,
		.opcode = work->opcode,
		.flags = work->flags | (work->quiet ? 0 : RNIC_SEND_SIGNALED),
		.remote_stag = work->remote_stag ? work->remote_stag : end->peer_stag,
		.remote_addr = BASE + work->remote_at,
		.imm_data = work->imm,
		.invalidate_stag = work->invalidate,
	};

	if (work->flags & RNIC_SEND_INLINE)
		sge = (struct rnic_sge){ (uintptr_t)(end->memory + work->at), work->length, 0 };
	if (work->opcode == RNIC_WR_BIND_MW)
		wr.bind = work->bind;
	else
		wr.atomic = work->atomic;
	return rnic_post_send(end->qp, &wr, NULL);
}

enum rnic_wc_opcode completion_opcode(enum rnic_wr_opcode opcode)
{
	static const enum rnic_wc_opcode table[] = {
		[RNIC_WR_SEND] = RNIC_WC_SEND,
		[RNIC_WR_SEND_WITH_INV] = RNIC_WC_SEND,
		[RNIC_WR_SEND_WITH_IMM] = RNIC_WC_SEND,
		[RNIC_WR_RDMA_WRITE] = RNIC_WC_RDMA_WRITE,
		[RNIC_WR_RDMA_WRITE_WITH_IMM] = RNIC_WC_RDMA_WRITE,
		[RNIC_WR_RDMA_READ] = RNIC_WC_RDMA_READ,
		[RNIC_WR_RDMA_READ_WITH_INV] = RNIC_WC_RDMA_READ,
		[RNIC_WR_IMMEDIATE] = RNIC_WC_IMMEDIATE,
		[RNIC_WR_ATOMIC_FETCH_ADD] = RNIC_WC_FETCH_ADD,
		[RNIC_WR_ATOMIC_CMP_SWAP] = RNIC_WC_CMP_SWAP,
		[RNIC_WR_BIND_MW] = RNIC_WC_BIND_MW,
		[RNIC_WR_LOCAL_INV] = RNIC_WC_LOCAL_INV,
	};

	return table[opcode];
}

struct rnic_wc perform_with(struct end *end, enum rnic_wc_status status, const struct work *work)
{
	struct rnic_wc wc;

	ok(try_post_with(end, work));
	wc = expect_wc(end->send_cq, work->id, status);
	expect_eq(wc.opcode, completion_opcode(work->opcode));
	expect_eq(wc.qp_num, rnic_qp_num(end->qp));
	return wc;
}

int try_post_recv(struct end *end, uint64_t id, uint64_t at, uint32_t length)
{
	struct rnic_sge sge = { BASE + at, length, end->stag };
	struct rnic_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	return end->srq ? rnic_post_srq_recv(end->srq, &wr, NULL)
			: rnic_post_recv(end->qp, &wr, NULL);
}

uint32_t bind_window(struct end *end, struct rnic_mw *mw, uint64_t at, uint64_t length,
		     uint32_t access)
{
	uint32_t stag = rnic_next_stag(rnic_mw_stag(mw));

	perform(end, RNIC_WR_BIND_MW, .bind = { stag, end->stag, BASE + at, length, access });
	expect_eq(rnic_mw_stag(mw), stag);
	return stag;
}

struct rnic_wc next_wc(struct rnic_cq *cq)
{
	struct rnic_wc wc;

	expect_eq(rnic_wait_cq(cq, 1, &wc, PATIENCE_MS), 1);
	return wc;
}

struct rnic_wc expect_wc(struct rnic_cq *cq, uint64_t id, enum rnic_wc_status status)
{
	struct rnic_wc wc = next_wc(cq);

	if (wc.wr_id != id || wc.status != status)
		fail_test("request %llu completed as \"%s\"; wanted %llu as \"%s\"",
			  (unsigned long long)wc.wr_id, rnic_wc_status_str(wc.status),
			  (unsigned long long)id, rnic_wc_status_str(status));
	return wc;
}

struct rnic_wc expect_recv(struct end *end, uint64_t id, uint32_t length)
{
	struct rnic_wc wc = expect_wc(end->recv_cq, id, RNIC_WC_SUCCESS);

	expect(wc.opcode & RNIC_WC_RECV);
	expect_eq(wc.byte_len, length);
	expect_eq(wc.qp_num, rnic_qp_num(end->qp));
	return wc;
}

void expect_no_wc(struct rnic_cq *cq)
{
	struct rnic_wc wc;

	expect_eq(rnic_poll_cq(cq, 1, &wc), 0);
}

struct rnic_cq_attr cq_attr(struct rnic_cq *cq)
{
	struct rnic_cq_attr attr;

	ok(rnic_query_cq(cq, &attr));
	return attr;
}

uint64_t *word(struct end *end, size_t at)
{
	return (uint64_t *)(void *)(end->memory + at);
}

void exchange_sends(struct end *end)
{
	post_recv(end, 1, 0, 8);
	perform(end, RNIC_WR_SEND, .at = 8, .length = 8);
	expect_recv(end, 1, 8);
}
