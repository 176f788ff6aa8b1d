/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A polled transport, such as shared memory, costs no system call while some thread keeps asking
 * it. Its pipe is then on the loop's polled list. Every other pipe of that kind is at rest, which
 * means that its peer will send a wake-up through the socket.
 */
#include "io/internal.h"

static unsigned int readiness(struct io_pipe *pipe)
{
	return pipe->transport.ops->readiness(&pipe->transport) & io_pipe_awaited(pipe);
}

void io_start_polling(struct io_pipe *pipe)
{
	if (pipe->transport.ops->readiness && !list_linked(&pipe->polled_link))
		list_append(&pipe->loop->polled, &pipe->polled_link);
}

void io_check_polled(struct io_loop *loop)
{
	list_for_each(link, &loop->polled) {
		struct io_pipe *pipe = container_of(link, struct io_pipe, polled_link);

		io_pipe_ready(pipe, readiness(pipe));
	}
}

void io_rest_polled(struct io_loop *loop, bool idle_only)
{
	list_for_each(link, &loop->polled) {
		struct io_pipe *pipe = container_of(link, struct io_pipe, polled_link);
		bool stays = idle_only && pipe->moved_bytes;

		pipe->moved_bytes = false;
		if (stays || readiness(pipe))
			continue;
		pipe->transport.ops->rest(&pipe->transport, io_pipe_awaited(pipe));
		/* What the peer did just before that has caused no wake-up. */
		if (!readiness(pipe))
			list_remove(link);
	}
}
