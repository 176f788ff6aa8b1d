/* SPDX-License-Identifier: BSD-2-Clause */
/* Says what a QP waits for. Where this end cannot know the cause, it names the likely ones. */
#include <inttypes.h>

#include "stat/internal.h"

#define PEER_MAY_BE "The peer may be stopped, or have no receive for an earlier Send."

static const struct rdmap_op *op_at(const struct rnic_qp *qp, uint64_t position)
{
	return ring_at(&qp->stream.sq.ring, position);
}

static const char *name_of(const struct rdmap_op *op)
{
	switch (rdmap_ops[op->opcode].completion) {
	case RNIC_WC_SEND:
		return "a Send";
	case RNIC_WC_RDMA_WRITE:
		return op->opcode == RNIC_WR_RDMA_WRITE ? "a Write" : "a Write with Immediate";
	case RNIC_WC_IMMEDIATE:
		return "Immediate Data";
	case RNIC_WC_RDMA_READ:
		return "a Read";
	case RNIC_WC_FETCH_ADD:
	case RNIC_WC_CMP_SWAP:
		return "an atomic";
	default:
		return "a local operation";
	}
}

static void add_requests(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has ");
	stat_add_count(text, ring_count(&qp->stream.sq.ring), "request");
	text_add(text, " to send");
}

static void add_named_peer(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "its peer, QP %u at ", qp->by_number->peer_qp_num);
	os_address_describe(&qp->by_number->peer, text);
}

static void not_connected(const struct rnic_qp *qp, struct text *text)
{
	add_requests(qp, text);
	if (qp->has_named_peer)
		text_add(text, ", but neither it nor its peer has reached RTS.");
	else
		text_add(text, ", but is not connected.");
}

static void dialing(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "is dialling ");
	os_address_describe(&qp->id->addresses.peer, text);
	text_add(text, qp->id->handshake.retry_waited_ms ? ", where nothing listens yet."
							 : ", which does not answer.");
}

static void no_reply(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has asked ");
	os_address_describe(&qp->id->addresses.peer, text);
	text_add(text, " for a connection, and the program there has neither accepted nor rejected "
		       "it.");
}

static void no_rtr_message(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has accepted a connection, and waits for the peer's RTR message. The peer "
		       "may be stopped.");
}

static void not_established(const struct rnic_qp *qp, struct text *text)
{
	text_add(text,
		 "has been accepted, and its peer waits for the program to call rdma_establish().");
}

static void peer_not_ready(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "waits for ");
	add_named_peer(qp, text);
	if (qp->by_number->redial.peer_was_in_error)
		text_add(text, ", which is in the error state.");
	else
		text_add(text, ", which has not reached RTR, or is stopped.");
}

static void not_ready(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has been dialled from ");
	os_address_describe(&stat_early_request(qp)->addresses.peer, text);
	if (qp->attr.state == RNIC_QPS_IDLE)
		text_add(text, ", but the program has not moved it to RTR.");
	else
		text_add(text, ", but the program has not reset it and moved it to RTR again.");
}

static void peer_lost(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has lost ");
	add_named_peer(qp, text);
	if (qp->by_number->id)
		text_add(text, ": %s", id_ending(qp->by_number->id));
	text_add(text, ". No message can come, and only a request that fails tells the program.");
}

static void closing(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has disconnected, and waits for the peer to do the same. The peer may be "
		       "stopped.");
}

void stat_describe_error(const struct rnic_qp *qp, struct text *text)
{
	if (qp->stat.last_error)
		text_add(text, "%s", qp->stat.last_error);
	else if (qp->stream.ending.detail)
		text_add(text, "%s", qp->stream.ending.detail);
}

static void failed(const struct rnic_qp *qp, struct text *text)
{
	if (qp->attr.state == RNIC_QPS_SEND_ERROR)
		text_add(text,
			 "flushes all that it is given to send, until it is moved to RTS again: ");
	else
		text_add(text, "is in the error state: ");
	stat_describe_error(qp, text);
	text_add(text, ".");
}

static void first_fpdu(const struct rnic_qp *qp, struct text *text)
{
	uint32_t ms = qp->connection->settings->send_first;

	add_requests(qp, text);
	if (qp->stream.tx.paused) {
		text_add(text, ", and waits out first-fpdu-delay.");
		return;
	}
	text_add(text, ", but it is the responder of a connection with no RTR, so it must wait for "
		       "the peer's first FPDU (RFC 5044 7.1.2).");
	if (ms == SETTING_FOREVER)
		text_add(text, " Have the peer send first, or set send-first.");
	else
		text_add(text, " Under send-first it stops waiting after %u ms.", ms);
}

static void injected_stall(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "is stalled by an injected fault.");
}

static void peer_not_reading(const struct rnic_qp *qp, struct text *text)
{
	const struct io_pipe *pipe = qp->connection->pipe;

	text_add(text, "has a peer that is not reading, with ");
	stat_add_count(text, io_pipe_unacknowledged(pipe) + io_pipe_backlog(pipe), "byte");
	text_add(text, " on the way to it. The peer may be stopped or out of reach, or have no "
		       "receive for a Send.");
}

