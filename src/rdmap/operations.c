/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts posted operations, in the order of posting (RFC 5040 5.5 rule 13). */
#include "rdmap/internal.h"
#include "util/bytes.h"

/* clang-format off */
const struct rdmap_op_info rdmap_ops[RDMAP_OP_OPCODES] = {
	/*                                kind, completion, takes_data, has_immediate, rfc7306 */
	[RNIC_WR_SEND]                = { RDMAP_OP_ONE_WAY, RNIC_WC_SEND,       true,  false, false },
	[RNIC_WR_SEND_WITH_INV]       = { RDMAP_OP_ONE_WAY, RNIC_WC_SEND,       true,  false, false },
	[RNIC_WR_SEND_WITH_IMM]       = { RDMAP_OP_ONE_WAY, RNIC_WC_SEND,       true,  true,  true },
	[RNIC_WR_RDMA_WRITE]          = { RDMAP_OP_ONE_WAY, RNIC_WC_RDMA_WRITE, true,  false, false },
	[RNIC_WR_RDMA_WRITE_WITH_IMM] = { RDMAP_OP_ONE_WAY, RNIC_WC_RDMA_WRITE, true,  true,  true },
	[RNIC_WR_IMMEDIATE]           = { RDMAP_OP_ONE_WAY, RNIC_WC_IMMEDIATE,  false, true,  true },
	[RNIC_WR_RDMA_READ]           = { RDMAP_OP_REQUEST, RNIC_WC_RDMA_READ,  true,  false, false },
	[RNIC_WR_RDMA_READ_WITH_INV]  = { RDMAP_OP_REQUEST, RNIC_WC_RDMA_READ,  true,  false, false },
	[RNIC_WR_ATOMIC_FETCH_ADD]    = { RDMAP_OP_REQUEST, RNIC_WC_FETCH_ADD,  true,  false, true },
	[RNIC_WR_ATOMIC_CMP_SWAP]     = { RDMAP_OP_REQUEST, RNIC_WC_CMP_SWAP,   true,  false, true },
	[RNIC_WR_BIND_MW]             = { RDMAP_OP_LOCAL,   RNIC_WC_BIND_MW,    false, false, false },
	[RNIC_WR_LOCAL_INV]           = { RDMAP_OP_LOCAL,   RNIC_WC_LOCAL_INV,  false, false, false },
};
/* clang-format on */

struct problem {
	enum rnic_wc_status status;
	const char *detail; /* NULL if there is none */
};

static uint32_t rights_needed(const struct rdmap_stream *stream, const struct rdmap_op *op)
{
	if (rdmap_ops[op->opcode].kind != RDMAP_OP_REQUEST)
		return DDP_LOCAL_READ;
	return DDP_LOCAL_WRITE | (rdmap_op_is_atomic(op) ? 0 : stream->config.sink_rights);
}

struct ddp_buffer rdmap_op_buffer(const struct rdmap_stream *stream, struct rdmap_op *op)
{
	return (struct ddp_buffer){
		.length = op->length,
		.bytes = op->flags & RNIC_SEND_INLINE ? (uint8_t *)op->sges : NULL,
		.sges = op->sges,
		.sge_count = op->sge_count,
		.rights = rights_needed(stream, op),
		.scope = &stream->config.scope,
	};
}

/*
 * On InfiniBand a message that has arrived succeeds, though the peer may disconnect on seeing it.
 * So one that is signalled goes only when the Read that acknowledges it can go right behind.
 */
static bool needs_request(const struct rdmap_stream *stream, const struct rdmap_op *op)
{
	return rdmap_ops[op->opcode].kind != RDMAP_OP_ONE_WAY ||
	       (stream->as_infiniband && op->flags & RNIC_SEND_SIGNALED);
}

bool rdmap_op_ready(const struct rdmap_stream *stream)
{
	const struct rdmap_send_queue *sq = &stream->sq;
	const struct rdmap_op *op = rdmap_op_at(stream, sq->framed);

	if (sq->framed >= min(sq->ring.tail, sq->limit) || stream->state == RDMAP_ENDED)
		return false;
	/*
	 * A QP that is its own peer fences every request. If it refused one, its stream would end
	 * before it had read the Responses to the earlier ones.
	 */
	if (stream->ops_awaiting_response && (op->flags & RNIC_SEND_FENCE || stream->looped))
		return false;
	if (op->cannot_start && sq->ring.head != sq->framed)
		return false;
	if (rdmap_ops[op->opcode].kind == RDMAP_OP_LOCAL)
		return true;
	/* With an ORD of 0 a request could wait for ever, so it starts, and fails. */
	return rdmap_may_send(stream) &&
	       (!needs_request(stream, op) || rdmap_may_request(stream) || !stream->mode.ord);
}

static enum rdmap_opcode send_opcode(const struct rdmap_op *op)
{
	bool solicited = op->flags & RNIC_SEND_SOLICITED;

	if (op->opcode == RNIC_WR_SEND_WITH_INV)
		return solicited ? RDMAP_SEND_SE_INVALIDATE : RDMAP_SEND_INVALIDATE;
	return solicited ? RDMAP_SEND_SE : RDMAP_SEND;
}

static void begin_send(struct rdmap_stream *stream, struct rdmap_op *op)
{
	struct ddp_message *message = rdmap_begin(stream, RDMAP_FROM_SEND_QUEUE, send_opcode(op));

	message->source = rdmap_op_buffer(stream, op);
	if (op->opcode == RNIC_WR_SEND_WITH_INV)
		message->header.ulp_word = op->invalidate_stag;
}

