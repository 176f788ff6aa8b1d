/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the operation that a received Terminate speaks of, by the DDP header that it returns. */
#include "rdmap/internal.h"

static bool sent_write_segment(const struct rdmap_op *op, const struct rnic_terminate *terminate)
{
	const struct rnic_terminated_segment *segment = &terminate->segment;
	uint64_t offset = segment->to - op->remote_to;

	if (rdmap_ops[op->opcode].completion != RNIC_WC_RDMA_WRITE ||
	    segment->opcode != RDMAP_WRITE || segment->stag != op->remote_stag ||
	    offset >= op->length)
		return false;
	if (!(terminate->bits & RNIC_TERMINATE_M))
		return true;
	/* Writes to one place are told apart by where they end. */
	offset += terminate->segment_length - DDP_TAGGED_HEADER_SIZE;
	return segment->last ? offset == op->length : offset < op->length;
}

static bool sent_segment(const struct rdmap_op *op, const struct rnic_terminate *terminate)
{
	const struct rnic_terminated_segment *segment = &terminate->segment;
	bool is_request = rdmap_ops[op->opcode].kind == RDMAP_OP_REQUEST;

	if (segment->tagged)
		return sent_write_segment(op, terminate);
	return segment->qn == (is_request ? RDMAP_QN_REQUEST : RDMAP_QN_SEND) &&
	       op->msn - segment->msn < op->msn_count;
}

static enum rnic_wc_status status_of(const struct rnic_terminate *terminate)
{
	uint16_t cause = rdmap_cause(terminate);

	if (cause >> 8 == RDMAP_ERR_STAG >> 8 || cause >> 8 == RDMAP_DDP_CAUSE(DDP_ERR_STAG) >> 8)
		return RNIC_WC_REM_ACCESS_ERR;
	if (cause == RDMAP_DDP_CAUSE(DDP_ERR_NO_BUFFER) && terminate->segment.qn == RDMAP_QN_SEND)
		return RNIC_WC_REM_NO_RECV_ERR;
	return RNIC_WC_REM_INV_REQ_ERR;
}

/* The peer works in order, so it has carried out the one-way operations before the failed one. */
static void complete_earlier(struct rdmap_stream *stream, uint64_t failed)
{
	uint64_t position = stream->sq.ring.head;

	while (position < failed &&
	       rdmap_ops[rdmap_op_at(stream, position)->opcode].kind != RDMAP_OP_REQUEST)
		position++;
	stream->sq.answered = position;
	rdmap_complete_ops(stream);
}

void rdmap_find_failed_request(struct rdmap_stream *stream, const struct rnic_terminate *terminate)
{
	const struct rdmap_send_queue *sq = &stream->sq;
	uint64_t begun =
		sq->framed + (stream->tx.origin == RDMAP_FROM_SEND_QUEUE || sq->first_half);

	/* The peer blames a request of its own, so ours fare as if that peer had gone away. */
	if (stream->as_infiniband && rdmap_cause(terminate) == RDMAP_ERR_LOCAL_REQUEST)
		return;
	if (!(terminate->bits & RNIC_TERMINATE_D)) {
		if (stream->acked && sq->ring.head < begun)
			rdmap_set_failed_request(stream, sq->ring.head, RNIC_WC_REM_OP_ERR);
		return;
	}
	for (uint64_t position = sq->ring.head; position < begun; position++) {
		if (sent_segment(rdmap_op_at(stream, position), terminate)) {
			rdmap_set_failed_request(stream, position, status_of(terminate));
			complete_earlier(stream, position);
			return;
		}
	}
}

void rdmap_take_own_terminate(struct rdmap_stream *stream)
{
	struct rdmap_ending *ending = &stream->ending;
	struct rnic_terminate terminate = ending->terminate;
	bool receive_failed = ending->recv_status == RNIC_WC_LOC_PROT_ERR;

	if (ending->failed_status)
		return;
	/* The Terminate for a bad receive returns no header, but this end knows the message. */
	if (receive_failed) {
		terminate.bits = RNIC_TERMINATE_D;
		terminate.segment = (struct rnic_terminated_segment){
			.qn = RDMAP_QN_SEND, .msn = stream->rx.queues[RDMAP_QN_SEND].msn
		};
	}
	rdmap_find_failed_request(stream, &terminate);
	if (receive_failed && ending->failed_status)
		ending->failed_status = RNIC_WC_REM_OP_ERR;
}

bool rdmap_peer_failed_alone(const struct rdmap_stream *stream)
{
	const struct rnic_terminate *terminate = &stream->ending.terminate;

	return !terminate->sent && rdmap_cause(terminate) == RDMAP_ERR_LOCAL_REQUEST;
}
