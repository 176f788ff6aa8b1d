/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * DDP (RFC 5041) cuts messages into segments, each of which says where its payload belongs:
 *
 *   tagged:    | T=1 L DV: 1 | RsvdULP: 1 | STag: 4 | TO: 8 |
 *   untagged:  | T=0 L DV: 1 | RsvdULP: 5 | QN: 4 | MSN: 4 | MO: 4 |
 *
 * A tagged segment names a buffer that the sink has advertised (stag.h). An untagged one goes to
 * the next buffer in a queue (untagged.h).
 */
#ifndef DDP_HEADER_H
#define DDP_HEADER_H

#include <stdbool.h>

#include "util/span.h"

#define DDP_VERSION 1
#define DDP_TAGGED_HEADER_SIZE 14
#define DDP_UNTAGGED_HEADER_SIZE 18

/* RFC 5041 7.2: each value holds the error type in its high byte, and the code in its low byte. */
enum ddp_error {
	DDP_OK = 0,
	DDP_ERR_STAG = 0x100,
	DDP_ERR_BOUNDS = 0x101,
	DDP_ERR_STREAM = 0x102,
	DDP_ERR_TO_WRAP = 0x103,
	DDP_ERR_TAGGED_VERSION = 0x104,
	DDP_ERR_QN = 0x201,
	DDP_ERR_NO_BUFFER = 0x202,
	DDP_ERR_MSN = 0x203,
	DDP_ERR_MO = 0x204,
	DDP_ERR_TOO_LONG = 0x205,
	DDP_ERR_UNTAGGED_VERSION = 0x206,
};

struct ddp_header {
	bool tagged;
	bool last;
	uint8_t version;     /* as received; DDP_VERSION is always sent */
	uint8_t ulp_control; /* RsvdULP's first byte */
	/* Only a tagged segment has these. */
	uint32_t stag;
	uint64_t to;
	/* Only an untagged segment has these. */
	uint32_t ulp_word; /* RsvdULP's other four bytes */
	uint32_t qn;
	uint32_t msn;
	uint32_t mo;
};

/* A received segment, whose spans point into the bytes that arrived. */
struct ddp_segment {
	struct ddp_header header;
	struct span bytes; /* the header and the payload */
	struct span payload;
};

static inline size_t ddp_header_size(bool tagged)
{
	return tagged ? DDP_TAGGED_HEADER_SIZE : DDP_UNTAGGED_HEADER_SIZE;
}

/* Writes the header to @out, and returns its size. */
size_t ddp_header_encode(const struct ddp_header *header, uint8_t *out);

/* Reads the header at @data. Returns its size, or 0 if @length is too short for it. */
size_t ddp_header_parse(const uint8_t *data, size_t length, struct ddp_header *header);

/*
 * Splits @ulpdu into header and payload. If it is shorter than its header, this returns false and
 * sets only segment->bytes.
 */
bool ddp_segment_parse(struct span ulpdu, struct ddp_segment *segment);

/* Returns DDP_OK, or the version error for the header's buffer model. */
enum ddp_error ddp_check_version(const struct ddp_header *header);

#endif
