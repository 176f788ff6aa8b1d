/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A drain waits for what was sent to arrive, since the end of a process can reset its connections.
 */
#include "io/internal.h"

/* TCP gives no signal when bytes are acknowledged, so a drain has to look this often. */
#define DRAIN_INTERVAL (2 * OS_MS)

static bool closed_pipes_delivered(void *subject)
{
	struct io_loop *loop = subject;

	list_for_each(link, &loop->closing) {
		const struct io_pipe *pipe = container_of(link, struct io_pipe, closing_link);

		/* The FIN counts as a byte, and the peer may take its time to acknowledge that. */
		if (io_buffer_length(&pipe->out) || io_pipe_unacknowledged(pipe) > 1)
			return false;
	}
	return true;
}

void io_drain_closed_pipes(struct io_loop *loop)
{
	io_loop_assert_locked(loop);
	while (!loop->inherited &&
	       !io_loop_wait(loop, &loop->closing_ended, os_now() + DRAIN_INTERVAL,
			     closed_pipes_delivered, loop))
		continue;
}

static bool marks_delivered(void *subject)
{
	struct io_loop *loop = subject;

	list_for_each(link, &loop->watches) {
		const struct io_pipe *pipe = io_pipe_of(container_of(link, struct io_watch, link));

		if (pipe && pipe->owner && !pipe->error &&
		    io_pipe_unacknowledged(pipe) >
			    pipe->bytes_sent - pipe->drain_mark + pipe->fin_sent)
			return false;
	}
	return true;
}

void io_drain_open_pipes(struct io_loop *loop, uint64_t time)
{
	uint64_t deadline = os_now() + time;

	io_loop_assert_locked(loop);
	if (loop->inherited)
		return;
	io_loop_flush(loop);
	list_for_each(link, &loop->watches) {
		struct io_pipe *pipe = io_pipe_of(container_of(link, struct io_watch, link));

		if (pipe) {
			pipe->drain_mark = pipe->bytes_sent;
			io_mark_readable(pipe);
		}
	}
	while (!io_loop_wait(loop, &loop->closing_ended, os_now() + DRAIN_INTERVAL, marks_delivered,
			     loop) &&
	       os_now() < deadline)
		continue;
}
