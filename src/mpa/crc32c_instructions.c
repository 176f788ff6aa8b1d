/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes the CRC with the instructions of x86-64's SSE 4.2, or of AArch64's CRC extension. Each
 * takes up to three cycles, but a new one can start in every cycle. So three lanes of the data go
 * at once, and their remainders are then joined.
 */
#include <string.h>

#include "mpa/crc32c.h"

#if defined(__x86_64__) || (defined(__aarch64__) && !defined(__AARCH64EB__))

/* Three lanes fit in the FPDU of one Ethernet frame. */
#define LANE ((size_t)448)

/* The compiler may not use these instructions anywhere else, since the processor may lack them. */
#ifdef __x86_64__
#define ADD_WORD "crc32q %1, %0"
#define ADD_BYTE "crc32b %b1, %k0"
#else
#define ADD_WORD ".arch_extension crc\n\tcrc32cx %w0, %w0, %1"
#define ADD_BYTE ".arch_extension crc\n\tcrc32cb %w0, %w0, %w1"
#endif

/* past_lane[n][b] is what byte n of a remainder, if it is b, becomes behind a lane of zeros. */
static uint32_t past_lane[4][256];

static inline uint64_t add_word(uint64_t crc, const uint8_t *data)
{
	uint64_t word;

	memcpy(&word, data, sizeof(word));
	__asm__ volatile(ADD_WORD : "+r"(crc) : "r"(word));
	return crc;
}

static inline uint64_t add_byte(uint64_t crc, uint64_t byte)
{
	__asm__ volatile(ADD_BYTE : "+r"(crc) : "r"(byte));
	return crc;
}

static uint32_t skip_lane(uint64_t crc)
{
	return past_lane[0][crc & 0xff] ^ past_lane[1][crc >> 8 & 0xff] ^
	       past_lane[2][crc >> 16 & 0xff] ^ past_lane[3][crc >> 24 & 0xff];
}

/* A CRC is linear, so each entry is the sum of those of its bits. */
bool crc32c_prepare_instructions(void)
{
	static const uint8_t zeros[sizeof(uint64_t)];

	for (unsigned int bit = 0; bit < 32; bit++) {
		uint32_t *table = past_lane[bit / 8], value = 1U << bit % 8;
		uint64_t crc = UINT64_C(1) << bit;

		for (size_t at = 0; at < LANE; at += sizeof(zeros))
			crc = add_word(crc, zeros);
		for (uint32_t lower = 0; lower < value; lower++)
			table[value + lower] = table[lower] ^ (uint32_t)crc;
	}
	return true;
}

uint32_t crc32c_by_instructions(const uint8_t *data, size_t length)
{
	uint64_t crc = UINT32_MAX;

	for (; length >= 3 * LANE; data += 3 * LANE, length -= 3 * LANE) {
		uint64_t second = 0, third = 0;

		for (size_t at = 0; at < LANE; at += sizeof(uint64_t)) {
			crc = add_word(crc, data + at);
			second = add_word(second, data + LANE + at);
			third = add_word(third, data + 2 * LANE + at);
		}
		crc = skip_lane(skip_lane(crc) ^ second) ^ third;
	}
	for (; length >= sizeof(uint64_t); data += sizeof(uint64_t), length -= sizeof(uint64_t))
		crc = add_word(crc, data);
	for (; length; data++, length--)
		crc = add_byte(crc, *data);
	return ~(uint32_t)crc;
}

#else

bool crc32c_prepare_instructions(void)
{
	return false;
}

uint32_t crc32c_by_instructions(const uint8_t *data, size_t length)
{
	return crc32c_portable(data, length);
}

#endif
