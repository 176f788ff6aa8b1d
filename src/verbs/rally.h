/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A rally is two programs that answer each other's Writes with Writes, and spin on memory for the
 * next. Waking the loop's thread to place it costs more than the whole round trip. So the poll that
 * completes an answer stays for the peer's next Write, as a poll on hardware would wait a round
 * trip for its acknowledgement. When that does not pay, it is tried ever more rarely.
 */
#ifndef VERBS_RALLY_H
#define VERBS_RALLY_H

#include "io/loop.h"

struct rally {
	bool written;	/* a peer's Write has been placed since our last was posted */
	bool answering; /* our last Write followed one of a peer's */
	uint32_t skips; /* the answers to let pass before the next try */
	uint32_t backoff;
};

static inline void rally_write_posted(struct rally *rally)
{
	rally->answering = rally->written;
	rally->written = false;
}

/* A poll is about to return a Write's completion, and nothing else is waiting. */
void rally_stay(struct rally *rally, struct io_loop *loop);

#endif
