/* SPDX-License-Identifier: BSD-2-Clause */
#include "octets.h"

#include "trial.h"

/* RFC 3720 12.1: the polynomial 0x11edc6f41, here with its bits reversed. */
static uint32_t remainder_of(uint8_t byte)
{
	static uint32_t known[256];

	if (byte && !known[byte]) {
		known[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			known[byte] = known[byte] >> 1 ^ (known[byte] & 1 ? 0x82f63b78 : 0);
	}
	return known[byte];
}

void castagnoli(const uint8_t *bytes, size_t len, uint8_t field[4])
{
	uint32_t rest = UINT32_MAX;

	while (len--)
		rest = rest >> 8 ^ remainder_of((uint8_t)rest ^ *bytes++);
	/* RFC 5044 4.4, figure 5: the low byte goes first. */
	for (int i = 0; i < 4; i++)
		field[i] = (uint8_t)(~rest >> 8 * i);
}

static uint64_t state;

/* The hash is FNV-1a. */
void seed_fresh_bytes(const char *name)
{
	for (state = 0xcbf29ce484222325U; *name; name++)
		state = (state ^ (uint8_t)*name) * 0x100000001b3U;
}

uint8_t *fresh_bytes(size_t len)
{
	uint8_t *bytes = trial_alloc(len);

	for (size_t i = 0; i < len; i++) {
		state = state * 6364136223846793005U + 1;
		bytes[i] = (uint8_t)(1 + (state >> 40) % 255);
	}
	return bytes;
}
