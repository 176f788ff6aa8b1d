/* SPDX-License-Identifier: BSD-2-Clause */
/* Our Reads and atomics: the requests that go out, and the Responses that come back. */
#include "rdmap/internal.h"

/* RFC 5040 6.1, RFC 7306 5.2: Reads and atomics share ORD. */
bool rdmap_may_request(const struct rdmap_stream *stream)
{
	return !ring_full(&stream->orq);
}

static void await_response(struct rdmap_stream *stream, bool is_op)
{
	struct rdmap_outbound_request *request = ring_push(&stream->orq);

	request->is_op = is_op;
	request->covers = stream->sq.framed + is_op;
	stream->ops_awaiting_response += is_op;
	stream->tx.unacked = 0;
	stream->tx.ack_wanted = false;
}

/* The first element's STag and offset stand for the whole list. @op is NULL for an empty Read. */
static struct rdmap_read_request read_request_of(const struct rdmap_op *op)
{
	bool has_sink = op && op->sge_count;

	return (struct rdmap_read_request){
		.sink_stag = has_sink ? op->sges[0].stag : RDMAP_PLACEHOLDER_STAG,
		.sink_to = has_sink ? op->sges[0].to : 0,
		.size = op ? op->length : 0,
		.source_stag = op ? op->remote_stag : RDMAP_PLACEHOLDER_STAG,
		.source_to = op ? op->remote_to : 0,
	};
}

static void begin_read(struct rdmap_stream *stream, const struct rdmap_op *op)
{
	struct rdmap_read_request request = read_request_of(op);
	enum rdmap_origin origin = op ? RDMAP_FROM_SEND_QUEUE : RDMAP_FROM_STREAM;

	rdmap_read_request_encode(&request, rdmap_begin_header(stream, origin, RDMAP_READ_REQUEST));
}

static void begin_atomic(struct rdmap_stream *stream, const struct rdmap_op *op)
{
	uint8_t *out = rdmap_begin_header(stream, RDMAP_FROM_SEND_QUEUE, RDMAP_ATOMIC_REQUEST);
	bool swaps = op->opcode == RNIC_WR_ATOMIC_CMP_SWAP;
	bool masked = op->flags & RNIC_SEND_MASKED;
	struct rdmap_atomic_request request = {
		.code = swaps ? RDMAP_CMP_SWAP : RDMAP_FETCH_ADD,
		.id = stream->tx.message.header.msn,
		.stag = op->remote_stag,
		.to = op->remote_to,
		.data = op->atomic.add_or_swap,
		.mask = swaps ? UINT64_MAX : 0,
		/* RFC 7306 5.2.1 sets these two for a FetchAdd. */
		.compare = swaps ? op->atomic.compare : 0,
		.compare_mask = swaps && masked ? op->atomic.compare_mask : UINT64_MAX,
	};

	if (masked)
		request.mask = op->atomic.add_or_swap_mask;
	rdmap_atomic_request_encode(&request, out);
}

void rdmap_request_op(struct rdmap_stream *stream, const struct rdmap_op *op)
{
	if (rdmap_op_is_atomic(op))
		begin_atomic(stream, op);
	else
		begin_read(stream, op);
	await_response(stream, true);
}

void rdmap_request_empty_read(struct rdmap_stream *stream)
{
	begin_read(stream, NULL);
	await_response(stream, false);
}

static uint64_t oldest_position(const struct rdmap_stream *stream)
{
	const struct rdmap_outbound_request *oldest = ring_first(&stream->orq);

	return oldest->is_op ? oldest->covers - 1 : RDMAP_NO_POSITION;
}

/* Returns NULL if the oldest request is an RTR or asks for an acknowledgement. */
static struct rdmap_op *oldest_op(const struct rdmap_stream *stream)
{
	uint64_t position = oldest_position(stream);

	return position == RDMAP_NO_POSITION ? NULL : rdmap_op_at(stream, position);
}

/* RFC 5040 5.5 rule 20, RFC 7306 7: Responses come in the order of their requests. */
static bool was_asked_for(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	if (!ring_empty(&stream->orq)) {
		const struct rdmap_op *op = oldest_op(stream);

		if ((op && rdmap_op_is_atomic(op)) != segment->header.tagged)
			return true;
	}
	rdmap_refuse(stream, segment, RDMAP_ERR_OPCODE, "no request awaits such a Response next");
	return false;
}

