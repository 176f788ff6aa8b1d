/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The peer's Reads and atomics. Each is checked when it arrives, so that the first error wins, and
 * carried out when its Response begins, so that they act in order (RFC 7306 7).
 */
#include <string.h>

#include "rdmap/atomic.h"
#include "rdmap/internal.h"

static void refuse_request(struct rdmap_stream *stream, struct rdmap_inbound_request *request,
			   uint16_t cause, const char *detail)
{
	struct rdmap_error error = {
		.cause = cause,
		.detail = detail,
		.has_length = true,
		.segment_length = request->segment_length,
		.ddp_header = { request->ddp_header, sizeof(request->ddp_header) },
		/* RFC 7306 8.1: an atomic's header is not returned. */
		.read_request = request->opcode == RDMAP_READ_REQUEST ? request->header : NULL,
	};

	rdmap_fail(stream, &error);
}

static void refuse_access(struct rdmap_stream *stream, struct rdmap_inbound_request *request,
			  enum ddp_denial denial)
{
	static const enum rdmap_cause causes[] = {
		[DDP_DENIED_UNKNOWN] = RDMAP_ERR_STAG,
		[DDP_DENIED_INVALIDATED] = RDMAP_ERR_STAG,
		[DDP_DENIED_OTHER_PD] = RDMAP_ERR_STREAM,
		[DDP_DENIED_OTHER_STREAM] = RDMAP_ERR_STREAM,
		[DDP_DENIED_RIGHTS] = RDMAP_ERR_RIGHTS,
		[DDP_DENIED_WRAP] = RDMAP_ERR_TO_WRAP,
		[DDP_DENIED_BOUNDS] = RDMAP_ERR_BOUNDS,
		[DDP_DENIED_FAULT] = RDMAP_ERR_STAG,
	};

	refuse_request(stream, request, causes[denial], ddp_denial_text(denial));
}

static enum ddp_denial resolve(struct rdmap_stream *stream, uint32_t stag, enum ddp_right right,
			       uint64_t to, uint64_t length, uint8_t **memory)
{
	if (!rdmap_admits(stream, right))
		return DDP_DENIED_RIGHTS;
	return ddp_stag_resolve(&stream->config.scope, stag, right, to, length, memory);
}

/* RFC 5040 7.2 */
static void check_read(struct rdmap_stream *stream, struct rdmap_inbound_request *request)
{
	struct rdmap_read_request read = rdmap_read_request_parse(request->header);
	enum ddp_denial denial;
	uint8_t *memory;

	/* RFC 5040 5.2.1: a zero-length Read's STag and TO are not checked. */
	if (!read.size)
		return;
	stream->rx.one_sided = true;
	denial = resolve(stream, read.source_stag, DDP_REMOTE_READ, read.source_to, read.size,
			 &memory);
	if (denial)
		refuse_access(stream, request, denial);
}

/* RFC 7306 8.2. Returns the target, or NULL after refusing the request. */
static uint64_t *check_atomic(struct rdmap_stream *stream, struct rdmap_inbound_request *request)
{
	struct rdmap_atomic_request atomic = rdmap_atomic_request_parse(request->header);
	uint8_t *memory = NULL;
	enum ddp_denial denial =
		resolve(stream, atomic.stag, DDP_REMOTE_ATOMIC, atomic.to, 8, &memory);
	/* RFC 7306 sets no order for these two checks, and InfiniBand has alignment first. */
	bool is_aligned =
		denial ? !stream->as_infiniband || atomic.to % 8 == 0 : (uintptr_t)memory % 8 == 0;

	stream->rx.one_sided = true;
	if (atomic.code != RDMAP_FETCH_ADD && atomic.code != RDMAP_CMP_SWAP)
		refuse_request(stream, request, RDMAP_ERR_OPCODE,
			       "the atomic is neither FetchAdd nor CmpSwap");
	else if (!is_aligned)
		refuse_request(stream, request, RDMAP_ERR_STREAM_CATASTROPHE,
			       "the atomic's target is not aligned to 8 bytes");
	else if (denial)
		refuse_access(stream, request, denial);
	else
		return (uint64_t *)(void *)memory;
	return NULL;
}

