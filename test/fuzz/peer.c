/* SPDX-License-Identifier: BSD-2-Clause */
#include "rig.h"
#include "util/bytes.h"

#define FILLER 0x5c

void peer_frame(struct peer *peer)
{
	struct span ulpdu = { peer->ulpdu, peer->ulpdu_length };

	if (!peer->has_ulpdu || peer->wire_length + 2 * sizeof(peer->ulpdu) > sizeof(peer->wire))
		return;
	for (uint8_t *at; (at = memchr(ulpdu.data, SECRET, ulpdu.length));)
		*at = FILLER;
	peer->wire_length += mpa_frame(&peer->framer, &ulpdu, 1, peer->wire + peer->wire_length);
	peer->has_ulpdu = false;
}

/* Numbers the segment, and returns its payload. */
static uint8_t *begin(struct peer *peer, struct ddp_header header, size_t length)
{
	size_t size;

	peer_frame(peer);
	if (!header.tagged) {
		header.msn = DDP_FIRST_MSN + peer->msn[header.qn];
		header.mo = peer->mo[header.qn];
		peer->msn[header.qn] += header.last;
		peer->mo[header.qn] = header.last ? 0 : header.mo + length;
	}
	size = ddp_header_encode(&header, peer->ulpdu);
	peer->ulpdu_length = size + length;
	peer->has_ulpdu = true;
	return memset(peer->ulpdu + size, FILLER, length);
}

/* A message that is only a header, in one segment or, with @cut, in two. */
static void say_header(struct peer *peer, enum rdmap_opcode opcode, const uint8_t *bytes,
		       size_t length, size_t cut)
{
	struct ddp_header header = rdmap_ddp_header(opcode);

	cut %= length + 1;
	if (cut)
		memcpy(begin(peer, header, cut), bytes, cut);
	header.last = true;
	memcpy(begin(peer, header, length - cut), bytes + cut, length - cut);
}

/* A place in one of the buffers, or just outside it. */
static struct ddp_sge take_target(struct rig *rig)
{
	const struct ddp_tagged_buffer *buffer =
		&rig->memory.buffers[take(&rig->input, 1) % BUFFERS];
	struct ddp_sge target = { .stag = buffer->stag };

	target.to = buffer->base + (take(&rig->input, 2) + 16) % (REGION_SIZE + 32) - 16;
	target.length = take(&rig->input, 2) % (REGION_SIZE + 32);
	return target;
}

void peer_say(struct rig *rig)
{
	uint8_t choice = take(&rig->input, 1), bytes[RDMAP_ATOMIC_REQUEST_SIZE] = { 0 };
	enum rdmap_opcode opcode = choice % RDMAP_OPCODES;
	struct ddp_header header = rdmap_ddp_header(opcode);
	struct ddp_sge target = take_target(rig);
	bool whole = !(choice & 0x10), variant = choice & 0x20;

	if (opcode == RDMAP_READ_REQUEST)
		rdmap_read_request_encode(&(struct rdmap_read_request){ 0x7700, 0, target.length,
									target.stag, target.to },
					  bytes);
	else if (opcode == RDMAP_ATOMIC_REQUEST)
		rdmap_atomic_request_encode(
			&(struct rdmap_atomic_request){ variant ? RDMAP_CMP_SWAP : RDMAP_FETCH_ADD,
							choice, target.stag, target.to,
							target.length, choice >> 6, 0, choice },
			bytes);
	else if (variant)
		store_be64(bytes, RNIC_IMM_JOIN);

	if (rdmap_opcodes[opcode].size) {
		say_header(&rig->peer, opcode, bytes, rdmap_opcodes[opcode].size,
			   whole ? 0 : target.length);
		return;
	}
	header.last = whole;
	header.stag = header.ulp_word = target.stag;
	header.to = target.to;
	begin(&rig->peer, header, target.length);
}

void peer_answer(struct rig *rig)
{
	struct peer *peer = &rig->peer;
	struct heard_request *request = &peer->requests[peer->requests_answered % QUEUE_DEPTH];
	struct ddp_header header = rdmap_ddp_header(RDMAP_READ_RESPONSE);
	uint8_t bytes[RDMAP_ATOMIC_RESPONSE_SIZE];
	uint32_t part = take(&rig->input, 1);

	if (peer->requests_answered == peer->requests_heard)
		return;
	if (request->atomic) {
		rdmap_atomic_response_encode(&(struct rdmap_atomic_response){ request->id, 1 },
					     bytes);
		say_header(peer, RDMAP_ATOMIC_RESPONSE, bytes, sizeof(bytes), part);
		peer->requests_answered++;
		return;
	}
	header.last = !part || part >= request->read.size;
	header.stag = request->read.sink_stag;
	header.to = request->read.sink_to;
	begin(peer, header, header.last ? request->read.size : part);
	request->read.sink_to += part;
	request->read.size -= part;
	peer->requests_answered += header.last;
}

