/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/cut.h"

#include <string.h>

#include "util/bytes.h"
#include "util/macros.h"

#define MARKER_INTERVAL 512
#define MARKER_SIZE 4

/* An FPDU is a length, a ULPDU, a pad and a CRC, with markers among them (RFC 5044 4.1, 4.3). */
static size_t fpdu_size(uint64_t start, size_t ulpdu_length, bool markers)
{
	size_t size = (2 + ulpdu_length + 3) / 4 * 4 + 4;

	for (size_t at = -start % MARKER_INTERVAL; markers && at < size; at += MARKER_INTERVAL)
		size += MARKER_SIZE;
	return size;
}

/* In each kind of frame, the head ends with the length field. */
static size_t head_size(const struct trace_cutter *cutter, bool markers)
{
	if (cutter->phase == TRACE_CUT_STARTUP)
		return TRACE_STARTUP_HEADER;
	return markers && cutter->start % MARKER_INTERVAL == 0 ? MARKER_SIZE + 2 : 2;
}

static void read_head(struct trace_cutter *cutter, bool markers)
{
	size_t length = load_be16(cutter->head + head_size(cutter, markers) - 2);

	if (cutter->phase == TRACE_CUT_FPDUS) {
		cutter->size = fpdu_size(cutter->start, length, markers);
	} else if (memcmp(cutter->head, "MPA ID Re", 9) == 0) {
		cutter->wants_markers = cutter->head[16] & 0x80;
		cutter->size = TRACE_STARTUP_HEADER + length;
	} else {
		cutter->phase = TRACE_CUT_NOT_MPA;
	}
}

size_t trace_cut(struct trace_cutter *cutter, bool markers, const uint8_t *data, size_t length)
{
	size_t head = head_size(cutter, markers);

	if (cutter->phase != TRACE_CUT_NOT_MPA && !cutter->size) {
		if (cutter->seen < head)
			memcpy(cutter->head + cutter->seen, data, min(length, head - cutter->seen));
		if (cutter->seen + length >= head)
			read_head(cutter, markers);
	}
	if (cutter->size)
		length = min(length, cutter->size - cutter->seen);
	cutter->seen += length;
	if (cutter->seen == cutter->size) {
		if (cutter->phase == TRACE_CUT_FPDUS)
			cutter->start += cutter->size;
		cutter->phase = TRACE_CUT_FPDUS;
		cutter->seen = 0;
		cutter->size = 0;
	}
	return length;
}
