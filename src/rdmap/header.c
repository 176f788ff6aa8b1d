/* SPDX-License-Identifier: BSD-2-Clause */
#include "rdmap/header.h"

#include "util/bytes.h"

/* RFC 5040 figures 4 and 5, RFC 7306 figures 2 and 3 */
/* clang-format off */
const struct rdmap_opcode_info rdmap_opcodes[RDMAP_OPCODES] = {
	[RDMAP_WRITE]              = { "RDMA Write", .tagged = true },
	[RDMAP_READ_REQUEST]       = { "RDMA Read Request", .qn = RDMAP_QN_REQUEST,
				       .size = RDMAP_READ_REQUEST_SIZE },
	[RDMAP_READ_RESPONSE]      = { "RDMA Read Response", .tagged = true },
	[RDMAP_SEND]               = { "Send", .qn = RDMAP_QN_SEND },
	[RDMAP_SEND_INVALIDATE]    = { "Send with Invalidate", .qn = RDMAP_QN_SEND,
				       .invalidates = true },
	[RDMAP_SEND_SE]            = { "Send with SE", .qn = RDMAP_QN_SEND, .solicited = true },
	[RDMAP_SEND_SE_INVALIDATE] = { "Send with SE and Invalidate", .qn = RDMAP_QN_SEND,
				       .solicited = true, .invalidates = true },
	[RDMAP_TERMINATE]          = { "Terminate", .qn = RDMAP_QN_TERMINATE },
	[RDMAP_IMMEDIATE]          = { "Immediate Data", .qn = RDMAP_QN_SEND,
				       .size = RDMAP_IMMEDIATE_SIZE, .rfc7306 = true },
	[RDMAP_IMMEDIATE_SE]       = { "Immediate Data with SE", .qn = RDMAP_QN_SEND,
				       .size = RDMAP_IMMEDIATE_SIZE, .solicited = true,
				       .rfc7306 = true },
	[RDMAP_ATOMIC_REQUEST]     = { "Atomic Request", .qn = RDMAP_QN_REQUEST,
				       .size = RDMAP_ATOMIC_REQUEST_SIZE, .rfc7306 = true },
	[RDMAP_ATOMIC_RESPONSE]    = { "Atomic Response", .qn = RDMAP_QN_ATOMIC_RESPONSE,
				       .size = RDMAP_ATOMIC_RESPONSE_SIZE, .rfc7306 = true },
};
/* clang-format on */

void rdmap_read_request_encode(const struct rdmap_read_request *request, uint8_t *out)
{
	store_be32(out, request->sink_stag);
	store_be64(out + 4, request->sink_to);
	store_be32(out + 12, request->size);
	store_be32(out + 16, request->source_stag);
	store_be64(out + 20, request->source_to);
}

struct rdmap_read_request rdmap_read_request_parse(const uint8_t *data)
{
	return (struct rdmap_read_request){
		.sink_stag = load_be32(data),
		.sink_to = load_be64(data + 4),
		.size = load_be32(data + 12),
		.source_stag = load_be32(data + 16),
		.source_to = load_be64(data + 20),
	};
}

void rdmap_atomic_request_encode(const struct rdmap_atomic_request *request, uint8_t *out)
{
	store_be32(out, request->code);
	store_be32(out + 4, request->id);
	store_be32(out + 8, request->stag);
	store_be64(out + 12, request->to);
	store_be64(out + 20, request->data);
	store_be64(out + 28, request->mask);
	store_be64(out + 36, request->compare);
	store_be64(out + 44, request->compare_mask);
}

struct rdmap_atomic_request rdmap_atomic_request_parse(const uint8_t *data)
{
	return (struct rdmap_atomic_request){
		.code = data[3] & 0x0f, /* RFC 7306 5.2.1: the 28 bits before it are ignored */
		.id = load_be32(data + 4),
		.stag = load_be32(data + 8),
		.to = load_be64(data + 12),
		.data = load_be64(data + 20),
		.mask = load_be64(data + 28),
		.compare = load_be64(data + 36),
		.compare_mask = load_be64(data + 44),
	};
}

void rdmap_atomic_response_encode(const struct rdmap_atomic_response *response, uint8_t *out)
{
	store_be32(out, response->id);
	store_be64(out + 4, response->original);
}

struct rdmap_atomic_response rdmap_atomic_response_parse(const uint8_t *data)
{
	return (struct rdmap_atomic_response){
		.id = load_be32(data),
		.original = load_be64(data + 4),
	};
}
