/* SPDX-License-Identifier: BSD-2-Clause */
/* The ibv_wr_*() interface: it builds a list of requests, which ibv_wr_complete() posts. */
#include <stdlib.h>
#include <string.h>

#include "preload/ibverbs/objects.h"

#define UD_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPS                                                                     \
	(UD_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
	 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW)
#define RC_OPS                                                                   \
	(UC_OPS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_SEND_WITH_INV)

/* Each array has a slot for every place in the send queue. */
struct batch {
	struct ibv_qp_cap cap;
	uint32_t count;
	int error;
	struct ibv_send_wr *requests;
	struct rnic_send_wr *translated;
	struct ibv_sge *sges;
	char *inline_data;
	struct ibv_send_wr discarded; /* takes the requests that do not fit */
};

static struct batch *batch_of(struct ibv_qp_ex *qp)
{
	return container_of(qp, struct qp, ex)->batch;
}

static void start(struct ibv_qp_ex *qp)
{
	int err = span_mutex_lock(&qp->qp_base.mutex);

	batch_of(qp)->count = 0;
	batch_of(qp)->error = err;
}

static void finish(struct ibv_qp_ex *qp)
{
	pthread_mutex_unlock(&qp->qp_base.mutex);
}

static int complete(struct ibv_qp_ex *qp)
{
	struct batch *batch = batch_of(qp);
	int err = batch->error;

	if (!err && batch->count)
		err = -post_all_or_none(to_qp(&qp->qp_base), batch->requests, batch->translated);
	finish(qp);
	return err;
}

static struct ibv_send_wr *add(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode)
{
	struct batch *batch = batch_of(qp);
	struct ibv_send_wr *wr = &batch->requests[batch->count];

	if (batch->count == batch->cap.max_send_wr) {
		batch->error = ENOMEM;
		return &batch->discarded;
	}
	wr->wr_id = qp->wr_id;
	wr->next = NULL;
	wr->sg_list = &batch->sges[(size_t)batch->count * batch->cap.max_send_sge];
	wr->num_sge = 0;
	wr->opcode = opcode;
	wr->wr.ud.ah = NULL;
	wr->send_flags = qp->wr_flags & ~IBV_SEND_INLINE;
	if (batch->count++)
		wr[-1].next = wr;
	return wr;
}

static struct ibv_send_wr *add_rdma(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
				    uint64_t remote_addr)
{
	struct ibv_send_wr *wr = add(qp, opcode);

	wr->wr.rdma.rkey = rkey;
	wr->wr.rdma.remote_addr = remote_addr;
	return wr;
}

static struct ibv_send_wr *add_atomic(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode,
				      uint32_t rkey, uint64_t remote_addr, uint64_t compare_add)
{
	struct ibv_send_wr *wr = add(qp, opcode);

	wr->wr.atomic.rkey = rkey;
	wr->wr.atomic.remote_addr = remote_addr;
	wr->wr.atomic.compare_add = compare_add;
	return wr;
}

static void add_send(struct ibv_qp_ex *qp)
{
	add(qp, IBV_WR_SEND);
}

static void add_send_imm(struct ibv_qp_ex *qp, __be32 imm_data)
{
	add(qp, IBV_WR_SEND_WITH_IMM)->imm_data = imm_data;
}

static void add_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	add(qp, IBV_WR_SEND_WITH_INV)->invalidate_rkey = rkey;
}

static void add_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	add(qp, IBV_WR_LOCAL_INV)->invalidate_rkey = rkey;
}

static void add_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr)
{
	add_rdma(qp, IBV_WR_RDMA_READ, rkey, remote_addr);
}

static void add_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr)
{
	add_rdma(qp, IBV_WR_RDMA_WRITE, rkey, remote_addr);
}

static void add_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			  __be32 imm_data)
{
	add_rdma(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, remote_addr)->imm_data = imm_data;
}

static void add_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint64_t value)
{
	add_atomic(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, remote_addr, value);
}

static void add_cmp_swap(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			 uint64_t compare, uint64_t swap)
{
	add_atomic(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, remote_addr, compare)->wr.atomic.swap =
		swap;
}

static void add_bind(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		     const struct ibv_mw_bind_info *info)
{
	struct ibv_send_wr *wr = add(qp, IBV_WR_BIND_MW);

	wr->bind_mw.mw = mw;
	wr->bind_mw.rkey = rkey;
	wr->bind_mw.bind_info = *info;
}

/* Returns the request that a setter is for, or NULL if the batch has failed. */
static struct ibv_send_wr *latest(struct batch *batch, bool data_fits)
{
	if (!batch->error && (!batch->count || !data_fits))
		batch->error = EINVAL;
	return batch->error ? NULL : &batch->requests[batch->count - 1];
}

