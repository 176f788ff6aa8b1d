/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The packets that carry UD and UC messages over UDP, as docs/datagrams.md lays them out. A packet
 * is a link header, a segment of a message if it is of the kind DATA, and a CRC32c. This is pure.
 */
#ifndef DATAGRAM_FORMAT_H
#define DATAGRAM_FORMAT_H

#include <softrnic/datagram.h>

#include "util/span.h"

#define LINK_HEADER_SIZE 32
#define UD_HEADER_SIZE 20
#define UC_HEADER_SIZE 36
#define PACKET_CRC_SIZE 4
#define UC_MAX_PAYLOAD 32768
#define PACKET_OVERHEAD (LINK_HEADER_SIZE + UC_HEADER_SIZE + PACKET_CRC_SIZE)
#define PACKET_MAX_SIZE (PACKET_OVERHEAD + UC_MAX_PAYLOAD)
#define FLOW_LABEL_MASK 0xfffffU

enum packet_kind {
	PACKET_DATA,
	PACKET_ACK,
	PACKET_PROBE, /* it asks for an ACK, and its sequence is that of the next DATA */
	PACKET_NO_QP, /* it answers a DATA or a PROBE for a QP that does not exist */
	PACKET_KINDS,
};

enum packet_flags {
	PACKET_ACK_NOW = 1 << 0, /* the ACK of this DATA must not wait for one to ride on */
	PACKET_GAP = 1 << 1,	 /* a packet of the round @ack_round was lost */
};

struct link_header {
	enum packet_kind kind;
	uint8_t flags; /* enum packet_flags */
	uint32_t dest_qp, src_qp;
	/* These speak of the packets that the source sends. */
	uint8_t round;
	uint32_t session, sequence, oldest;
	/* These speak of the packets that it receives. */
	uint8_t ack_round;
	uint32_t ack_session, ack;
};

enum segment_opcode {
	SEGMENT_UD_SEND,
	SEGMENT_UC_SEND,
	SEGMENT_UC_WRITE,
	SEGMENT_OPCODES,
};

enum segment_flags {
	SEGMENT_IMMEDIATE = 1 << 0,
	SEGMENT_SOLICITED = 1 << 1,
};

/* The receiver of a UD message finds these in its GRH. */
struct route {
	uint32_t flow_label;
	uint8_t traffic_class, hop_limit;
};

struct segment {
	enum segment_opcode opcode;
	uint8_t flags; /* enum segment_flags */
	uint64_t immediate;
	uint32_t length, offset; /* of the whole message, and of the payload in it */
	struct span payload;
	/* Only UD has these. */
	struct route route;
	uint32_t qkey;
	/* Only UC has these. */
	uint32_t message;
	uint32_t stag;
	uint64_t to; /* where the whole Write begins */
};

enum packet_verdict {
	PACKET_VALID,
	PACKET_FOREIGN, /* it has no link header of this version */
	PACKET_BAD_CRC,
	PACKET_MALFORMED,
};

static inline size_t segment_header_size(enum segment_opcode opcode)
{
	return opcode == SEGMENT_UD_SEND ? UD_HEADER_SIZE : UC_HEADER_SIZE;
}

static inline bool segment_is_last(const struct segment *segment)
{
	return segment->offset + segment->payload.length == segment->length;
}

/* Returns the size of the packet that carries @segment. */
static inline size_t packet_size(const struct segment *segment)
{
	return LINK_HEADER_SIZE + segment_header_size(segment->opcode) + segment->payload.length +
	       PACKET_CRC_SIZE;
}

/* Writes the header of @segment into a @packet, and returns the place for its payload. */
uint8_t *segment_encode(const struct segment *segment, uint8_t *packet);
/* Writes the link header and the CRC of a packet whose segment, if it has one, is in place. */
void packet_seal(const struct link_header *header, struct span packet);

/* Reads the link header from the first bytes of a packet, and checks no CRC. */
bool link_header_parse(struct span bytes, struct link_header *header);
/* Reads the segment of a DATA packet, and returns whether it is well formed. */
bool segment_parse(struct span packet, struct segment *segment);
/* Checks a whole packet. It fills @header unless that is foreign, and @segment for a valid DATA. */
enum packet_verdict packet_check(struct span packet, struct link_header *header,
				 struct segment *segment);

#endif