static void begin_write(struct rdmap_stream *stream, struct rdmap_op *op)
{
	struct ddp_message *message = rdmap_begin(stream, RDMAP_FROM_SEND_QUEUE, RDMAP_WRITE);

	message->source = rdmap_op_buffer(stream, op);
	message->header.stag = op->remote_stag;
	message->header.to = op->remote_to;
}

static void begin_immediate(struct rdmap_stream *stream, uint64_t value, bool solicited)
{
	store_be64(rdmap_begin_header(stream, RDMAP_FROM_SEND_QUEUE,
				      solicited ? RDMAP_IMMEDIATE_SE : RDMAP_IMMEDIATE),
		   value);
}

static void begin_message(struct rdmap_stream *stream, struct rdmap_op *op)
{
	bool second = stream->sq.first_half;

	if (rdmap_ops[op->opcode].kind == RDMAP_OP_REQUEST)
		rdmap_request_op(stream, op);
	else if (op->opcode == RNIC_WR_IMMEDIATE ||
		 (op->opcode == RNIC_WR_RDMA_WRITE_WITH_IMM && second)) /* RFC 7306 6 */
		begin_immediate(stream, op->immediate, op->flags & RNIC_SEND_SOLICITED);
	else if (op->opcode == RNIC_WR_SEND_WITH_IMM && !second)
		begin_immediate(stream, op->immediate >> 32 << 32 | RNIC_IMM_JOIN, false);
	else if (rdmap_ops[op->opcode].completion == RNIC_WC_RDMA_WRITE)
		begin_write(stream, op);
	else
		begin_send(stream, op);

	if (!stream->tx.message.header.tagged) {
		op->msn_count++;
		op->msn = stream->tx.message.header.msn;
	}
}

static void op_framed(struct rdmap_stream *stream, const struct rdmap_op *op)
{
	stream->sq.framed++;
	if (op->flags & RNIC_SEND_SIGNALED && stream->tx.unacked)
		stream->tx.ack_wanted = true;
}

void rdmap_op_message_framed(struct rdmap_stream *stream)
{
	const struct rdmap_op *op = rdmap_op_at(stream, stream->sq.framed);
	const struct rdmap_op_info *info = &rdmap_ops[op->opcode];

	/* The header counts, so that an empty message is not forgotten. */
	if (info->kind == RDMAP_OP_ONE_WAY)
		stream->tx.unacked += DDP_TAGGED_HEADER_SIZE + (uint64_t)stream->tx.message.sent;
	stream->sq.first_half = info->takes_data && info->has_immediate && !stream->sq.first_half;
	if (!stream->sq.first_half)
		op_framed(stream, op);
}

static struct problem start_local(struct rdmap_stream *stream, const struct rdmap_op *op)
{
	const struct ddp_scope *scope = &stream->config.scope;
	bool binds = op->opcode == RNIC_WR_BIND_MW;
	const char *detail = binds ? ddp_bind_window(scope, &op->binding)
				   : ddp_invalidate_own(scope, op->invalidate_stag);

	if (detail)
		return (struct problem){ binds ? RNIC_WC_MW_BIND_ERR : RNIC_WC_LOC_PROT_ERR,
					 detail };
	op_framed(stream, op);
	rdmap_complete_ops(stream);
	return (struct problem){ 0 };
}

static struct problem start_remote(struct rdmap_stream *stream, struct rdmap_op *op)
{
	struct ddp_buffer buffer = rdmap_op_buffer(stream, op);
	bool is_request = rdmap_ops[op->opcode].kind == RDMAP_OP_REQUEST;
	/* InfiniBand looks at a sink only when the Response comes, so the peer's objections win. */
	enum ddp_denial denial =
		is_request && stream->as_infiniband ? DDP_ALLOWED : ddp_buffer_check(&buffer);

	if (denial)
		return (struct problem){ RNIC_WC_LOC_PROT_ERR, ddp_denial_text(denial) };
	if (rdmap_op_is_atomic(op) && op->length != sizeof(uint64_t))
		return (struct problem){ RNIC_WC_LOC_LEN_ERR, "an atomic's result takes 8 bytes" };
	if (is_request && !stream->mode.ord)
		return (struct problem){ RNIC_WC_LOC_QP_OP_ERR,
					 "a Read or atomic was posted, but ORD is 0" };
	begin_message(stream, op);
	return (struct problem){ 0 };
}

void rdmap_op_start(struct rdmap_stream *stream)
{
	struct rdmap_send_queue *sq = &stream->sq;
	struct rdmap_op *op = rdmap_op_at(stream, sq->framed);
	struct problem problem = rdmap_ops[op->opcode].kind == RDMAP_OP_LOCAL
					 ? start_local(stream, op)
					 : start_remote(stream, op);

	if (!problem.detail)
		return;
	/* The operations before it did nothing wrong, so they get to complete first. */
	if (sq->ring.head != sq->framed && !sq->first_half) {
		op->cannot_start = true;
		stream->tx.ack_wanted = true;
		return;
	}
	/* RFC 5040 7.1 rule 1: the Terminate goes in its place. */
	rdmap_set_failed_request(stream, sq->framed, problem.status);
	rdmap_abort(stream, RDMAP_ERR_LOCAL, problem.detail);
}
