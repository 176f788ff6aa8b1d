/* SPDX-License-Identifier: BSD-2-Clause */
#include "mpa/framer.h"

#include <string.h>

#include "mpa/crc32c.h"
#include "util/bytes.h"
#include "util/macros.h"

/* Fewer bytes than this are as quick to copy first, and to read again from the cache. */
#define LEAST_IN_ONE_PASS 256

static const uint8_t pad[3];

struct writer {
	uint8_t *out;
	size_t size;	    /* the bytes written so far */
	size_t next_marker; /* where in @out the next marker falls */
	size_t length_at;   /* where in @out the ULPDU_Length is */
};

uint32_t mpa_mulpdu(uint32_t emss, bool markers)
{
	uint32_t overhead = MPA_LENGTH_SIZE + MPA_CRC_SIZE + emss % 4;

	if (markers)
		overhead +=
			MPA_MARKER_SIZE * ((emss + MPA_MARKER_INTERVAL - 1) / MPA_MARKER_INTERVAL);
	if (emss < MPA_MIN_MULPDU + overhead)
		return MPA_MIN_MULPDU;
	return min(emss - overhead, MPA_MAX_MULPDU);
}

static void put_marker_if_due(struct writer *writer)
{
	if (writer->size != writer->next_marker)
		return;
	/* RFC 5044 4.3: a marker between FPDUs is 0, and belongs to the FPDU after it. */
	if (writer->size == 0)
		writer->length_at = MPA_MARKER_SIZE;
	store_be32(writer->out + writer->size,
		   writer->size ? (uint16_t)(writer->size - writer->length_at) : 0);
	writer->size += MPA_MARKER_SIZE;
	writer->next_marker += MPA_MARKER_INTERVAL;
}

static void put(struct writer *writer, const uint8_t *data, size_t length)
{
	while (length) {
		size_t run;

		put_marker_if_due(writer);
		run = min(length, writer->next_marker - writer->size);
		memcpy(writer->out + writer->size, data, run);
		writer->size += run;
		data += run;
		length -= run;
	}
}

/* With no marker in it, the last part is copied in the pass that takes the CRC. */
static uint32_t put_last_with_crc(struct writer *writer, struct span part, size_t pad_size)
{
	size_t gap = writer->size;

	writer->size += part.length;
	put(writer, pad, pad_size);
	return crc32c_copy(writer->out, writer->size, gap, part);
}

size_t mpa_frame(struct mpa_framer *framer, const struct span *parts, size_t count, uint8_t *out)
{
	struct writer writer = {
		.out = out,
		.next_marker = framer->markers ? mpa_first_marker(framer->phase) : SIZE_MAX,
	};
	bool in_one_pass = framer->crc && !framer->markers && count &&
			   parts[count - 1].length >= LEAST_IN_ONE_PASS;
	uint8_t length_field[MPA_LENGTH_SIZE];
	size_t ulpdu_length = 0;
	uint32_t crc;

	for (size_t i = 0; i < count; i++)
		ulpdu_length += parts[i].length;
	store_be16(length_field, (uint16_t)ulpdu_length);

	put(&writer, length_field, sizeof(length_field));
	for (size_t i = 0; i < count - in_one_pass; i++)
		put(&writer, parts[i].data, parts[i].length);

	/* The CRC is that of our copy, so it stays right even if the program is changing the
	 * source. */
	if (in_one_pass) {
		crc = put_last_with_crc(&writer, parts[count - 1], mpa_pad_size(ulpdu_length));
	} else {
		put(&writer, pad, mpa_pad_size(ulpdu_length));
		/* RFC 5044 4.4: the CRC covers the markers, even one that falls right after the
		 * pad. */
		put_marker_if_due(&writer);
		crc = framer->crc ? crc32c(out, writer.size) : 0;
	}
	store_le32(out + writer.size, crc);
	writer.size += MPA_CRC_SIZE;

	framer->phase = (uint32_t)((framer->phase + writer.size) % MPA_MARKER_INTERVAL);
	return writer.size;
}
