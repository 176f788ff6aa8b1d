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

	io_for_each_loop(each, loop) {
		list_for_each(link, &each->closing) {
			const struct io_pipe *pipe =
				container_of(link, struct io_pipe, closing_link);

			if (!pipe->overdue && !io_pipe_is_delivered(pipe))
				return false;
		}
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

/* Returns whether @holds is true of some pipe of the loop or its workers, and asks no further. */
static bool any_pipe(struct io_loop *loop, bool (*holds)(struct io_pipe *pipe))
{
	io_for_each_loop(each, loop) {
		list_for_each(link, &each->watches) {
			struct io_pipe *pipe =
				io_pipe_of(container_of(link, struct io_watch, link));

			if (pipe && holds(pipe))
				return true;
		}
	}
	return false;
}

static bool set_mark(struct io_pipe *pipe)
{
	pipe->drain_mark = pipe->bytes_sent;
	io_mark_readable(pipe);
	return false;
}

static bool awaits_mark(struct io_pipe *pipe)
{
	return pipe->owner && !is_mark_delivered(pipe);
}

static bool marks_delivered(void *loop)
{
	return !any_pipe(loop, awaits_mark);
}

void io_drain_open_pipes(struct io_loop *loop, uint64_t time)
{
	uint64_t deadline = os_now() + time;

	io_loop_assert_locked(loop);
	if (loop->inherited)
		return;
	io_loop_flush(loop);
	any_pipe(loop, set_mark);
	while (!io_loop_wait(loop, &loop->closing_ended, os_now() + DRAIN_INTERVAL, marks_delivered,
			     loop) &&
	       os_now() < deadline)
		continue;
}

static bool is_paused(struct io_pipe *pipe)
{
	return pipe->paused;
}

static bool is_undrained(struct io_pipe *pipe)
{
	return pipe->patient && (pipe->owner ? awaits_mark(pipe) : !io_pipe_is_delivered(pipe));
}

bool io_has_undrained_pipes(struct io_loop *loop)
{
	/* If this end is not reading either, the two might wait for each other. */
	return !loop->inherited && !any_pipe(loop, is_paused) && any_pipe(loop, is_undrained);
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
