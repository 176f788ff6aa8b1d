/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Chooses the next message, and has DDP frame it. Messages go one at a time (RFC 5041 5.3).
 * Responses and operations take turns, so neither starves; and a Response never waits for ORD or a
 * fence, so two ends that read from each other cannot deadlock.
 */
#include "rdmap/internal.h"

/* Under a steady flow, "acked" asks for an acknowledgement after this many bytes. */
#define ACK_INTERVAL 16384

struct ddp_message *rdmap_begin(struct rdmap_stream *stream, enum rdmap_origin origin,
				enum rdmap_opcode opcode)
{
	struct ddp_message *message = &stream->tx.message;

	stream->tx.origin = origin;
	*message = (struct ddp_message){ .header = rdmap_ddp_header(opcode) };
	if (!message->header.tagged)
		message->header.msn = stream->tx.msn[message->header.qn]++;
	return message;
}

uint8_t *rdmap_begin_header(struct rdmap_stream *stream, enum rdmap_origin origin,
			    enum rdmap_opcode opcode)
{
	rdmap_begin(stream, origin, opcode)->source = (struct ddp_buffer){
		.bytes = stream->tx.header,
		.length = rdmap_opcodes[opcode].size,
	};
	return stream->tx.header;
}

/* RFC 6581 9.2 */
static void begin_rtr(struct rdmap_stream *stream)
{
	if (stream->tx.rtr == MPA_RTR_READ)
		rdmap_request_empty_read(stream);
	else if (stream->tx.rtr == MPA_RTR_SEND)
		rdmap_begin(stream, RDMAP_FROM_STREAM, RDMAP_SEND);
	else
		rdmap_begin(stream, RDMAP_FROM_STREAM, RDMAP_WRITE)->header.stag =
			RDMAP_PLACEHOLDER_STAG;
	stream->tx.rtr = 0;
}

/* RFC 5040 5.5 rule 12: a Read is answered only after all before it has been placed. */
static bool ack_due(const struct rdmap_stream *stream)
{
	const struct rdmap_send_queue *sq = &stream->sq;

	if (!stream->acked || !stream->tx.unacked || sq->first_half || !rdmap_may_request(stream))
		return false;
	if (!stream->tx.ack_wanted && sq->framed != sq->limit &&
	    sq->framed - sq->ring.head < sq->ring.depth / 2)
		return false;
	return stream->tx.unacked >= ACK_INTERVAL || !rdmap_op_ready(stream);
}

/* Returns false if there is nothing to do. A local operation counts, but begins no message. */
static bool begin_next(struct rdmap_stream *stream)
{
	bool response = !ring_empty(&stream->irq) && rdmap_may_send(stream);

	if (stream->tx.rtr && rdmap_may_send(stream)) {
		begin_rtr(stream);
	} else if (rdmap_may_send(stream) && ack_due(stream)) {
		rdmap_request_empty_read(stream);
	} else if (!(response && stream->tx.response_turn) && rdmap_op_ready(stream)) {
		stream->tx.response_turn = true;
		rdmap_op_start(stream);
	} else if (response) {
		stream->tx.response_turn = false;
		rdmap_response_start(stream);
	} else {
		return false;
	}
	return true;
}

bool rdmap_can_transmit(const struct rdmap_stream *stream)
{
	if (rdmap_may_send(stream) &&
	    (stream->tx.origin || stream->tx.rtr || !ring_empty(&stream->irq) || ack_due(stream)))
		return true;
	return rdmap_op_ready(stream);
}

bool rdmap_has_only_empty_response(const struct rdmap_stream *stream)
{
	const struct rdmap_inbound_request *request;

	if (ring_count(&stream->irq) != 1 || stream->tx.origin || stream->tx.rtr ||
	    ack_due(stream) || rdmap_op_ready(stream))
		return false;
	request = ring_first(&stream->irq);
	return request->opcode == RDMAP_READ_REQUEST &&
	       !rdmap_read_request_parse(request->header).size;
}

static void source_revoked(struct rdmap_stream *stream, enum ddp_denial denial)
{
	if (stream->tx.origin == RDMAP_FROM_INBOUND) {
		rdmap_response_revoked(stream, denial);
	} else {
		rdmap_set_failed_request(stream, stream->sq.framed, RNIC_WC_LOC_PROT_ERR);
		rdmap_abort(stream, RDMAP_ERR_LOCAL,
			    denial == DDP_DENIED_FAULT
				    ? ddp_denial_text(denial)
				    : "a message's source was revoked as it was sent");
	}
}

static size_t frame_segment(struct rdmap_stream *stream, uint8_t *out)
{
	struct rdmap_tx *tx = &stream->tx;
	size_t size;
	enum ddp_denial denial = ddp_send_segment(&tx->message, &tx->framer, out, &size);

	if (denial) {
		source_revoked(stream, denial);
		return 0;
	}
	rdmap_count(stream, TALLY_SENT, &tx->message.header, size,
		    tx->origin != RDMAP_FROM_STREAM &&
			    rdmap_has_data(&tx->message.header, !tx->message.sent));
	if (!tx->message.header.last)
		return size;

	if (tx->origin == RDMAP_FROM_SEND_QUEUE)
		rdmap_op_message_framed(stream);
	else if (tx->origin == RDMAP_FROM_INBOUND)
		ring_pop(&stream->irq);
	tx->origin = RDMAP_FROM_NOWHERE;
	return size;
}

/* A peer that closes on seeing a message could not answer an acknowledgement that came later. */
static bool ack_must_follow(const struct rdmap_stream *stream, size_t budget)
{
	return budget > 1 && !stream->tx.origin && ack_due(stream);
}

size_t rdmap_transmit(struct rdmap_stream *stream, uint8_t *out, size_t budget)
{
	size_t size = 0;

	while (stream->state != RDMAP_ENDED && (size < budget || ack_must_follow(stream, budget))) {
		if (!stream->tx.origin && !begin_next(stream))
			break;
		if (stream->tx.origin)
			size += frame_segment(stream, out + size);
	}
	return size;
}

void rdmap_transmitted(struct rdmap_stream *stream)
{
	stream->sq.sent = stream->sq.framed;
	rdmap_complete_ops(stream);
}

size_t rdmap_frame_terminate(struct rdmap_stream *stream, uint8_t *out)
{
	struct rdmap_ending *ending = &stream->ending;

	if (!ending->owes_terminate)
		return 0;
	ending->owes_terminate = false;
	ending->has_terminate = true;
	/* Whatever message was under way stops here, between two of its FPDUs. */
	rdmap_begin(stream, RDMAP_FROM_STREAM, RDMAP_TERMINATE)->source = (struct ddp_buffer){
		.bytes = ending->terminate.raw,
		.length = ending->terminate.raw_len,
	};
	return frame_segment(stream, out);
}
