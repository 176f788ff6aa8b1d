/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pipe defers the posts of a burst, so that they share a send. They go when the policy finds
 * that there are enough, when the program polls in vain or stops polling, or when a timer expires.
 */
#include "io/internal.h"

void io_pipe_post(struct io_pipe *pipe, size_t length)
{
	struct io_loop *loop = pipe->loop;

	io_pipe_assert_owned(pipe);
	if (!io_policy_count_post(&loop->policy, &pipe->burst, length, os_now())) {
		io_pipe_want_write(pipe);
	} else if (!pipe->wants_room && !list_linked(&pipe->write_link)) {
		list_append(&loop->deferring, &pipe->write_link);
		if (!io_timer_armed(&loop->defer_timer))
			io_timer_start(loop, &loop->defer_timer, io_policy_defer_time());
	}
}

void io_send_deferred_posts(struct io_loop *loop)
{
	io_loop_assert_locked(loop);
	while (!list_empty(&loop->deferring)) {
		struct io_pipe *pipe = list_first(&loop->deferring, struct io_pipe, write_link);

		io_policy_end_burst(&pipe->burst);
		io_mark_writable(pipe);
	}
}
