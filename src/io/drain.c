/* SPDX-License-Identifier: BSD-2-Clause */
/* Waits for what was sent to arrive, since the end of a process can reset its connections. */
#include "io/socket.h"
#include "io/transfer.h"

/* TCP gives no signal when it is acknowledged, so draining has to look. */
#define DRAIN_INTERVAL (2 * IO_MS)

static bool orphans_delivered(void *subject)
{
	struct io_loop *loop = subject;

	list_for_each(link, &loop->orphans) {
		const struct io_pipe *pipe = container_of(link, struct io_pipe, orphan_link);

		/* The FIN counts as a byte, and the peer may take its time to acknowledge that. */
		if (io_buffer_length(&pipe->out) || io_socket_unacknowledged(pipe->watch.fd) > 1)
			return false;
	}
	return true;
}

void io_drain_orphans(struct io_loop *loop)
{
	while (!loop->inherited &&
	       !io_loop_wait(loop, &loop->orphan_gone, io_now() + DRAIN_INTERVAL, orphans_delivered,
			     loop))
		continue;
}

void io_drop_orphans(struct io_loop *loop)
{
	while (!list_empty(&loop->orphans))
		io_pipe_abort(list_first(&loop->orphans, struct io_pipe, orphan_link));
}

static bool marks_delivered(void *subject)
{
	struct io_loop *loop = subject;

	list_for_each(link, &loop->watches) {
		const struct io_pipe *pipe = io_pipe_of(container_of(link, struct io_watch, link));

		if (pipe && pipe->owner && !pipe->error &&
		    io_socket_unacknowledged(pipe->watch.fd) >
			    pipe->bytes_sent - pipe->drain_mark + pipe->fin_sent)
			return false;
	}
	return true;
}

void io_drain_open_pipes(struct io_loop *loop, uint64_t time)
{
	uint64_t deadline = io_now() + time;

	if (loop->inherited)
		return;
	io_loop_flush(loop);
	list_for_each(link, &loop->watches) {
		struct io_pipe *pipe = io_pipe_of(container_of(link, struct io_watch, link));

		if (pipe) {
			pipe->drain_mark = pipe->bytes_sent;
			io_pipe_read_now(pipe);
		}
	}
	while (!io_loop_wait(loop, &loop->orphan_gone, io_now() + DRAIN_INTERVAL, marks_delivered,
			     loop) &&
	       io_now() < deadline)
		continue;
}
