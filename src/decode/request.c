/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins Read and atomic requests to their responses (RFC 5040 5.2, RFC 7306 5.2). */
#include <byteswap.h>

#include "decode/memory.h"
#include "decode/state.h"

/* This is twice the largest IRD that a startup frame can state. */
#define QUEUE_MAX 32768
#define SEARCH_MAX 256

static struct request *queue_at(const struct request_queue *queue, size_t index)
{
	return &queue->ring[(queue->first + index) % queue->capacity];
}

static struct request queue_take(struct request_queue *queue, size_t index)
{
	struct request request = *queue_at(queue, index);

	queue->first += index + 1;
	queue->count -= index + 1;
	return request;
}

static void queue_add(struct connection *connection, struct request_queue *queue,
		      struct request request)
{
	if (queue->count == QUEUE_MAX) {
		queue_take(queue, 0);
		connection->incomplete = true;
	}
	if (queue->count == queue->capacity) {
		size_t capacity = max(2 * queue->capacity, 4);
		struct request *ring = must_have(calloc(capacity, sizeof(*ring)));

		for (size_t i = 0; i < queue->count; i++)
			ring[i] = *queue_at(queue, i);
		free(queue->ring);
		*queue = (struct request_queue){ ring, 0, queue->count, capacity };
	}
	*queue_at(queue, queue->count++) = request;
}

static struct request decode_read(const struct segment *segment)
{
	struct rdmap_read_request read = rdmap_read_request_parse(segment->payload);
	struct record *record = segment->record;

	record_number(record, "read_size", read.size);
	record_number(record, "source_stag", read.source_stag);
	record_wide(record, "source_to", read.source_to);
	record_number(record, "sink_stag", read.sink_stag);
	record_wide(record, "sink_to", read.sink_to);
	record_say(record, "%llu %s from " PLACE_FORMAT " into " PLACE_FORMAT,
		   COUNTED(read.size, "byte"), read.source_stag, read.source_to, read.sink_stag,
		   read.sink_to);
	segment->past->sink_stag = read.sink_stag;
	segment->past->source_stag = read.source_stag;
	return (struct request){ .sink_to = read.sink_to,
				 .key = read.sink_stag,
				 .size = read.size };
}

static struct request decode_atomic(const struct segment *segment)
{
	struct rdmap_atomic_request atomic = rdmap_atomic_request_parse(segment->payload);
	struct record *record = segment->record;

	record_number(record, "atomic_opcode", atomic.code);
	record_number(record, "request_id", atomic.id);
	record_number(record, "remote_stag", atomic.stag);
	record_wide(record, "remote_to", atomic.to);
	if (atomic.code == RDMAP_FETCH_ADD)
		record_say(record, "FetchAdd 0x%" PRIx64, atomic.data);
	else if (atomic.code == RDMAP_CMP_SWAP)
		record_say(record, "CmpSwap 0x%" PRIx64 " for 0x%" PRIx64, atomic.compare,
			   atomic.data);
	else
		violation(record, "atomic-opcode", "RFC 7306 5.2.1",
			  "atomic operation %u is not defined", atomic.code);
	record_say(record, PLACE_FORMAT, atomic.stag, atomic.to);
	/* The rule is about the address behind the TO, which the wire does not show. */
	if (atomic.to % 8)
		warning(record, "atomic-alignment", "RFC 7306 5.2.1",
			"the TO is not a multiple of 8, but the target must be 64-bit aligned");
	return (struct request){ .key = atomic.id };
}

static void check_depth(const struct segment *segment, size_t outstanding)
{
	const struct mpa_startup *own = &segment->own->startup, *peer = &segment->peer->startup;
	/* RFC 6581 9.1: an initiator raises its IRD to the responder's ORD, or terminates. */
	size_t ird = segment->record->from == RESPONDER ? max(peer->ird, own->ord) : peer->ird;

	if (peer->enhanced && ird != MPA_DEPTH_UNSTATED && outstanding > ird)
		violation(segment->record, "ird-exceeded", "RFC 6581 9.1",
			  "%zu requests are outstanding, but the %s's IRD is %zu", outstanding,
			  role_name(!segment->record->from), ird);
}

