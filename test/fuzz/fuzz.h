/* SPDX-License-Identifier: BSD-2-Clause */
/* What the fuzz targets share: the entry point, an assertion, and a reader of the input. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/macros.h"
#include "util/span.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))

static inline _Noreturn void broken(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	abort();
}

/* Beyond its end, an input reads as zeros. */
struct input {
	const uint8_t *data;
	size_t left;
};

static inline uint64_t take(struct input *input, size_t bytes)
{
	uint64_t value = 0;

	while (bytes--) {
		value <<= 8;
		if (input->left) {
			value |= *input->data++;
			input->left--;
		}
	}
	return value;
}

/* Returns how many of the @wanted bytes there were. */
static inline size_t take_bytes(struct input *input, uint8_t *out, size_t wanted)
{
	size_t length = min(wanted, input->left);

	memcpy(out, input->data, length);
	input->data += length;
	input->left -= length;
	return length;
}

/* A copy with no room to spare, so that AddressSanitizer sees a read beyond it. */
static inline uint8_t *exact_copy(const uint8_t *data, size_t length)
{
	uint8_t *copy = malloc(max(length, 1));

	require(copy);
	return memcpy(copy, data, length);
}

#endif
