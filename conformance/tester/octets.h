/* SPDX-License-Identifier: BSD-2-Clause */
/* The tester's own byte order and CRC. It shares neither with the stack that it may be testing. */
#ifndef CONFORM_OCTETS_H
#define CONFORM_OCTETS_H

#include <stddef.h>
#include <stdint.h>

/* Stores a big-endian number of `width` bytes, and returns the place behind it. */
static inline uint8_t *pack(uint8_t *to, size_t width, uint64_t value)
{
	for (size_t i = width; i--; value >>= 8)
		to[i] = (uint8_t)value;
	return to + width;
}

static inline uint64_t unpack(const uint8_t *from, size_t width)
{
	uint64_t value = 0;

	while (width--)
		value = value << 8 | *from++;
	return value;
}

static inline size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Writes the CRC32c of the bytes as the four octets of an FPDU's CRC field. */
void castagnoli(const uint8_t *bytes, size_t len, uint8_t field[4]);

/* Returns bytes that differ from call to call and are never zero, so that zero means untouched. */
uint8_t *fresh_bytes(size_t len);
/* Each trial starts that sequence from its case's id, so the cases before it make no difference. */
void seed_fresh_bytes(const char *name);

#endif
