/* SPDX-License-Identifier: BSD-2-Clause */
/* The extended completion queue: the same queue, read one field at a time. */
#include "preload/ibverbs/objects.h"

static struct ibv_wc *current(struct ibv_cq_ex *cq)
{
	return &container_of(cq, struct cq, ex)->current;
}

static int next_poll(struct ibv_cq_ex *cq)
{
	int got = ibv_poll_cq(ibv_cq_ex_to_cq(cq), 1, current(cq));

	if (got <= 0)
		return got ? -got : ENOENT;
	cq->wr_id = current(cq)->wr_id;
	cq->status = current(cq)->status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
	pthread_mutex_unlock(&cq->mutex);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return EINVAL;
	err = span_mutex_lock(&cq->mutex);
	if (err)
		return err;
	err = next_poll(cq);
	if (err)
		end_poll(cq);
	return err;
}

#define READER(type, field)                            \
	static type read_##field(struct ibv_cq_ex *cq) \
	{                                              \
		return current(cq)->field;             \
	}

READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, vendor_err)
READER(uint32_t, byte_len)
READER(__be32, imm_data)
READER(uint32_t, qp_num)
READER(uint32_t, src_qp)
READER(unsigned int, wc_flags)
READER(uint32_t, slid)
READER(uint8_t, sl)
READER(uint8_t, dlid_path_bits)

static bool supported(const struct ibv_cq_init_attr_ex *attr)
{
	if ((attr->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS) ||
	    (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS))
		return false;
	return !attr->comp_mask || !(attr->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	BEGIN_CALL(NULL);
	struct ibv_cq_ex *ex;
	struct ibv_cq *cq;

	if (!supported(attr))
		return null_because(-EOPNOTSUPP);
	cq = ibv_create_cq(context, attr->cqe, attr->cq_context, attr->channel, attr->comp_vector);
	if (!cq)
		return NULL;
	ex = &to_cq(cq)->ex;
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_opcode = read_opcode;
	ex->read_vendor_err = read_vendor_err;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_wc_flags = read_wc_flags;
	ex->read_slid = read_slid;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_dlid_path_bits;
	return ex;
}

void cq_ex_install(struct verbs_context *verbs)
{
	verbs->create_cq_ex = create_cq_ex;
}
