/* SPDX-License-Identifier: BSD-2-Clause */
#include "datagram/format.h"

#include "mpa/crc32c.h"
#include "util/bytes.h"

#define MAGIC 0x7344 /* "sD" */
#define VERSION 1
#define NUMBER_MASK 0xffffffU

uint8_t *segment_encode(const struct segment *segment, uint8_t *packet)
{
	uint8_t *out = packet + LINK_HEADER_SIZE;

	out[0] = (uint8_t)segment->opcode;
	out[1] = segment->flags;
	store_be64(out + 8, segment->immediate);
	if (segment->opcode == SEGMENT_UD_SEND) {
		out[2] = segment->route.traffic_class;
		out[3] = segment->route.hop_limit;
		store_be32(out + 4, segment->route.flow_label);
		store_be32(out + 16, segment->qkey);
		return out + UD_HEADER_SIZE;
	}
	store_be16(out + 2, 0);
	store_be32(out + 4, segment->message);
	store_be32(out + 16, segment->length);
	store_be32(out + 20, segment->offset);
	store_be32(out + 24, segment->stag);
	store_be64(out + 28, segment->to);
	return out + UC_HEADER_SIZE;
}

void packet_seal(const struct link_header *header, struct span packet)
{
	size_t covered = packet.length - PACKET_CRC_SIZE;
	uint8_t *out = packet.data;

	store_be16(out, MAGIC);
	out[2] = (uint8_t)(VERSION << 4 | header->kind);
	out[3] = header->flags;
	store_be32(out + 4, (uint32_t)header->round << 24 | header->dest_qp);
	store_be32(out + 8, (uint32_t)header->ack_round << 24 | header->src_qp);
	store_be32(out + 12, header->session);
	store_be32(out + 16, header->sequence);
	store_be32(out + 20, header->oldest);
	store_be32(out + 24, header->ack_session);
	store_be32(out + 28, header->ack);
	/* The CRC has the byte order that it has in MPA. */
	store_le32(out + covered, crc32c(out, covered));
}

bool link_header_parse(struct span bytes, struct link_header *header)
{
	const uint8_t *in = bytes.data;

	if (bytes.length < LINK_HEADER_SIZE || load_be16(in) != MAGIC || in[2] >> 4 != VERSION)
		return false;
	*header = (struct link_header){
		.kind = in[2] & 0xf,
		.flags = in[3],
		.round = in[4],
		.dest_qp = load_be32(in + 4) & NUMBER_MASK,
		.ack_round = in[8],
		.src_qp = load_be32(in + 8) & NUMBER_MASK,
		.session = load_be32(in + 12),
		.sequence = load_be32(in + 16),
		.oldest = load_be32(in + 20),
		.ack_session = load_be32(in + 24),
		.ack = load_be32(in + 28),
	};
	return true;
}

bool segment_parse(struct span packet, struct segment *segment)
{
	uint8_t *in = packet.data + LINK_HEADER_SIZE;
	size_t rest = packet.length - LINK_HEADER_SIZE - PACKET_CRC_SIZE, size;

	if (!rest || in[0] >= SEGMENT_OPCODES || rest < segment_header_size(in[0]))
		return false;
	size = segment_header_size(in[0]);
	*segment = (struct segment){
		.opcode = in[0],
		.flags = in[1],
		.immediate = load_be64(in + 8),
		.payload = { in + size, rest - size },
	};
	if (segment->opcode == SEGMENT_UD_SEND) {
		segment->route =
			(struct route){ load_be32(in + 4) & FLOW_LABEL_MASK, in[2], in[3] };
		segment->qkey = load_be32(in + 16);
		segment->length = (uint32_t)segment->payload.length;
		return segment->payload.length <= RNIC_UD_MAX_LENGTH;
	}
	segment->message = load_be32(in + 4);
	segment->length = load_be32(in + 16);
	segment->offset = load_be32(in + 20);
	segment->stag = load_be32(in + 24);
	segment->to = load_be64(in + 28);
	return segment->payload.length <= UC_MAX_PAYLOAD && segment->offset <= segment->length &&
	       segment->payload.length <= segment->length - segment->offset &&
	       (segment->payload.length || !segment->length);
}

enum packet_verdict packet_check(struct span packet, struct link_header *header,
				 struct segment *segment)
{
	size_t covered = packet.length - PACKET_CRC_SIZE;

	if (!link_header_parse(packet, header))
		return PACKET_FOREIGN;
	if (covered < LINK_HEADER_SIZE ||
	    load_le32(packet.data + covered) != crc32c(packet.data, covered))
		return PACKET_BAD_CRC;
	if (header->kind >= PACKET_KINDS || (header->kind != PACKET_NO_QP && !header->session) ||
	    header->sequence - header->oldest > INT32_MAX)
		return PACKET_MALFORMED;
	if (header->kind == PACKET_DATA)
		return segment_parse(packet, segment) ? PACKET_VALID : PACKET_MALFORMED;
	return covered == LINK_HEADER_SIZE ? PACKET_VALID : PACKET_MALFORMED;
}