static void set_sge_list(struct ibv_qp_ex *qp, size_t num_sge, const struct ibv_sge *sg_list)
{
	struct batch *batch = batch_of(qp);
	struct ibv_send_wr *wr = latest(batch, num_sge <= batch->cap.max_send_sge);

	if (!wr)
		return;
	for (size_t i = 0; i < num_sge; i++)
		wr->sg_list[i] = sg_list[i];
	wr->num_sge = num_sge;
}

static void set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	set_sge_list(qp, 1, &(struct ibv_sge){ addr, length, lkey });
}

/* The program may reuse its buffers as soon as this returns. */
static void set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				 const struct ibv_data_buf *buffers)
{
	struct batch *batch = batch_of(qp);
	size_t room = batch->cap.max_inline_data, length = 0;
	struct ibv_send_wr *wr = latest(batch, true);
	char *copy;

	if (!wr)
		return;
	copy = batch->inline_data + (batch->count - 1) * room;
	for (size_t i = 0; i < count; length += buffers[i++].length) {
		if (!latest(batch, buffers[i].length <= room - length))
			return;
		if (buffers[i].length)
			memcpy(copy + length, buffers[i].addr, buffers[i].length);
	}
	set_sge(qp, 0, (uintptr_t)copy, length);
	wr->send_flags |= IBV_SEND_INLINE;
}

static void set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	set_inline_data_list(qp, 1, &(struct ibv_data_buf){ addr, length });
}

static void set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct ibv_send_wr *wr = latest(batch_of(qp), qp->qp_base.qp_type == IBV_QPT_UD);

	if (!wr)
		return;
	wr->wr.ud.ah = ah;
	wr->wr.ud.remote_qpn = qpn;
	wr->wr.ud.remote_qkey = qkey;
}

static void refuse_tso(struct ibv_qp_ex *qp, void *hdr, uint16_t hdr_sz, uint16_t mss)
{
	batch_of(qp)->error = EOPNOTSUPP;
}

static void refuse_xrc(struct ibv_qp_ex *qp, uint32_t srqn)
{
	batch_of(qp)->error = EOPNOTSUPP;
}

static void install(struct ibv_qp_ex *qp)
{
	qp->wr_start = start;
	qp->wr_complete = complete;
	qp->wr_abort = finish;
	qp->wr_send = add_send;
	qp->wr_send_imm = add_send_imm;
	qp->wr_send_inv = add_send_inv;
	qp->wr_local_inv = add_local_inv;
	qp->wr_rdma_read = add_read;
	qp->wr_rdma_write = add_write;
	qp->wr_rdma_write_imm = add_write_imm;
	qp->wr_atomic_fetch_add = add_fetch_add;
	qp->wr_atomic_cmp_swp = add_cmp_swap;
	qp->wr_bind_mw = add_bind;
	qp->wr_set_sge = set_sge;
	qp->wr_set_sge_list = set_sge_list;
	qp->wr_set_inline_data = set_inline_data;
	qp->wr_set_inline_data_list = set_inline_data_list;
	qp->wr_send_tso = refuse_tso;
	qp->wr_set_ud_addr = set_ud_addr;
	qp->wr_set_xrc_srqn = refuse_xrc;
}

static uint64_t ops_of(enum ibv_qp_type type)
{
	if (type == IBV_QPT_RC)
		return RC_OPS;
	return type == IBV_QPT_UC ? UC_OPS : UD_OPS;
}

int batch_create(struct qp *qp, uint64_t send_ops)
{
	const struct ibv_qp_cap *cap = &qp->attr.cap;
	struct batch *batch;

	if (send_ops & ~ops_of(qp->ibv.qp_type))
		return -EOPNOTSUPP;
	batch = calloc(1, sizeof(*batch));
	if (!batch)
		return -ENOMEM;
	batch->cap = *cap;
	batch->requests = calloc(cap->max_send_wr, sizeof(*batch->requests));
	batch->translated = calloc(cap->max_send_wr, sizeof(*batch->translated));
	batch->sges = calloc(cap->max_send_wr, cap->max_send_sge * sizeof(*batch->sges));
	batch->inline_data = calloc(cap->max_send_wr, max(cap->max_inline_data, 1U));
	if (!batch->requests || !batch->translated || !batch->sges || !batch->inline_data) {
		batch_destroy(batch);
		return -ENOMEM;
	}
	qp->batch = batch;
	span_mutex_init(&qp->ibv.mutex);
	install(&qp->ex);
	return 0;
}

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	free(batch->requests);
	free(batch->translated);
	free(batch->sges);
	free(batch->inline_data);
	free(batch);
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return to_qp(qp)->batch ? &to_qp(qp)->ex : null_because(-EOPNOTSUPP);
}