void request_decode(const struct segment *segment, bool is_rtr)
{
	bool is_read = rdmap_opcode(&segment->header) == RDMAP_READ_REQUEST;
	struct request request = { .opaque = true };
	struct half *own = segment->own;
	size_t outstanding;

	if (segment_holds(segment, segment->info->size))
		request = is_read ? decode_read(segment) : decode_atomic(segment);
	if (!segment->header.last)
		return;
	request.frame = segment->record->frame;
	queue_add(segment->connection, is_read ? &own->reads : &own->atomics, request);
	if (segment->connection->incomplete)
		return;
	/* A Read whose Response has begun is off the queue, but outstanding still. */
	outstanding = own->reads.count + own->atomics.count +
		      !!segment->peer->messages[RDMAP_QUEUES + 1].first_frame;
	record_number(segment->record, "outstanding", outstanding);
	record_say(segment->record, "%zu outstanding", outstanding);
	if (!is_rtr)
		check_depth(segment, outstanding);
}

/* Returns the Request Identifier of an Atomic Response, which must be long enough to hold one. */
static uint32_t response_id(const struct segment *segment)
{
	return rdmap_atomic_response_parse(segment->payload).id;
}

static bool fits(const struct segment *segment, const struct request *request)
{
	if (request->opaque)
		return true;
	if (!segment->header.tagged)
		return !segment_holds(segment, RDMAP_ATOMIC_RESPONSE_SIZE) ||
		       response_id(segment) == request->key;
	/* RFC 5041 5.2: a zero-length segment's STag and TO are not checked. */
	return (!request->size && !segment->length) ||
	       (segment->header.stag == request->key && segment->header.to == request->sink_to);
}

/* RFC 5041 5.3: a Read Response of several segments need not begin with its first byte. */
static bool may_begin(const struct segment *segment, const struct request *request)
{
	const struct ddp_header *header = &segment->header;
	bool in_sink =
		header->stag == request->key && header->to - request->sink_to < request->size;

	return !header->last && (in_sink || !segment->length);
}

/*
 * When frames are missing, order cannot pair a Response with its request. So a request is chosen
 * only if no other fits.
 */
static struct request search(const struct segment *segment, struct request_queue *queue)
{
	size_t first = 0, fitting = 0;
	struct request request;

	for (size_t i = min(queue->count, SEARCH_MAX); i--;) {
		if (fits(segment, queue_at(queue, i))) {
			first = i;
			fitting++;
		}
	}
	request = fitting ? queue_take(queue, first) : (struct request){ 0 };
	return fitting == 1 ? request : (struct request){ 0 };
}

struct request response_begin(const struct segment *segment)
{
	bool is_read = segment->header.tagged;
	struct request_queue *queue = is_read ? &segment->peer->reads : &segment->peer->atomics;
	const char *rfc = is_read ? "RFC 5040 5.2.2" : "RFC 7306 5.2.2";
	struct record *record = segment->record;
	struct request request;

	if (segment_holds(segment, RDMAP_ATOMIC_RESPONSE_SIZE)) {
		uint64_t original = rdmap_atomic_response_parse(segment->payload).original;

		record_number(record, "request_id", response_id(segment));
		record_wide(record, "original", original);
		record_say(record, "the value was 0x%" PRIx64, original);
	}
	if (segment->connection->incomplete)
		return search(segment, queue);
	if (!queue->count) {
		violation(record, "response-unasked", rfc, "no request awaits this response");
		return (struct request){ 0 };
	}
	request = queue_take(queue, 0);
	if (fits(segment, &request) || (is_read && may_begin(segment, &request)))
		return request;
	request.mismatched = true;
	if (is_read)
		violation(record, "response-mismatch", rfc,
			  "the oldest Read, #%" PRIu64 ", asked for its data at " PLACE_FORMAT "%s",
			  request.frame, request.key, request.sink_to,
			  request.key != segment->header.stag &&
					  request.key == bswap_32(segment->header.stag)
				  ? "; it seems to be little-endian"
				  : "");
	else
		violation(record, "response-mismatch", rfc,
			  "the oldest Atomic Request, #%" PRIu64 ", has the identifier %" PRIu32,
			  request.frame, request.key);
	return request;
}

void response_end(const struct segment *segment, const struct message *message, uint64_t length)
{
	const struct request *request = &message->request;

	if (!segment->header.tagged || request->opaque || message->scattered ||
	    segment->connection->incomplete)
		return;
	if (length != request->size)
		violation(segment->record, "response-length", "RFC 5040 5.2.2",
			  "the Response has %" PRIu64 " bytes, but #%" PRIu64 " asked for %" PRIu32,
			  length, request->frame, request->size);
	else if (length && message->sent.base != request->sink_to && !request->mismatched)
		violation(segment->record, "response-mismatch", "RFC 5040 5.2.2",
			  "the Response starts at TO 0x%" PRIx64 ", but #%" PRIu64
			  " asked for its data at " PLACE_FORMAT,
			  message->sent.base, request->frame, request->key, request->sink_to);
}
