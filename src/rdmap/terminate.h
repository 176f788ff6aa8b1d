/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The Terminate message (RFC 5040 4.8):
 *
 *   | Layer, EType: 1 | Error Code: 1 | M D R, reserved: 2 |
 *   | DDP Segment Length: 2, with M | DDP header: 14 or 18, with D | Read Request: 28, with R |
 */
#ifndef RDMAP_TERMINATE_H
#define RDMAP_TERMINATE_H

#include <softrnic/terminate.h>

#include "mpa/mpa.h"
#include "rdmap/header.h"
#include "util/text.h"

#define RDMAP_MAX_TERMINATE (4 + 2 + DDP_UNTAGGED_HEADER_SIZE + RDMAP_READ_REQUEST_SIZE)

/* RFC 5040 figure 9. A cause is the first 16 bits of a Terminate: layer, type and code. */
enum rdmap_cause {
	RDMAP_ERR_LOCAL = 0x0000,
	/* A local error may have any code. Ours says that a request of the sender's has failed. */
	RDMAP_ERR_LOCAL_REQUEST = 0x0001,
	RDMAP_ERR_STAG = 0x0100,
	RDMAP_ERR_BOUNDS = 0x0101,
	RDMAP_ERR_RIGHTS = 0x0102,
	RDMAP_ERR_STREAM = 0x0103,
	RDMAP_ERR_TO_WRAP = 0x0104,
	RDMAP_ERR_INVALIDATE = 0x0109,
	RDMAP_ERR_VERSION = 0x0205,
	RDMAP_ERR_OPCODE = 0x0206,
	RDMAP_ERR_STREAM_CATASTROPHE = 0x0207,
	RDMAP_ERR_UNSPECIFIED = 0x02ff,
};

#define RDMAP_DDP_CAUSE(error) (RNIC_LAYER_DDP << 12 | (error))
#define RDMAP_MPA_CAUSE(error) (RNIC_LAYER_LLP << 12 | (error))

/* An error, and the bytes that are to be returned with it. Each bit is set if its part is here. */
struct rdmap_error {
	uint16_t cause;
	const char *detail;	     /* tells this end's program more than the code can */
	bool has_length;	     /* M */
	uint16_t segment_length;     /* the whole ULPDU */
	struct span ddp_header;	     /* D */
	const uint8_t *read_request; /* R */
};

/* Writes at most RDMAP_MAX_TERMINATE bytes, and returns their number. */
size_t rdmap_terminate_encode(const struct rdmap_error *error, uint8_t *out);

/* Takes any bytes, and reads as much as is there. */
void rdmap_terminate_parse(const uint8_t *data, size_t length, struct rnic_terminate *terminate);

static inline uint16_t rdmap_cause(const struct rnic_terminate *terminate)
{
	return (uint16_t)(terminate->layer << 12 | terminate->etype << 8 | terminate->code);
}

/* Each returns NULL for a value that no RFC defines. */
const char *rdmap_layer_name(uint16_t cause);
const char *rdmap_etype_name(uint16_t cause);
const char *rdmap_code_name(uint16_t cause);

/* Adds the cause, the bits and the returned headers, as a phrase with no full stop. */
void rdmap_terminate_explain(const struct rnic_terminate *terminate, struct text *text);

#endif
