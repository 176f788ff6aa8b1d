/* SPDX-License-Identifier: BSD-2-Clause */
/* Test data: byte strings written in hex, patterns, and seeded random numbers. */
#ifndef SUPPORT_DATA_H
#define SUPPORT_DATA_H

#include <stdarg.h>

#include "support/test.h"

struct bytes {
	size_t length;
	uint8_t data[1200];
	bool any[1200];
};

/*
 * Formats like printf(), and then reads pairs of hex digits, between which spaces mean nothing.
 * 'text' is ASCII, "5a*20" is twenty bytes of 0x5a, and ".." matches any byte.
 */
struct bytes hex(const char *format, ...) PRINTF_LIKE(1, 2);
struct bytes vhex(const char *format, va_list args) PRINTF_LIKE(1, 0);

#define expect_hex(data, length, ...) \
	expect_bytes_at(__FILE__, __LINE__, data, length, hex(__VA_ARGS__))
void expect_bytes_at(const char *file, int line, const void *data, size_t length,
		     struct bytes wanted);

/* Writes a pattern that depends on @seed and the position, so that a misplaced byte shows. */
void fill(void *data, size_t length, uint64_t seed);
bool is_filled(const void *data, size_t length, uint64_t seed);
bool is_zero(const void *data, size_t length);

/*
 * Returns SOFTRNIC_TEST_SEED if it is set, or else a new seed. It prints the seed, so that a
 * failure can be repeated.
 */
uint64_t choose_seed(void);
uint64_t random_next(uint64_t *state);
/* Returns a number from @least to @most, both included. */
uint32_t random_in(uint64_t *state, uint32_t least, uint32_t most);

#endif
