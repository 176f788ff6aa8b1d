/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Batching. A send costs as much as framing fifty small messages, so posts that follow each other
 * closely share one. The first of a burst always goes at once. The rest go when there are enough,
 * when the program polls in vain or steps back, or at the latest after DEFERRAL_TIME.
 */
#include "io/transfer.h"

/* Shorter than any round trip, so a reply to a reply is never part of a burst. */
#define BURST_GAP (3 * IO_US)
#define DEFERRAL_TIME (250 * IO_US)

/* Data and then a flag, say, must not wait: the program may be spinning on memory for the reply. */
#define SHORT_BURST 4
#define LONG_BURST 16

#define MAX_HELD_POSTS 256
#define MAX_HELD_BYTES 65536

static void end_burst(struct io_burst *burst)
{
	if (burst->posts)
		burst->previous_posts = burst->posts;
	burst->posts = 0;
}

static bool should_defer(const struct io_burst *burst)
{
	uint32_t at_once = burst->previous_posts >= LONG_BURST ? 1 : SHORT_BURST;

	return burst->posts > at_once && burst->held_posts < MAX_HELD_POSTS &&
	       burst->held_bytes < MAX_HELD_BYTES;
}

void io_pipe_post(struct io_pipe *pipe, size_t length)
{
	struct io_loop *loop = pipe->loop;
	struct io_burst *burst = &pipe->burst;
	uint64_t now = io_now();

	if (now - burst->latest > BURST_GAP)
		end_burst(burst);
	burst->latest = now;
	burst->posts += burst->posts < UINT32_MAX;
	loop->posts++;
	burst->held_posts++;
	burst->held_bytes += length;

	if (!should_defer(burst)) {
		io_pipe_kick(pipe);
	} else if (!pipe->wants_room && !list_linked(&pipe->write_link)) {
		list_append(&loop->deferred, &pipe->write_link);
		if (!io_timer_armed(&loop->deferral))
			io_timer_start(&loop->timers, &loop->deferral, DEFERRAL_TIME);
	}
}

void io_release_deferred(struct io_loop *loop)
{
	while (!list_empty(&loop->deferred)) {
		struct io_pipe *pipe = list_first(&loop->deferred, struct io_pipe, write_link);

		end_burst(&pipe->burst);
		io_mark_writable(pipe);
	}
}
