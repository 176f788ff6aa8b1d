/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/segmenter.h"

#include "util/macros.h"

enum ddp_denial ddp_send_segment(struct ddp_message *message, struct mpa_framer *framer,
				 uint8_t *out, size_t *size)
{
	struct ddp_header *header = &message->header;
	uint32_t room = framer->mulpdu - (uint32_t)ddp_header_size(header->tagged);
	uint32_t left = message->source.length - message->sent;
	uint32_t length = min(left, room);
	uint8_t header_bytes[DDP_UNTAGGED_HEADER_SIZE];
	struct span parts[1 + DDP_MAX_SGE];
	size_t count;
	enum ddp_denial denial =
		ddp_buffer_map(&message->source, message->sent, length, parts + 1, &count);

	if (denial)
		return denial;
	/* RFC 5041 5.2: a zero-length message is one segment too. */
	header->last = length == left;
	parts[0] = (struct span){ header_bytes, ddp_header_encode(header, header_bytes) };
	*size = mpa_frame(framer, parts, 1 + count, out);

	message->sent += length;
	header->to += length;
	header->mo += length;
	return DDP_ALLOWED;
}