static void refuse_response(struct rdmap_stream *stream, const struct ddp_segment *segment,
			    const char *detail)
{
	rdmap_set_failed_request(stream, oldest_position(stream), RNIC_WC_BAD_RESP_ERR);
	rdmap_refuse(stream, segment, RDMAP_ERR_UNSPECIFIED, detail);
}

static bool succeeded_locally(struct rdmap_stream *stream, const char *problem)
{
	if (!problem)
		return true;
	/* The Response shows that the peer has carried out all that came before its request. */
	stream->sq.answered = oldest_position(stream);
	rdmap_complete_ops(stream);
	rdmap_set_failed_request(stream, oldest_position(stream), RNIC_WC_LOC_PROT_ERR);
	rdmap_abort(stream, RDMAP_ERR_LOCAL, problem);
	return false;
}

static bool place_in_sink(struct rdmap_stream *stream, struct rdmap_op *op, uint32_t offset,
			  struct span data)
{
	struct ddp_buffer sink = rdmap_op_buffer(stream, op);
	enum ddp_denial denial = ddp_buffer_place(&sink, offset, data);

	return succeeded_locally(stream, denial ? ddp_denial_text(denial) : NULL);
}

static bool invalidate_sink(struct rdmap_stream *stream, const struct rdmap_op *op)
{
	return succeeded_locally(stream,
				 ddp_invalidate_own(&stream->config.scope, op->invalidate_stag));
}

static void answered(struct rdmap_stream *stream)
{
	const struct rdmap_outbound_request *request = ring_pop(&stream->orq);

	stream->sq.answered = request->covers;
	stream->ops_awaiting_response -= request->is_op;
	rdmap_complete_ops(stream);
}

/*
 * RFC 5040 5.2.2 lets the Data Sink check a Response against its Request. This adds the segment to
 * @placed, and returns NULL or what is wrong with it.
 */
static const char *cover_sink(const struct rdmap_read_request *request,
			      const struct ddp_segment *segment, struct ddp_coverage *placed)
{
	uint64_t offset = segment->header.to - request->sink_to;
	size_t length = segment->payload.length;

	/* RFC 5041 5.2: a zero-length segment's STag and TO are not checked. */
	if (length && segment->header.stag != request->sink_stag)
		return "the Read Response's STag is not the sink STag of the oldest Read";
	if (length && (offset > request->size || length > request->size - offset))
		return "the Read Response lies outside the sink of the oldest Read";
	if (!ddp_coverage_add(placed, offset, (uint32_t)length))
		return "the Read Response's segments are too scattered to keep track of";
	if (segment->header.last && ddp_coverage_prefix(placed, 0) < request->size)
		return ddp_coverage_prefix(placed, 0) < ddp_coverage_extent(placed)
			       ? "the Read Response leaves a hole in the sink of the oldest Read"
			       : "the Read Response is shorter than the oldest Read";
	return NULL;
}

void rdmap_receive_read_response(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	struct rdmap_rx *rx = &stream->rx;
	struct rdmap_read_request request;
	const char *problem;
	struct rdmap_op *op;

	if (!was_asked_for(stream, segment))
		return;
	op = oldest_op(stream);
	request = read_request_of(op);
	problem = cover_sink(&request, segment, &rx->response_placed);
	if (problem) {
		refuse_response(stream, segment, problem);
		return;
	}
	if (op && segment->payload.length &&
	    !place_in_sink(stream, op, (uint32_t)(segment->header.to - request.sink_to),
			   segment->payload))
		return;

	rx->in_response = !segment->header.last;
	if (rx->in_response)
		return;
	ddp_coverage_clear(&rx->response_placed);
	if (!op || op->opcode != RNIC_WR_RDMA_READ_WITH_INV || invalidate_sink(stream, op))
		answered(stream);
}

void rdmap_receive_atomic_response(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	struct rdmap_atomic_response response;
	const uint8_t *header;
	struct rdmap_op *op;

	if (!was_asked_for(stream, segment))
		return;
	header = rdmap_assemble(stream, segment);
	if (!header) {
		rdmap_set_failed_request(stream, oldest_position(stream), RNIC_WC_BAD_RESP_ERR);
		return;
	}
	ddp_queue_advance(&stream->rx.queues[RDMAP_QN_ATOMIC_RESPONSE], segment);
	if (!segment->header.last)
		return;

	op = oldest_op(stream);
	response = rdmap_atomic_response_parse(header);
	if (response.id != op->msn)
		refuse_response(stream, segment, "the Atomic Response names another request");
	else if (place_in_sink(stream, op, 0,
			       (struct span){ (uint8_t *)&response.original, sizeof(uint64_t) }))
		answered(stream);
}