void rdmap_receive_request(struct rdmap_stream *stream, const struct ddp_segment *segment)
{
	struct rdmap_inbound_request *request;
	const uint8_t *header;

	/* RFC 5040 5.2.2: queue 1 has IRD buffers. */
	if (ring_full(&stream->irq)) {
		rdmap_refuse(stream, segment, RDMAP_DDP_CAUSE(DDP_ERR_NO_BUFFER),
			     "the peer has more Reads and atomics outstanding than our IRD");
		return;
	}
	header = rdmap_assemble(stream, segment);
	if (!header)
		return;
	ddp_queue_advance(&stream->rx.queues[RDMAP_QN_REQUEST], segment);
	if (!segment->header.last)
		return;

	stream->rx.write_length = 0;
	request = ring_push(&stream->irq);
	request->opcode = rdmap_opcode(&segment->header);
	request->segment_length = (uint16_t)segment->bytes.length;
	memcpy(request->ddp_header, segment->bytes.data, sizeof(request->ddp_header));
	memcpy(request->header, header, sizeof(request->header));
	if (request->opcode == RDMAP_READ_REQUEST)
		check_read(stream, request);
	else
		check_atomic(stream, request);
}

static void begin_read_response(struct rdmap_stream *stream, struct rdmap_inbound_request *request)
{
	struct rdmap_read_request read = rdmap_read_request_parse(request->header);
	struct ddp_message *message = rdmap_begin(stream, RDMAP_FROM_INBOUND, RDMAP_READ_RESPONSE);

	message->header.stag = read.sink_stag;
	message->header.to = read.sink_to;
	stream->tx.response_source =
		(struct ddp_sge){ read.source_to, read.size, read.source_stag };
	message->source = (struct ddp_buffer){
		.length = read.size,
		.sges = &stream->tx.response_source,
		.sge_count = read.size ? 1 : 0,
		.rights = DDP_REMOTE_READ,
		.scope = &stream->config.scope,
	};
}

struct atomic_access {
	const struct rdmap_atomic_request *request;
	uint64_t *target;
	uint64_t *original;
};

static void apply_atomic(void *argument)
{
	const struct atomic_access *access = argument;

	*access->original = rdmap_atomic_apply(access->request, access->target);
}

static void begin_atomic_response(struct rdmap_stream *stream,
				  struct rdmap_inbound_request *request)
{
	struct rdmap_atomic_request atomic = rdmap_atomic_request_parse(request->header);
	struct rdmap_atomic_response response = { .id = atomic.id };
	/* Its STag may have been revoked while it waited. */
	uint64_t *target = check_atomic(stream, request);
	struct atomic_access access = { &atomic, target, &response.original };
	struct ddp_sge sge = { atomic.to, sizeof(*target), atomic.stag };
	enum ddp_denial denial;

	if (!target)
		return;
	denial = ddp_run_access(&stream->config.scope,
				&(struct ddp_access){ apply_atomic, &access, &sge, 1 });
	if (denial) {
		refuse_access(stream, request, denial);
		return;
	}
	rdmap_atomic_response_encode(
		&response, rdmap_begin_header(stream, RDMAP_FROM_INBOUND, RDMAP_ATOMIC_RESPONSE));
}

void rdmap_response_start(struct rdmap_stream *stream)
{
	struct rdmap_inbound_request *request = ring_first(&stream->irq);

	if (request->opcode == RDMAP_READ_REQUEST)
		begin_read_response(stream, request);
	else
		begin_atomic_response(stream, request);
}

/* RFC 5040 4.8: the header that goes back describes the part of the Read that is left. */
void rdmap_response_revoked(struct rdmap_stream *stream, enum ddp_denial denial)
{
	struct rdmap_inbound_request *request = ring_first(&stream->irq);
	struct rdmap_read_request read = rdmap_read_request_parse(request->header);
	uint32_t sent = stream->tx.message.sent;

	read.sink_to += sent;
	read.source_to += sent;
	read.size -= sent;
	rdmap_read_request_encode(&read, request->header);
	refuse_access(stream, request, denial);
}