static void ord(const struct rnic_qp *qp, struct text *text)
{
	const struct rdmap_send_queue *sq = &qp->stream.sq;
	uint32_t reads = 0, atomics = 0;

	for (uint64_t position = sq->framed; position < sq->ring.tail; position++) {
		const struct rdmap_op_info *info = &rdmap_ops[op_at(qp, position)->opcode];

		reads += info->completion == RNIC_WC_RDMA_READ;
		atomics += info->kind == RDMAP_OP_REQUEST && info->completion != RNIC_WC_RDMA_READ;
	}
	text_add(text, "has ");
	if (reads)
		stat_add_count(text, reads, "Read");
	if (reads && atomics)
		text_add(text, " and ");
	if (atomics)
		stat_add_count(text, atomics, "atomic");
	text_add(text,
		 " held by ORD, which is %u, and no earlier one is being answered. " PEER_MAY_BE,
		 qp->stream.mode.ord);
}

static void fence(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has %s held by a fence, behind %s that is not being answered. " PEER_MAY_BE,
		 name_of(op_at(qp, qp->stream.sq.framed)),
		 name_of(op_at(qp, qp->stream.sq.ring.head)));
}

static void no_response(const struct rnic_qp *qp, struct text *text)
{
	const struct rdmap_send_queue *sq = &qp->stream.sq;

	/* With nothing framed, an RTR or an acknowledgement has the only place that ORD allows. */
	text_add(text, "waits for the Response to %s. " PEER_MAY_BE,
		 sq->framed > sq->ring.head ? name_of(op_at(qp, sq->ring.head))
					    : "a Read of the device's own");
}

static void no_acknowledgement(const struct rnic_qp *qp, struct text *text)
{
	const struct rdmap_send_queue *sq = &qp->stream.sq;

	for (uint64_t position = sq->ring.head; position < sq->framed; position++) {
		const struct rdmap_op *op = op_at(qp, position);

		if (rdmap_ops[op->opcode].completion == RNIC_WC_SEND ||
		    rdmap_ops[op->opcode].has_immediate) {
			text_add(text,
				 "has sent %s that has reached the peer's host, but has not been "
				 "placed. The peer has no receive for it, or is stopped.",
				 name_of(op));
			return;
		}
	}
	text_add(text,
		 "has sent a Write that has reached the peer's host, but has not been placed. "
		 "The peer may be stopped.");
}

static void no_receive(const struct rnic_qp *qp, struct text *text)
{
	const struct connection *connection = qp->connection;
	uint64_t now = os_now();

	text_add(text, "has a Send waiting for a receive, and none is posted");
	if (qp->attr.srq)
		text_add(text, " on SRQ %" PRIu64, qp->attr.srq->number);
	if (connection && io_timer_armed(&connection->late_recv.limit))
		text_add(text, ". The connection ends in %" PRIu64 " ms unless one is",
			 (max(connection->late_recv.deadline, now) - now) / OS_MS);
	text_add(text, ".");
}

static void send_queue_full(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has a full send queue, and nobody polls CQ %" PRIu64 " for the ",
		 qp->attr.send_cq->number);
	stat_add_count(text, qp->sends.places_taken, "completion");
	text_add(text, " that would make room.");
}

static void not_acked(const struct rnic_qp *qp, struct text *text)
{
	stat_explain_acks(&qp->events, text);
}

void stat_explain_qp(const struct rnic_qp *qp, enum stat_wait wait, struct text *text)
{
	static void (*const sentences[STAT_WAITS])(const struct rnic_qp *, struct text *) = {
		[WAIT_NOT_CONNECTED] = not_connected,
		[WAIT_DIALING] = dialing,
		[WAIT_NO_REPLY] = no_reply,
		[WAIT_NO_RTR_MESSAGE] = no_rtr_message,
		[WAIT_NOT_ESTABLISHED] = not_established,
		[WAIT_PEER_NOT_READY] = peer_not_ready,
		[WAIT_NOT_READY] = not_ready,
		[WAIT_PEER_LOST] = peer_lost,
		[WAIT_CLOSING] = closing,
		[WAIT_FAILED] = failed,
		[WAIT_FIRST_FPDU] = first_fpdu,
		[WAIT_INJECTED_STALL] = injected_stall,
		[WAIT_PEER_NOT_READING] = peer_not_reading,
		[WAIT_ORD] = ord,
		[WAIT_FENCE] = fence,
		[WAIT_NO_RESPONSE] = no_response,
		[WAIT_NO_ACKNOWLEDGEMENT] = no_acknowledgement,
		[WAIT_NO_RECEIVE] = no_receive,
		[WAIT_SEND_QUEUE_FULL] = send_queue_full,
		[WAIT_DROPPED] = stat_explain_drops,
		[WAIT_DATAGRAMS_NOT_TAKEN] = stat_explain_not_taken,
		[WAIT_PEER_MISSING] = stat_explain_missing_peer,
		[WAIT_EVENT_NOT_ACKED] = not_acked,
	};

	text_add(text, "QP %u ", qp->attr.qp_num);
	sentences[wait](qp, text);
}
