/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/framing.h"

struct writer {
	struct framing *stream;
	uint8_t *fpdu;
	size_t size;
	size_t length_field; /* where it lies in the FPDU */
};

uint32_t bitwise_crc32c(const uint8_t *data, size_t length)
{
	uint32_t crc = 0xffffffff;

	for (size_t i = 0; i < length; i++) {
		crc ^= data[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
	}
	return ~crc;
}

static void put_plain(struct writer *writer, uint8_t byte)
{
	writer->fpdu[writer->size++] = byte;
	writer->stream->position++;
}

static void mark_if_due(struct writer *writer)
{
	size_t pointer = writer->size - writer->length_field;

	if (!writer->stream->markers || writer->stream->position % 512)
		return;
	put_plain(writer, 0);
	put_plain(writer, 0);
	put_plain(writer, pointer >> 8);
	put_plain(writer, pointer);
}

static void put(struct writer *writer, uint8_t byte)
{
	mark_if_due(writer);
	put_plain(writer, byte);
}

size_t frame(struct framing *stream, const uint8_t *ulpdu, size_t length, uint8_t *fpdu)
{
	struct writer writer = { .stream = stream, .fpdu = fpdu };
	uint32_t crc;

	mark_if_due(&writer);
	writer.length_field = writer.size;
	put(&writer, length >> 8);
	put(&writer, length);
	for (size_t i = 0; i < length; i++)
		put(&writer, ulpdu[i]);
	while (writer.size % 4)
		put(&writer, 0);
	/* RFC 5044 4.4: a marker that follows the pad is under this FPDU's CRC. */
	mark_if_due(&writer);
	crc = stream->crc ? bitwise_crc32c(fpdu, writer.size) : 0;
	for (int shift = 0; shift < 32; shift += 8)
		put_plain(&writer, crc >> shift);
	return writer.size;
}

uint64_t big_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}
