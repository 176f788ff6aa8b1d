/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/rally.h"

/* Long enough for a peer that does not stay, and so has a thread to wake. */
#define STAY_TIME (60 * IO_US)
#define MAX_BACKOFF 1024

static bool worth_a_try(struct rally *rally)
{
	bool expected = rally->answering && !rally->written;

	rally->answering = false;
	if (!expected || !rally->skips)
		return expected;
	rally->skips--;
	return false;
}

void rally_stay(struct rally *rally, struct io_loop *loop)
{
	uint64_t deadline;

	if (!worth_a_try(rally))
		return;
	deadline = io_now() + STAY_TIME;
	io_loop_lease(loop);
	while (!rally->written && !io_lock_wanted(&loop->lock) && io_now() < deadline)
		io_loop_poll(loop, true);

	if (rally->written) {
		rally->backoff /= 2;
	} else {
		rally->backoff = min(2 * rally->backoff + 1, MAX_BACKOFF);
		rally->skips = rally->backoff;
	}
}
