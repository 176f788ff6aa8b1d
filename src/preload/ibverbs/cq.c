/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues and their channels. */
#include <stdlib.h>

#include "preload/ibverbs/objects.h"
#include "preload/quirks.h"
#include "preload/wait.h"

#define POLL_BATCH 64
/*
 * Ethernet has no service level, so ConnectX cards give a datagram's kind in its place. UCX 1.13
 * counts on that of every RoCE device, and otherwise drops all that comes over IPv4.
 */
#define SL_ROCE_V2_IPV6 0x9
#define SL_ROCE_V2_IPV4 0xa

struct comp_channel {
	struct ibv_comp_channel ibv;
	struct rnic_channel *rnic;
	struct object object;
};

#define to_comp_channel(pointer) container_of(pointer, struct comp_channel, ibv)

static int destroy_comp_channel(struct object *object)
{
	struct comp_channel *channel = container_of(object, struct comp_channel, object);
	int err = rnic_destroy_channel(channel->rnic);

	if (err)
		return err;
	object_remove(object);
	free(channel);
	return 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	BEGIN_CALL(NULL);
	struct comp_channel *channel = calloc(1, sizeof(*channel));
	int err = channel ? nic_open() : -ENOMEM;

	if (!err)
		err = nic_create_channel(&channel->rnic);
	if (err) {
		free(channel);
		return null_because(err);
	}
	channel->ibv.context = context;
	channel->ibv.fd = rnic_channel_fd(channel->rnic);
	object_add(&channel->object, OBJECT_OTHER, context, NULL, destroy_comp_channel);
	return &channel->ibv;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	BEGIN_CALL(EDEADLK);
	return object_destroy(&to_comp_channel(channel)->object);
}

static int ack_cq(struct object *object, uint32_t count)
{
	return rnic_ack_cq_events(container_of(object, struct cq, object)->rnic, count);
}

static void count_channel_user(struct ibv_comp_channel *channel, int change)
{
	if (!channel)
		return;
	nic_lock();
	channel->refcnt += change;
	nic_unlock();
}

static int destroy_cq(struct object *object)
{
	struct cq *cq = container_of(object, struct cq, object);
	int err = rnic_destroy_cq(cq->rnic);

	if (err)
		return err;
	count_channel_user(cq->ibv.channel, -1);
	object_remove(object);
	free(cq);
	return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	BEGIN_CALL(NULL);
	struct rnic_cq_attr attr = { .depth = cqe,
				     .channel = channel ? to_comp_channel(channel)->rnic : NULL };
	int err = cqe < 1 || comp_vector < 0 || comp_vector >= context->num_comp_vectors
			  ? -EINVAL
			  : context_async_channel(context, &attr.async_channel);
	struct cq *cq;

	if (!err && channel)
		err = nic_adopt(attr.channel);
	if (err)
		return null_because(err);
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;
	cq->object.ack = ack_cq;
	attr.context = cq;
	err = explained(rnic_create_cq(nic.device, &attr, &cq->rnic));
	if (err) {
		free(cq);
		return null_because(err);
	}
	cq->ibv.context = context;
	cq->ibv.channel = channel;
	cq->ibv.cq_context = cq_context;
	cq->ibv.cqe = cqe;
	span_mutex_init(&cq->ibv.mutex);
	count_channel_user(channel, 1);
	if (!object_add(&cq->object, OBJECT_CQ, context, &cq->ibv.handle, destroy_cq))
		return NULL;
	return &cq->ibv;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	BEGIN_CALL(EDEADLK);
	return destroy_by_handle(to_cq(cq));
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	BEGIN_CALL(EDEADLK);
	int err = cqe < 1 ? -EINVAL : check_handle(to_cq(cq));

	if (!err)
		err = explained(rnic_resize_cq(to_cq(cq)->rnic, cqe));
	if (!err)
		cq->cqe = cqe;
	return errno_or_zero(err);
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct rnic_event event;
	int err = await_event(to_comp_channel(channel)->rnic, &event);

	if (err)
		return minus_one_or_zero(err);
	*cq = &((struct cq *)event.context)->ibv;
	*cq_context = (*cq)->cq_context;
	return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
	rnic_ack_cq_events(to_cq(cq)->rnic, nevents);
}

/* Programs arm queues that have no channel, and hardware lets them. */
static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	int err = check_handle(to_cq(cq));

	if (!err && cq->channel)
		err = rnic_req_notify_cq(to_cq(cq)->rnic, solicited_only);
	return errno_or_zero(err);
}

