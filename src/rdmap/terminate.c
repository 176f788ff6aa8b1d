/* SPDX-License-Identifier: BSD-2-Clause */
#include "rdmap/terminate.h"

#include <string.h>

#include "util/bytes.h"

#define CONTROL_SIZE 4
#define SEGMENT_LENGTH_SIZE 2
#define HEADER_BITS (RNIC_TERMINATE_M | RNIC_TERMINATE_D | RNIC_TERMINATE_R)

/* The bit-fields of Linux's siw put M, D and R here. */
#define SIW_M 0x01
#define SIW_D 0x02
#define SIW_R 0x04

size_t rdmap_terminate_encode(const struct rdmap_error *error, uint8_t *out)
{
	size_t size = CONTROL_SIZE;

	store_be32(out, (uint32_t)error->cause << 16);
	if (error->has_length) {
		out[2] |= RNIC_TERMINATE_M;
		store_be16(out + size, error->segment_length);
		size += SEGMENT_LENGTH_SIZE;
	}
	if (error->ddp_header.length) {
		out[2] |= RNIC_TERMINATE_D;
		memcpy(out + size, error->ddp_header.data, error->ddp_header.length);
		size += error->ddp_header.length;
	}
	if (error->read_request) {
		out[2] |= RNIC_TERMINATE_R;
		memcpy(out + size, error->read_request, RDMAP_READ_REQUEST_SIZE);
		size += RDMAP_READ_REQUEST_SIZE;
	}
	return size;
}

static uint16_t swap_layer_and_etype(uint16_t cause)
{
	return (uint16_t)((cause & 0x0f00) << 4 | (cause & 0xf000) >> 4 | (cause & 0x00ff));
}

/*
 * Its reserved bits alone do not give siw away, since a receiver must ignore those (RFC 5040 4.8).
 * They must announce headers that are there, or the cause must make sense only when swapped.
 */
static bool in_siw_layout(const uint8_t *data, size_t length)
{
	uint16_t cause = load_be16(data);

	if (data[2] & ~(SIW_M | SIW_D | SIW_R) || !rdmap_code_name(swap_layer_and_etype(cause)))
		return false;
	return (data[2] && length > CONTROL_SIZE) || !rdmap_code_name(cause);
}

/* Returns the M, D and R bits that the Terminate Control field announces. */
static uint8_t parse_control(const uint8_t *data, size_t length, struct rnic_terminate *terminate)
{
	uint16_t cause = load_be16(data);
	uint8_t bits = data[2] & HEADER_BITS;

	if (in_siw_layout(data, length)) {
		terminate->siw_layout = true;
		cause = swap_layer_and_etype(cause);
		bits = (data[2] & SIW_M ? RNIC_TERMINATE_M : 0) |
		       (data[2] & SIW_D ? RNIC_TERMINATE_D : 0) |
		       (data[2] & SIW_R ? RNIC_TERMINATE_R : 0);
	}
	terminate->layer = cause >> 12;
	terminate->etype = cause >> 8 & 0x0f;
	terminate->code = cause & 0xff;
	return bits;
}

static size_t parse_ddp_header(const uint8_t *data, size_t length, struct rnic_terminate *terminate)
{
	struct ddp_header header;
	size_t size = ddp_header_parse(data, length, &header);

	if (!size)
		return 0;
	terminate->bits |= RNIC_TERMINATE_D;
	terminate->segment = (struct rnic_terminated_segment){
		.tagged = header.tagged,
		.last = header.last,
		.opcode = rdmap_opcode(&header),
		.stag = header.tagged ? header.stag : header.ulp_word,
		.to = header.to,
		.qn = header.qn,
		.msn = header.msn,
		.mo = header.mo,
	};
	return size;
}

static void parse_read_request(const uint8_t *data, struct rnic_terminate *terminate)
{
	struct rdmap_read_request request = rdmap_read_request_parse(data);

	terminate->bits |= RNIC_TERMINATE_R;
	terminate->read = (struct rnic_terminated_read){
		.sink_stag = request.sink_stag,
		.sink_to = request.sink_to,
		.size = request.size,
		.source_stag = request.source_stag,
		.source_to = request.source_to,
	};
}

static void parse_returned(uint8_t announced, const uint8_t *data, size_t length,
			   struct rnic_terminate *terminate)
{
	size_t at = CONTROL_SIZE;

	/* RFC 5040 4.8: with D the length field is present, even if M does not vouch for it. */
	if (announced & (RNIC_TERMINATE_M | RNIC_TERMINATE_D)) {
		if (length < at + SEGMENT_LENGTH_SIZE)
			return;
		if (announced & RNIC_TERMINATE_M) {
			terminate->bits |= RNIC_TERMINATE_M;
			terminate->segment_length = load_be16(data + at);
		}
		at += SEGMENT_LENGTH_SIZE;
	}
	if (announced & RNIC_TERMINATE_D) {
		size_t size = parse_ddp_header(data + at, length - at, terminate);

		if (!size)
			return;
		at += size;
	} else if (length >= RDMAP_MAX_TERMINATE) {
		/* RFC 5040 7.1 can be read as zero-filling the fields whose bits are clear. */
		at = RDMAP_MAX_TERMINATE - RDMAP_READ_REQUEST_SIZE;
	}
	if (announced & RNIC_TERMINATE_R && length >= at + RDMAP_READ_REQUEST_SIZE)
		parse_read_request(data + at, terminate);
}

void rdmap_terminate_parse(const uint8_t *data, size_t length, struct rnic_terminate *terminate)
{
	uint8_t announced;

	*terminate = (struct rnic_terminate){
		.malformed = true,
		.raw_len = (uint32_t)min(length, sizeof(terminate->raw)),
	};
	memcpy(terminate->raw, data, terminate->raw_len);
	if (length < CONTROL_SIZE)
		return;
	announced = parse_control(data, length, terminate);
	parse_returned(announced, data, length, terminate);
	terminate->malformed = terminate->bits != announced;
}
