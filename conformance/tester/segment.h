/* SPDX-License-Identifier: BSD-2-Clause */
/* DDP segments with their RDMAP headers (RFC 5041 section 4, RFC 5040 section 4, RFC 7306). */
#ifndef CONFORM_SEGMENT_H
#define CONFORM_SEGMENT_H

#include "fpdu.h"

enum opcode {
	WRITE,
	READ_REQUEST,
	READ_RESPONSE,
	SEND,
	SEND_INVALIDATE,
	SEND_SE,
	SEND_SE_INVALIDATE,
	TERMINATE,
	IMMEDIATE,
	IMMEDIATE_SE,
	ATOMIC_REQUEST,
	ATOMIC_RESPONSE,
	OPCODES_DEFINED
};

enum {
	TAGGED_HEADER = 14,
	UNTAGGED_HEADER = 18,
	READ_HEADER = 28,
	ATOMIC_HEADER = 52
};
enum {
	FETCH_ADD = 0,
	COMPARE_SWAP = 2
};

/* Every field can be set to anything: the tester sends what it is told to. */
struct segment {
	struct framing framing;
	bool tagged, last;
	uint8_t ddp_reserved, ddp_version, rdmap_version, rdmap_reserved, opcode;
	uint8_t opcode_error; /* the bits to invert on the wire; `opcode` still picks the headers */
	uint32_t stag;	      /* in an untagged segment, the Invalidate STag */
	uint32_t qn, msn, mo;
	uint64_t to;
	struct {
		uint32_t sink_stag, size, stag;
		uint64_t sink_to, to;
	} read;
	struct {
		uint32_t code, id, stag; /* `code` includes the reserved bits above it */
		uint64_t to, data, mask, compare, compare_mask;
	} atomic;
	const uint8_t *data; /* what follows the headers above */
	size_t len;

	size_t cut;	  /* bytes to leave off the end of the ULPDU */
	struct fpdu fpdu; /* as it was sent or received */
};

/* Builds a segment of the right kind for its opcode. An untagged one takes its queue's next MSN. */
struct segment segment_of(struct conn *c, enum opcode opcode, size_t len);
/* Builds the segment that carries the `len` bytes of a message from `offset` on. */
struct segment part_of(const struct segment *message, size_t offset, size_t len);

/* queue() frames a segment and holds it until the next flush. The put functions send at once. */
void queue(struct conn *c, struct segment *s);
void put(struct conn *c, struct segment *s);
void put_with_bad_crc(struct conn *c, struct segment *s);
/* Does what queue() does, but leaves the transcript alone. */
void frame_segment(struct conn *c, struct segment *s);
/* Cuts a message into segments of `payload` bytes. */
void queue_message(struct conn *c, const struct segment *message, size_t payload);
void put_message(struct conn *c, const struct segment *message);

/* Reads a segment and checks the rules that hold for every segment. Returns false if none comes. */
bool get_segment(struct conn *c, struct segment *s, unsigned int ms);

size_t header_length(const struct segment *s);
const char *opcode_text(unsigned int opcode);
const char *segment_text(const struct segment *s);

#endif