/* It returns the headers of the latest segment heard, whatever its control field claims. */
void peer_terminate(struct rig *rig)
{
	struct peer *peer = &rig->peer;
	uint8_t bytes[RDMAP_MAX_TERMINATE] = { 0 };
	size_t length;

	take_bytes(&rig->input, bytes, 6);
	memcpy(bytes + 6, peer->last_heard, sizeof(peer->last_heard));
	length = take(&rig->input, 1) % (sizeof(bytes) + 1);
	say_header(peer, RDMAP_TERMINATE, bytes, length, take(&rig->input, 1));
}

void peer_babble(struct rig *rig)
{
	struct peer *peer = &rig->peer;

	peer_frame(peer);
	peer->ulpdu_length = take_bytes(&rig->input, peer->ulpdu, take(&rig->input, 1));
	peer->has_ulpdu = true;
}

void peer_damage_segment(struct rig *rig)
{
	struct peer *peer = &rig->peer;
	uint8_t at = take(&rig->input, 1), value = take(&rig->input, 1);

	if (at < 0x80)
		peer->ulpdu[at] ^= value;
	else
		peer->ulpdu_length = value;
}

void peer_damage_wire(struct rig *rig)
{
	struct peer *peer = &rig->peer;
	size_t at = take(&rig->input, 2);
	uint8_t bits = take(&rig->input, 1);

	peer_frame(peer);
	if (peer->arrived < peer->wire_length)
		peer->wire[peer->arrived + at % (peer->wire_length - peer->arrived)] ^= bits;
}

static void hear_request(struct rig *rig, const struct ddp_segment *segment)
{
	struct peer *peer = &rig->peer;
	struct heard_request *request = &peer->requests[peer->requests_heard++ % QUEUE_DEPTH];
	const struct rnic_traffic *received = &rig->stream.counters.received;

	/* RFC 5040 6.1. A Read RTR may go even if ORD is 0. */
	require(peer->requests_heard <= received->read_responses + received->atomic_responses +
						max(rig->stream.mode.ord, 1));
	request->atomic = rdmap_opcode(&segment->header) == RDMAP_ATOMIC_REQUEST;
	if (request->atomic)
		request->id = rdmap_atomic_request_parse(segment->payload.data).id;
	else
		request->read = rdmap_read_request_parse(segment->payload.data);
}

/* A few such bytes could be the sum of atomics, or a stray CRC. */
static bool gives_secret_away(struct span payload)
{
	static const uint8_t run[] = { SECRET, SECRET, SECRET, SECRET, SECRET };

	return memmem(payload.data, payload.length, run, sizeof(run));
}

static void hear_segment(struct rig *rig, const struct ddp_segment *segment)
{
	struct peer *peer = &rig->peer;
	const struct ddp_header *header = &segment->header;
	enum rdmap_opcode opcode = rdmap_opcode(header);
	const struct rdmap_opcode_info *info = &rdmap_opcodes[opcode];

	require(!peer->heard_terminate);
	require(header->version == DDP_VERSION && rdmap_version(header) == RDMAP_VERSION);
	require(info->name && info->tagged == header->tagged);
	require(!info->size || (header->last && segment->payload.length == info->size));
	if (!header->tagged) {
		require(header->qn == info->qn);
		require(header->msn == DDP_FIRST_MSN + peer->heard_msn[header->qn]);
		peer->heard_msn[header->qn] += header->last;
	}
	if (opcode == RDMAP_READ_RESPONSE || opcode == RDMAP_ATOMIC_RESPONSE)
		require(!gives_secret_away(segment->payload));
	if (opcode == RDMAP_READ_REQUEST || opcode == RDMAP_ATOMIC_REQUEST)
		hear_request(rig, segment);
	peer->heard_terminate = opcode == RDMAP_TERMINATE;
	memcpy(peer->last_heard, segment->bytes.data,
	       min(segment->bytes.length, sizeof(peer->last_heard)));
}

void peer_hear(struct rig *rig, uint8_t *data, size_t length)
{
	struct mpa_fpdu fpdu;

	for (size_t at = 0; at < length; at += fpdu.size) {
		struct ddp_segment segment;

		require(!mpa_deframe(&rig->peer.deframer, data + at, length - at, &fpdu));
		require(fpdu.size && fpdu.ulpdu.length <= rig->stream.tx.framer.mulpdu);
		require(ddp_segment_parse(fpdu.ulpdu, &segment));
		hear_segment(rig, &segment);
		mpa_consume(&rig->peer.deframer, &fpdu);
	}
}