static enum ibv_wc_status status_of(const struct rnic_wc *wc)
{
	static const enum ibv_wc_status statuses[] = {
		[RNIC_WC_SUCCESS] = IBV_WC_SUCCESS,
		[RNIC_WC_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
		[RNIC_WC_LOC_LEN_ERR] = IBV_WC_LOC_LEN_ERR,
		[RNIC_WC_LOC_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
		[RNIC_WC_LOC_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
		[RNIC_WC_MW_BIND_ERR] = IBV_WC_MW_BIND_ERR,
		[RNIC_WC_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
		[RNIC_WC_REM_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
		[RNIC_WC_REM_INV_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
		[RNIC_WC_REM_OP_ERR] = IBV_WC_REM_OP_ERR,
		[RNIC_WC_REM_NO_RECV_ERR] = IBV_WC_RNR_RETRY_EXC_ERR,
		[RNIC_WC_RETRY_EXC_ERR] = IBV_WC_RETRY_EXC_ERR,
	};

	return wc->status < ARRAY_SIZE(statuses) ? statuses[wc->status] : IBV_WC_GENERAL_ERR;
}

static enum ibv_wc_opcode opcode_of(const struct rnic_wc *wc)
{
	static const enum ibv_wc_opcode sent[] = {
		[RNIC_WC_SEND] = IBV_WC_SEND,		[RNIC_WC_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
		[RNIC_WC_RDMA_READ] = IBV_WC_RDMA_READ, [RNIC_WC_IMMEDIATE] = IBV_WC_RDMA_WRITE,
		[RNIC_WC_FETCH_ADD] = IBV_WC_FETCH_ADD, [RNIC_WC_CMP_SWAP] = IBV_WC_COMP_SWAP,
		[RNIC_WC_BIND_MW] = IBV_WC_BIND_MW,	[RNIC_WC_LOCAL_INV] = IBV_WC_LOCAL_INV,
	};

	if (wc->opcode < ARRAY_SIZE(sent))
		return sent[wc->opcode];
	return wc->opcode == RNIC_WC_RECV ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM;
}

static void translate_wc(const struct rnic_wc *from, struct ibv_wc *to)
{
	*to = (struct ibv_wc){
		.wr_id = from->wr_id,
		.status = status_of(from),
		.opcode = opcode_of(from),
		.byte_len = from->byte_len,
		.qp_num = from->qp_num,
		.src_qp = from->src_qp,
	};
	if (from->flags & RNIC_WC_WITH_GRH) {
		to->wc_flags = IBV_WC_GRH;
		to->sl = from->flags & RNIC_WC_IPV6 ? SL_ROCE_V2_IPV6 : SL_ROCE_V2_IPV4;
	}
	if (from->flags & RNIC_WC_WITH_IMM) {
		to->wc_flags |= IBV_WC_WITH_IMM;
		to->imm_data = htobe32(from->imm_data >> 32);
	} else if (from->flags & RNIC_WC_WITH_INV) {
		to->wc_flags |= IBV_WC_WITH_INV;
		to->invalidated_rkey = from->invalidated_stag;
	}
}

/* Returns fewer than @wanted only if the queue is empty: programs rely on that after arming. */
static int poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc)
{
	struct rnic_wc taken[POLL_BATCH];
	int count = 0;

	while (count < wanted) {
		int asked = min(wanted - count, POLL_BATCH);
		int got = rnic_poll_cq(to_cq(cq)->rnic, asked, taken);

		if (got < 0)
			return count ? count : got;
		for (int i = 0; i < got; i++)
			translate_wc(&taken[i], &wc[count++]);
		if (got < asked)
			break;
	}
	return count;
}

/* The queue seems empty after each receive, unless the program may be about to sleep on it. */
static int poll_singly(struct ibv_cq *ibv, int wanted, struct ibv_wc *wc)
{
	struct cq *cq = to_cq(ibv);
	int count = cq->gave_receive && !cq->must_drain ? 0 : poll_cq(ibv, wanted, wc);

	cq->gave_receive = count > 0 && wc[count - 1].opcode & IBV_WC_RECV;
	cq->must_drain &= count > 0;
	return count;
}

static int notify_after_draining(struct ibv_cq *cq, int solicited_only)
{
	to_cq(cq)->must_drain = true;
	return req_notify_cq(cq, solicited_only);
}

void cq_install(struct verbs_context *verbs)
{
	bool singly = program_has_quirk(QUIRK_HANGUP_COMES_LATE);

	verbs->context.ops.poll_cq = singly ? poll_singly : poll_cq;
	verbs->context.ops.req_notify_cq = singly ? notify_after_draining : req_notify_cq;
}
