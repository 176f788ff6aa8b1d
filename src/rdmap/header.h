/* SPDX-License-Identifier: BSD-2-Clause */
/* RDMAP's messages and their headers (RFC 5040 4, RFC 7306 4 to 6). */
#ifndef RDMAP_HEADER_H
#define RDMAP_HEADER_H

#include "ddp/header.h"

#define RDMAP_VERSION 1

#define RDMAP_READ_REQUEST_SIZE 28
#define RDMAP_IMMEDIATE_SIZE 8
#define RDMAP_ATOMIC_REQUEST_SIZE 52
/* RFC 7306 figure 6. Its section 4 says 32 in error. */
#define RDMAP_ATOMIC_RESPONSE_SIZE 12

enum rdmap_opcode {
	RDMAP_WRITE = 0,
	RDMAP_READ_REQUEST = 1,
	RDMAP_READ_RESPONSE = 2,
	RDMAP_SEND = 3,
	RDMAP_SEND_INVALIDATE = 4,
	RDMAP_SEND_SE = 5,
	RDMAP_SEND_SE_INVALIDATE = 6,
	RDMAP_TERMINATE = 7,
	RDMAP_IMMEDIATE = 8,
	RDMAP_IMMEDIATE_SE = 9,
	RDMAP_ATOMIC_REQUEST = 10,
	RDMAP_ATOMIC_RESPONSE = 11,
	RDMAP_OPCODES = 16,
};

enum rdmap_queue {
	RDMAP_QN_SEND = 0,
	RDMAP_QN_REQUEST = 1,
	RDMAP_QN_TERMINATE = 2,
	RDMAP_QN_ATOMIC_RESPONSE = 3,
	RDMAP_QUEUES = 4,
};

struct rdmap_opcode_info {
	const char *name; /* NULL if the opcode is reserved */
	bool tagged;
	enum rdmap_queue qn;
	uint8_t size; /* of a message that is only a header of fixed size; otherwise 0 */
	bool solicited;
	bool invalidates;
	bool rfc7306;
};

extern const struct rdmap_opcode_info rdmap_opcodes[RDMAP_OPCODES];

/* RFC 5040 4.1: the control field is | RV: 2 bits | reserved: 2 | opcode: 4 | */
static inline unsigned int rdmap_version(const struct ddp_header *header)
{
	return header->ulp_control >> 6;
}

static inline enum rdmap_opcode rdmap_opcode(const struct ddp_header *header)
{
	return (enum rdmap_opcode)(header->ulp_control & 0x0f);
}

/* The DDP header with which such a message starts, less its STag, TO or MSN. */
static inline struct ddp_header rdmap_ddp_header(enum rdmap_opcode opcode)
{
	return (struct ddp_header){
		.tagged = rdmap_opcodes[opcode].tagged,
		.ulp_control = (uint8_t)(RDMAP_VERSION << 6 | opcode),
		.qn = rdmap_opcodes[opcode].qn,
	};
}

/* RFC 5040 figure 6 */
struct rdmap_read_request {
	uint32_t sink_stag;
	uint64_t sink_to;
	uint32_t size;
	uint32_t source_stag;
	uint64_t source_to;
};

/* RFC 7306 figure 5 */
enum rdmap_atomic_code {
	RDMAP_FETCH_ADD = 0,
	RDMAP_CMP_SWAP = 2,
};

/* RFC 7306 figure 4 */
struct rdmap_atomic_request {
	uint8_t code; /* enum rdmap_atomic_code, if it is a known one */
	uint32_t id;
	uint32_t stag;
	uint64_t to;
	uint64_t data;
	uint64_t mask;
	uint64_t compare;
	uint64_t compare_mask;
};

/* RFC 7306 figure 6 */
struct rdmap_atomic_response {
	uint32_t id;
	uint64_t original;
};

void rdmap_read_request_encode(const struct rdmap_read_request *request, uint8_t *out);
struct rdmap_read_request rdmap_read_request_parse(const uint8_t *data);

void rdmap_atomic_request_encode(const struct rdmap_atomic_request *request, uint8_t *out);
struct rdmap_atomic_request rdmap_atomic_request_parse(const uint8_t *data);

void rdmap_atomic_response_encode(const struct rdmap_atomic_response *response, uint8_t *out);
struct rdmap_atomic_response rdmap_atomic_response_parse(const uint8_t *data);

#endif
