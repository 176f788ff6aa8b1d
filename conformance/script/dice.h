/* SPDX-License-Identifier: BSD-2-Clause */
/* Random numbers that depend on their seed alone, on any host: SplitMix64. */
#ifndef CONFORM_SCRIPT_DICE_H
#define CONFORM_SCRIPT_DICE_H

#include <stdbool.h>
#include <stdint.h>

struct dice {
	uint64_t state;
};

static inline uint64_t roll(struct dice *dice)
{
	uint64_t z = dice->state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static inline uint32_t below(struct dice *dice, uint32_t limit)
{
	return (uint32_t)((roll(dice) >> 32) * limit >> 32);
}

static inline bool one_in(struct dice *dice, uint32_t odds)
{
	return !below(dice, odds);
}

#endif
