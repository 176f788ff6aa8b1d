/* SPDX-License-Identifier: BSD-2-Clause */
/* Queue 0: Sends and Immediate Data, each of which consumes a receive (RFC 5040 5.3, 7306 6.3). */
#include <string.h>

#include "rdmap/internal.h"
#include "util/bytes.h"

/* RFC 5041 7.1 lets a sink recover from the lack of a buffer, which we do by waiting for one. */
static bool take_receive(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	struct ring *posted = &stream->config.receives->ring;
	struct rdmap_rx *rx = &stream->rx;

	if (rx->has_recv)
		return true;
	if (!ring_empty(posted)) {
		memcpy(rx->recv, ring_pop(posted), posted->entry_size);
		rx->has_recv = true;
		rx->wait_is_over = rx->looks_ahead = false;
	} else if (rx->no_recv_is_error || rx->wait_is_over) {
		rdmap_refuse(stream, segment, RDMAP_DDP_CAUSE(DDP_ERR_NO_BUFFER),
			     "no receive was posted for the message");
	} else {
		rx->awaits_recv = true;
		stream->counters.recv_waits++;
		if (stream->config.tally)
			tally_add(stream->config.tally, TALLY_RECV_WAITS, 1);
	}
	return rx->has_recv;
}

static void deliver(struct rdmap_stream *stream, const struct ddp_segment *segment,
		    struct rnic_wc *wc)
{
	struct rdmap_rx *rx = &stream->rx;

	wc->wr_id = rx->recv->wr_id;
	if (rdmap_opcodes[rdmap_opcode(&segment->header)].solicited)
		wc->flags |= RNIC_WC_SOLICITED;
	rx->has_recv = false;
	rx->has_joined = false;
	rx->write_length = 0;
	rx->one_sided = false;
	rdmap_complete(stream, wc);
}

static bool fits(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	enum ddp_error error = ddp_check_fit(segment, stream->rx.recv->length);
	const char *problem;

	if (error == DDP_ERR_TOO_LONG) {
		stream->ending.recv_status = RNIC_WC_LOC_LEN_ERR;
		rdmap_refuse(stream, segment, RDMAP_DDP_CAUSE(error),
			     "the Send is longer than the receive that was posted for it");
		return false;
	}
	problem = error ? "the MO is beyond the receive"
			: ddp_queue_cover(&stream->rx.queues[RDMAP_QN_SEND], segment);
	if (problem)
		rdmap_refuse(stream, segment, RDMAP_DDP_CAUSE(DDP_ERR_MO), problem);
	return !problem;
}

static bool place(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	const struct rdmap_recv *recv = stream->rx.recv;
	struct ddp_scope scope = stream->config.scope;
	struct ddp_buffer buffer = {
		.length = recv->length,
		.sges = recv->sges,
		.sge_count = recv->sge_count,
		.rights = DDP_LOCAL_WRITE,
		.scope = &scope,
	};
	enum ddp_denial denial;

	scope.pd = stream->config.receives->pd;
	denial = ddp_buffer_place(&buffer, segment->header.mo, segment->payload);
	if (denial) {
		stream->ending.recv_status = RNIC_WC_LOC_PROT_ERR;
		rdmap_abort(stream, RDMAP_ERR_LOCAL, ddp_denial_text(denial));
	}
	return !denial;
}

static void place_send(struct rdmap_stream *stream, const struct ddp_segment *segment,
		       bool invalidates)
{
	const struct ddp_header *header = &segment->header;
	struct rnic_wc wc = { .opcode = RNIC_WC_RECV,
			      .byte_len = (uint32_t)ddp_segment_end(segment) };
	struct ddp_tagged_buffer *to_invalidate = NULL;

	/* RFC 5040 7.2, checks 4 and 5 */
	if (invalidates) {
		const char *problem = ddp_find_to_invalidate(
			&stream->config.scope, header->ulp_word, true, &to_invalidate);

		if (problem) {
			rdmap_refuse(stream, segment, RDMAP_ERR_INVALIDATE, problem);
			return;
		}
	}
	if (!place(stream, segment))
		return;
	ddp_queue_advance(&stream->rx.queues[RDMAP_QN_SEND], segment);
	if (!header->last)
		return;

	if (to_invalidate) {
		ddp_invalidate(to_invalidate);
		wc.flags |= RNIC_WC_WITH_INV;
		wc.invalidated_stag = header->ulp_word;
	}
	if (stream->rx.has_joined) {
		wc.flags |= RNIC_WC_WITH_IMM;
		wc.imm_data = stream->rx.joined;
	}
	deliver(stream, segment, &wc);
}

void rdmap_receive_send(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	const struct ddp_header *header = &segment->header;
	bool invalidates = header->last && rdmap_opcodes[rdmap_opcode(header)].invalidates;

	if (!take_receive(stream, segment) || !fits(stream, segment))
		return;
	if (invalidates)
		ddp_change_stags(&stream->config.scope, true);
	place_send(stream, segment, invalidates);
	if (invalidates)
		ddp_change_stags(&stream->config.scope, false);
}

/* Returns false if the segment has to wait, or has been refused. */
static bool take_immediate(struct rdmap_stream *stream, const struct ddp_segment *segment,
			   uint64_t value)
{
	struct rnic_wc wc = {
		.opcode = RNIC_WC_RECV_RDMA_WITH_IMM,
		.flags = RNIC_WC_WITH_IMM,
		.byte_len = stream->rx.write_length,
		.imm_data = value,
	};

	if (stream->rx.has_joined) {
		rdmap_refuse(stream, segment, RDMAP_ERR_OPCODE,
			     "Immediate Data came where the Send of a Send with Immediate was due");
		return false;
	}
	if (stream->config.send_with_imm && (uint32_t)value == RNIC_IMM_JOIN) {
		stream->rx.has_joined = true;
		stream->rx.joined = value - RNIC_IMM_JOIN;
		return true;
	}
	if (!take_receive(stream, segment))
		return false;
	deliver(stream, segment, &wc);
	return true;
}

void rdmap_receive_immediate(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	const uint8_t *data = rdmap_assemble(stream, segment);

	if (data && (!segment->header.last || take_immediate(stream, segment, load_be64(data))))
		ddp_queue_advance(&stream->rx.queues[RDMAP_QN_SEND], segment);
}
