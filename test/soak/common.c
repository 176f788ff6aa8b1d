/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "soak.h"

struct board *board;
int own_number = -1;
struct tally *tally;

void die(const char *format, ...)
{
	char message[2 * RNIC_SENTENCE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (own_number < 0)
		fprintf(stderr, "soak: %s\n", message);
	else
		fprintf(stderr, "soak: node %d: %s\n", own_number, message);
	/* Its exit status alone could be lost to a SIGKILL. */
	if (board)
		board->failed = true;
	_exit(1);
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A linear congruential generator with Knuth's constants, with the high half mixed into the low. */
uint64_t random_next(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state ^ *state >> 32;
}

uint32_t random_below(uint64_t *state, uint32_t limit)
{
	return (uint32_t)((random_next(state) >> 32) * limit >> 32);
}
