/* SPDX-License-Identifier: BSD-2-Clause */
#include "ddp/segmenter.h"

#include "util/macros.h"

struct framing {
	struct mpa_framer *framer;
	const struct span *parts;
	size_t count;
	uint8_t *out;
	size_t size;
};

static void frame(void *argument)
{
	struct framing *framing = argument;

	framing->size = mpa_frame(framing->framer, framing->parts, framing->count, framing->out);
}

enum ddp_denial ddp_send_segment(struct ddp_message *message, struct mpa_framer *framer,
				 uint8_t *out, size_t *size)
{
	struct ddp_header *header = &message->header;
	uint32_t room = framer->mulpdu - (uint32_t)ddp_header_size(header->tagged);
	uint32_t left = message->source.length - message->sent;
	uint32_t length = min(left, room);
	uint8_t header_bytes[DDP_UNTAGGED_HEADER_SIZE];
	struct span parts[1 + DDP_MAX_SGE];
	struct framing framing = { .framer = framer, .parts = parts, .out = out };
	struct ddp_access access = { frame, &framing, message->source.sges,
				     message->source.sge_count };
	size_t count;
	enum ddp_denial denial =
		ddp_buffer_map(&message->source, message->sent, length, parts + 1, &count);

	if (denial)
		return denial;
	/* RFC 5041 5.2: a zero-length message is one segment too. */
	header->last = length == left;
	parts[0] = (struct span){ header_bytes, ddp_header_encode(header, header_bytes) };
	framing.count = 1 + count;
	denial = ddp_run_access(message->source.scope, &access);
	if (denial) {
		header->last = false;
		return denial;
	}
	*size = framing.size;

	message->sent += length;
	header->to += length;
	header->mo += length;
	return DDP_ALLOWED;
}
