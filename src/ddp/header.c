/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/header.h"

#include "util/bytes.h"

/* RFC 5041 4.1. The other four bits are reserved: sent as zero, and not checked. */
#define CONTROL_T 0x80
#define CONTROL_L 0x40
#define CONTROL_DV 0x03

size_t ddp_header_encode(const struct ddp_header *header, uint8_t *out)
{
	out[0] = (header->tagged ? CONTROL_T : 0) | (header->last ? CONTROL_L : 0) | DDP_VERSION;
	out[1] = header->ulp_control;
	if (header->tagged) {
		store_be32(out + 2, header->stag);
		store_be64(out + 6, header->to);
	} else {
		store_be32(out + 2, header->ulp_word);
		store_be32(out + 6, header->qn);
		store_be32(out + 10, header->msn);
		store_be32(out + 14, header->mo);
	}
	return ddp_header_size(header->tagged);
}

size_t ddp_header_parse(const uint8_t *data, size_t length, struct ddp_header *header)
{
	if (!length || length < ddp_header_size(data[0] & CONTROL_T))
		return 0;
	*header = (struct ddp_header){
		.tagged = data[0] & CONTROL_T,
		.last = data[0] & CONTROL_L,
		.version = data[0] & CONTROL_DV,
		.ulp_control = data[1],
	};
	if (header->tagged) {
		header->stag = load_be32(data + 2);
		header->to = load_be64(data + 6);
	} else {
		header->ulp_word = load_be32(data + 2);
		header->qn = load_be32(data + 6);
		header->msn = load_be32(data + 10);
		header->mo = load_be32(data + 14);
	}
	return ddp_header_size(header->tagged);
}

bool ddp_segment_parse(struct span ulpdu, struct ddp_segment *segment)
{
	size_t size = ddp_header_parse(ulpdu.data, ulpdu.length, &segment->header);

	segment->bytes = ulpdu;
	if (size)
		segment->payload = (struct span){ ulpdu.data + size, ulpdu.length - size };
	return size;
}

enum ddp_error ddp_check_version(const struct ddp_header *header)
{
	if (header->version == DDP_VERSION)
		return DDP_OK;
	return header->tagged ? DDP_ERR_TAGGED_VERSION : DDP_ERR_UNTAGGED_VERSION;
}
