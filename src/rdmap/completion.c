/* SPDX-License-Identifier: BSD-2-Clause */
/* Completes operations in the order of posting (RFC 5040 5.5 rule 15), and flushes them. */
#include "rdmap/internal.h"

void rdmap_complete(struct rdmap_stream *stream, const struct rnic_wc *wc)
{
	if (!stream->config.complete(stream, wc))
		rdmap_abort(stream, RDMAP_ERR_LOCAL, "a completion queue overflowed");
}

static void complete_oldest(struct rdmap_stream *stream, enum rnic_wc_status status)
{
	const struct rdmap_op *op = ring_pop(&stream->sq.ring);

	if (status || op->flags & RNIC_SEND_SIGNALED)
		rdmap_complete(stream, &(struct rnic_wc){
					       .wr_id = op->wr_id,
					       .status = status,
					       .opcode = rdmap_ops[op->opcode].completion,
					       .byte_len = status ? 0 : op->length,
				       });
}

static bool oldest_is_done(const struct rdmap_stream *stream)
{
	const struct rdmap_send_queue *sq = &stream->sq;
	uint64_t oldest = sq->ring.head;
	enum rdmap_op_kind kind;

	if (oldest >= sq->framed)
		return false;
	kind = rdmap_ops[rdmap_op_at(stream, oldest)->opcode].kind;
	return kind == RDMAP_OP_LOCAL || oldest < sq->answered ||
	       (kind == RDMAP_OP_ONE_WAY && !stream->acked && oldest < sq->sent);
}

void rdmap_complete_ops(struct rdmap_stream *stream)
{
	while (oldest_is_done(stream))
		complete_oldest(stream, RNIC_WC_SUCCESS);
}

void rdmap_retire_unsignalled(struct rdmap_stream *stream)
{
	struct rdmap_send_queue *sq = &stream->sq;

	while (sq->ring.head < sq->sent) {
		const struct rdmap_op *op = ring_first(&sq->ring);

		if (rdmap_ops[op->opcode].kind != RDMAP_OP_ONE_WAY ||
		    op->flags & RNIC_SEND_SIGNALED)
			break;
		sq->answered = sq->ring.head + 1;
		rdmap_complete_ops(stream);
	}
}

static void flush_recv(struct rdmap_stream *stream, const struct rdmap_recv *recv,
		       enum rnic_wc_status status)
{
	struct rnic_wc wc = { .wr_id = recv->wr_id, .status = status, .opcode = RNIC_WC_RECV };

	rdmap_complete(stream, &wc);
}

void rdmap_flush_ops(struct rdmap_stream *stream)
{
	const struct rdmap_ending *ending = &stream->ending;
	struct ring *ops = &stream->sq.ring;

	/* RFC 5040 6.2.1: what has not been acknowledged may or may not have been carried out. */
	while (!ring_empty(ops))
		complete_oldest(stream, ops->head == ending->failed_request ? ending->failed_status
									    : RNIC_WC_FLUSH_ERR);
}

void rdmap_flush(struct rdmap_stream *stream, bool receives)
{
	struct ring *posted = &stream->config.receives->ring;
	struct rdmap_rx *rx = &stream->rx;

	stream->state = RDMAP_ENDED;
	rdmap_drop_held(stream);
	if (rx->has_recv)
		flush_recv(stream, rx->recv, stream->ending.recv_status);
	rx->has_recv = false;

	rdmap_flush_ops(stream);
	while (receives && !ring_empty(posted))
		flush_recv(stream, ring_pop(posted), RNIC_WC_FLUSH_ERR);
}
