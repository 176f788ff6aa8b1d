/* SPDX-License-Identifier: BSD-2-Clause */
/* MPA framing done the slow, plain way, from RFC 5044 section 4. It shares no code with src/. */
#ifndef SUPPORT_FRAMING_H
#define SUPPORT_FRAMING_H

#include "support/test.h"

/* This has room for the largest ULPDU, with its framing and markers. */
#define FRAME_MAX 66200

/* The framing of one direction of a connection. */
struct framing {
	bool crc;
	bool markers;
	uint64_t position; /* the bytes since Full Operation began */
};

uint32_t bitwise_crc32c(const uint8_t *data, size_t length);

/* Writes the next FPDU of the stream, and returns its size. Without CRC, that field is zero. */
size_t frame(struct framing *stream, const uint8_t *ulpdu, size_t length, uint8_t *fpdu);

/* Reads a big-endian number of @size bytes. */
uint64_t big_endian(const uint8_t *bytes, size_t size);

#endif
