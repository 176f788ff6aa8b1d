/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A drain waits for what was sent to arrive, since the end of a process can reset its connections.
 */
#include "io/internal.h"

/* TCP gives no signal when bytes are acknowledged, so a drain has to look this often. */
#define DRAIN_INTERVAL (2 * OS_MS)
#define PATIENT_INTERVAL (50 * OS_MS)

static bool closed_pipes_delivered(void *subject)
{
	struct io_loop *loop = subject;

	list_for_each(link, &loop->closing) {
		const struct io_pipe *pipe = container_of(link, struct io_pipe, closing_link);

		if (!pipe->overdue && !io_pipe_is_delivered(pipe))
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

static bool is_mark_delivered(const struct io_pipe *pipe)
{
	return pipe->error ||
	       io_pipe_unacknowledged(pipe) <= pipe->bytes_sent - pipe->drain_mark + pipe->fin_sent;
}

static bool marks_delivered(void *subject)
{
	struct io_loop *loop = subject;

	list_for_each(link, &loop->watches) {
		const struct io_pipe *pipe = io_pipe_of(container_of(link, struct io_watch, link));

		if (pipe && pipe->owner && !is_mark_delivered(pipe))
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

bool io_has_undrained_pipes(struct io_loop *loop)
{
	bool found = false;

	if (loop->inherited)
		return false;
	list_for_each(link, &loop->watches) {
		const struct io_pipe *pipe = io_pipe_of(container_of(link, struct io_watch, link));

		/* This end is not reading either, so the two might wait for each other. */
		if (pipe && pipe->paused)
			return false;
		if (pipe && pipe->patient)
			found |= pipe->owner ? !is_mark_delivered(pipe)
					     : !io_pipe_is_delivered(pipe);
	}
	return found;
}

static bool patient_pipes_delivered(void *loop)
{
	return !io_has_undrained_pipes(loop);
}

void io_drain_patient_pipes(struct io_loop *loop)
{
	io_loop_assert_locked(loop);
	while (!io_loop_wait(loop, &loop->closing_ended, os_now() + PATIENT_INTERVAL,
			     patient_pipes_delivered, loop))
		continue;
}
