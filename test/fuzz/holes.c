/* SPDX-License-Identifier: BSD-2-Clause */
#include "holes.h"

#include "fuzz.h"

void holes_init(struct holes *holes, const struct mpa_mode *mode)
{
	holes->deframer =
		(struct mpa_deframer){ .crc = mode->crc, .markers = mode->receive_markers };
	holes->length = holes->watched = holes->consumed = holes->response_bytes = 0;
	holes->lost = false;
	holes->first_hole = UINT64_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(holes->messages); i++)
		holes->messages[i].count = 0;
}

/* Returns the first offset from @at on that no part holds. */
static uint64_t first_missing(const struct watched_message *message, uint64_t at)
{
	for (size_t i = 0; i < message->count;) {
		const struct part *part = &message->parts[i++];

		if (at >= part->offset && at < part->offset + part->length) {
			at = part->offset + part->length;
			i = 0;
		}
	}
	return at;
}

static void judge(struct holes *holes, const struct watched_message *message,
		  const struct ddp_segment *last)
{
	bool tagged = last->header.tagged;
	uint64_t start = tagged && message->count ? UINT64_MAX : 0;
	uint64_t end = tagged ? 0 : last->header.mo + (uint64_t)last->payload.length;

	if (message->count > ARRAY_SIZE(message->parts)) {
		holes->response_bytes += UINT32_MAX;
		return;
	}
	for (size_t i = 0; tagged && i < message->count; i++) {
		start = min(start, message->parts[i].offset);
		end = max(end, message->parts[i].offset + message->parts[i].length);
	}
	if (first_missing(message, start) < end)
		holes->first_hole = min(holes->first_hole, holes->watched);
	else if (rdmap_opcode(&last->header) == RDMAP_READ_RESPONSE && end > start)
		holes->response_bytes += end - start;
}

static void watch_segment(struct holes *holes, const struct ddp_segment *segment)
{
	const struct ddp_header *header = &segment->header;
	bool response = rdmap_opcode(header) == RDMAP_READ_RESPONSE;
	struct watched_message *message =
		&holes->messages[header->tagged ? (uint32_t)RDMAP_QUEUES + response
						: header->qn % RDMAP_QUEUES];

	if (segment->payload.length && message->count++ < ARRAY_SIZE(message->parts))
		message->parts[message->count - 1] =
			(struct part){ header->tagged ? header->to : header->mo,
				       segment->payload.length };
	if (!header->last)
		return;
	judge(holes, message, segment);
	message->count = 0;
}

void holes_watch(struct holes *holes, const uint8_t *data, size_t length)
{
	struct mpa_fpdu fpdu;
	size_t at = 0;

	if (holes->lost)
		return;
	memcpy(holes->input + holes->length, data, length);
	holes->length += length;
	for (;; at += fpdu.size) {
		struct ddp_segment segment;

		holes->lost =
			mpa_deframe(&holes->deframer, holes->input + at, holes->length - at, &fpdu);
		if (holes->lost || !fpdu.size)
			break;
		holes->watched += fpdu.size;
		if (ddp_segment_parse(fpdu.ulpdu, &segment))
			watch_segment(holes, &segment);
		mpa_consume(&holes->deframer, &fpdu);
	}
	holes->length -= at;
	memmove(holes->input, holes->input + at, holes->length);
}
