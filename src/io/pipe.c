/* SPDX-License-Identifier: BSD-2-Clause */
/* A pipe's life, from opening to its orderly or abrupt end. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "io/socket.h"
#include "io/transfer.h"

#define MOVES_TO_BE_ALONE 32

static void socket_ready(struct io_watch *watch, uint32_t events)
{
	struct io_pipe *pipe = container_of(watch, struct io_pipe, watch);

	if (events & ~(uint32_t)EPOLLOUT)
		io_mark_readable(pipe);
	if (events & ~(uint32_t)EPOLLIN && pipe->wants_room)
		io_mark_writable(pipe);
}

struct io_pipe *io_pipe_of(struct io_watch *watch)
{
	return watch->ready == socket_ready ? container_of(watch, struct io_pipe, watch) : NULL;
}

static uint64_t progress(const struct io_pipe *pipe)
{
	uint64_t acknowledged = pipe->bytes_sent - io_socket_unacknowledged(pipe->watch.fd);

	/* Once we have nothing left to say, a peer cannot keep us by talking. */
	return acknowledged + (pipe->fin_wanted ? 0 : pipe->bytes_received);
}

static void linger_expired(struct io_timer *timer)
{
	struct io_pipe *pipe = container_of(timer, struct io_pipe, linger);

	if (progress(pipe) != pipe->linger_progress)
		io_pipe_linger(pipe, pipe->linger_time);
	else if (pipe->owner)
		io_pipe_fail(pipe, -ETIMEDOUT);
	else
		io_pipe_abort(pipe);
}

int io_pipe_open(struct io_loop *loop, int fd, bool active, const struct io_pipe_ops *ops,
		 void *owner, struct io_pipe **pipe)
{
	struct io_pipe *made = calloc(1, sizeof(*made));
	int err = made ? io_watch_open(loop, &made->watch, fd, socket_ready) : -ENOMEM;

	if (err) {
		free(made);
		return err;
	}
	made->loop = loop;
	made->ops = ops;
	made->owner = owner;
	made->active = active;
	list_init(&made->read_link);
	list_init(&made->write_link);
	list_init(&made->orphan_link);
	io_timer_init(&made->linger, linger_expired);
	io_pipe_update(made);
	/* The peer of a socket just accepted has usually spoken already. */
	if (!active)
		io_mark_readable(made);
	*pipe = made;
	return 0;
}

void io_pipe_update(struct io_pipe *pipe)
{
	bool detached = pipe->loop->detached && pipe->loop->last_mover == pipe;
	bool reading = !pipe->paused && !pipe->input_ended && !detached;
	int err;

	if (pipe->dead)
		return;
	if (pipe->fin_wanted && !pipe->fin_sent && !io_buffer_length(&pipe->out)) {
		pipe->fin_sent = true;
		shutdown(pipe->watch.fd, SHUT_WR);
		io_tap_end(pipe, TRACE_SENT, false);
	}
	if (!pipe->owner && pipe->input_ended && (pipe->fin_sent || pipe->error)) {
		io_pipe_abort(pipe);
		return;
	}
	err = io_watch_want(pipe->loop, &pipe->watch,
			    (reading ? EPOLLIN : 0) | (pipe->wants_room ? EPOLLOUT : 0));
	if (err && !pipe->error)
		io_pipe_fail(pipe, err);
}

/* A socket that epoll watches costs whoever delivers to it a callback for every segment. */
void io_set_detached(struct io_loop *loop, bool detached)
{
	if (loop->detached == detached)
		return;
	loop->detached = detached;
	io_pipe_update(loop->last_mover);
}

uint8_t *io_pipe_room(struct io_pipe *pipe)
{
	if (!pipe->error && io_pool_fill(&pipe->loop->pool, &pipe->out))
		io_pipe_fail(pipe, -ENOMEM);
	return pipe->error ? NULL : pipe->out.data + pipe->out.end;
}

void io_pipe_commit(struct io_pipe *pipe, size_t length)
{
	pipe->out.end += length;
	if (length)
		io_pipe_kick(pipe);
	else if (!io_buffer_length(&pipe->out))
		io_pool_return(&pipe->loop->pool, &pipe->out);
}

size_t io_pipe_budget(const struct io_pipe *pipe)
{
	const struct io_loop *loop = pipe->loop;
	bool alone = loop->last_mover == pipe && loop->moves_in_a_row >= MOVES_TO_BE_ALONE;

	return pipe->align ? 1 : alone ? IO_LONE_CHUNK_SIZE : IO_CHUNK_SIZE;
}

void io_pipe_kick(struct io_pipe *pipe)
{
	if (!pipe->wants_room)
		io_mark_writable(pipe);
}

void io_pipe_pause(struct io_pipe *pipe)
{
	pipe->paused = true;
}

void io_pipe_resume(struct io_pipe *pipe)
{
	if (!pipe->paused)
		return;
	pipe->paused = false;
	pipe->resumed = true;
	io_mark_readable(pipe);
}

void io_pipe_read_now(struct io_pipe *pipe)
{
	io_mark_readable(pipe);
}

void io_pipe_discard(struct io_pipe *pipe)
{
	pipe->discarding = true;
	/* Resuming drops the staged input, which a silent peer would otherwise keep in memory. */
	if (io_buffer_length(&pipe->in))
		io_pipe_pause(pipe);
	io_pipe_resume(pipe);
}

void io_pipe_linger(struct io_pipe *pipe, uint64_t time)
{
	pipe->linger_time = time;
	pipe->linger_progress = progress(pipe);
	io_timer_start(&pipe->loop->timers, &pipe->linger, time);
}

void io_pipe_shutdown(struct io_pipe *pipe)
{
	pipe->fin_wanted = true;
	if (io_timer_armed(&pipe->linger))
		pipe->linger_progress = progress(pipe);
	io_pipe_update(pipe);
}

void io_pipe_close(struct io_pipe *pipe, uint64_t linger)
{
	if (pipe->loop->inherited || pipe->error == -ETIMEDOUT) {
		io_pipe_abort(pipe);
		return;
	}
	pipe->owner = NULL;
	list_append(&pipe->loop->orphans, &pipe->orphan_link);
	io_pipe_discard(pipe);
	if (io_buffer_length(&pipe->out))
		io_pipe_kick(pipe);
	io_pipe_shutdown(pipe);
	if (!pipe->dead)
		io_pipe_linger(pipe, linger);
}

void io_pipe_abort(struct io_pipe *pipe)
{
	struct io_loop *loop = pipe->loop;

	if (pipe->dead)
		return;
	pipe->dead = true;
	pipe->owner = NULL;
	if (!pipe->fin_sent && !pipe->error)
		io_tap_end(pipe, TRACE_SENT, false);
	trace_flow_close(pipe->flow);
	pipe->flow = NULL;
	io_watch_close(loop, &pipe->watch);
	io_timer_stop(&loop->timers, &pipe->linger);
	if (list_linked(&pipe->orphan_link) && !loop->inherited)
		pthread_cond_broadcast(&loop->orphan_gone);
	if (loop->last_mover == pipe) {
		loop->last_mover = NULL;
		loop->moves_in_a_row = 0;
		loop->detached = false;
	}
	list_remove(&pipe->orphan_link);
	list_remove(&pipe->read_link);
	list_remove(&pipe->write_link);
	list_append(&loop->dead, &pipe->write_link);
}

void io_pipe_reset(struct io_pipe *pipe)
{
	io_socket_reset_on_close(pipe->watch.fd);
	io_tap_end(pipe, TRACE_SENT, true);
	pipe->error = -ECONNRESET;
	io_pipe_abort(pipe);
}
