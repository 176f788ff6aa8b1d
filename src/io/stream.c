/* SPDX-License-Identifier: BSD-2-Clause */
/* A stream's life, from opening to its orderly or abrupt end. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "io/socket.h"
#include "io/transfer.h"

#define MOVES_TO_BE_ALONE 32

static void socket_ready(struct io_watch *watch, uint32_t events)
{
	struct io_stream *stream = container_of(watch, struct io_stream, watch);

	if (events & ~(uint32_t)EPOLLOUT)
		io_mark_readable(stream);
	if (events & ~(uint32_t)EPOLLIN && stream->wants_room)
		io_mark_writable(stream);
}

struct io_stream *io_stream_of(struct io_watch *watch)
{
	return watch->ready == socket_ready ? container_of(watch, struct io_stream, watch) : NULL;
}

static uint64_t progress(const struct io_stream *stream)
{
	uint64_t acknowledged = stream->bytes_sent - io_socket_unacknowledged(stream->watch.fd);

	/* Once we have nothing left to say, a peer cannot keep us by talking. */
	return acknowledged + (stream->fin_wanted ? 0 : stream->bytes_received);
}

static void linger_expired(struct io_timer *timer)
{
	struct io_stream *stream = container_of(timer, struct io_stream, linger);

	if (progress(stream) != stream->linger_progress)
		io_stream_linger(stream, stream->linger_time);
	else if (stream->owner)
		io_stream_fail(stream, -ETIMEDOUT);
	else
		io_stream_abort(stream);
}

int io_stream_open(struct io_loop *loop, int fd, bool active, const struct io_stream_ops *ops,
		   void *owner, struct io_stream **stream)
{
	struct io_stream *made = calloc(1, sizeof(*made));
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
	io_stream_update(made);
	/* The peer of a socket just accepted has usually spoken already. */
	if (!active)
		io_mark_readable(made);
	*stream = made;
	return 0;
}

void io_stream_update(struct io_stream *stream)
{
	bool detached = stream->loop->detached && stream->loop->last_mover == stream;
	bool reading = !stream->paused && !stream->input_ended && !detached;
	int err;

	if (stream->dead)
		return;
	if (stream->fin_wanted && !stream->fin_sent && !io_buffer_length(&stream->out)) {
		stream->fin_sent = true;
		shutdown(stream->watch.fd, SHUT_WR);
		io_tap_end(stream, TRACE_SENT, false);
	}
	if (!stream->owner && stream->input_ended && (stream->fin_sent || stream->error)) {
		io_stream_abort(stream);
		return;
	}
	err = io_watch_want(stream->loop, &stream->watch,
			    (reading ? EPOLLIN : 0) | (stream->wants_room ? EPOLLOUT : 0));
	if (err && !stream->error)
		io_stream_fail(stream, err);
}

/* A socket that epoll watches costs whoever delivers to it a callback for every segment. */
void io_set_detached(struct io_loop *loop, bool detached)
{
	if (loop->detached == detached)
		return;
	loop->detached = detached;
	io_stream_update(loop->last_mover);
}

uint8_t *io_stream_room(struct io_stream *stream)
{
	if (!stream->error && io_pool_fill(&stream->loop->pool, &stream->out))
		io_stream_fail(stream, -ENOMEM);
	return stream->error ? NULL : stream->out.data + stream->out.end;
}

void io_stream_commit(struct io_stream *stream, size_t length)
{
	stream->out.end += length;
	if (length)
		io_stream_kick(stream);
	else if (!io_buffer_length(&stream->out))
		io_pool_return(&stream->loop->pool, &stream->out);
}

size_t io_stream_budget(const struct io_stream *stream)
{
	const struct io_loop *loop = stream->loop;
	bool alone = loop->last_mover == stream && loop->moves_in_a_row >= MOVES_TO_BE_ALONE;

	return stream->align ? 1 : alone ? IO_LONE_CHUNK_SIZE : IO_CHUNK_SIZE;
}

void io_stream_kick(struct io_stream *stream)
{
	if (!stream->wants_room)
		io_mark_writable(stream);
}

void io_stream_pause(struct io_stream *stream)
{
	stream->paused = true;
}

void io_stream_resume(struct io_stream *stream)
{
	if (!stream->paused)
		return;
	stream->paused = false;
	stream->resumed = true;
	io_mark_readable(stream);
}

void io_stream_read_now(struct io_stream *stream)
{
	io_mark_readable(stream);
}

void io_stream_discard(struct io_stream *stream)
{
	stream->discarding = true;
	/* Resuming drops the staged input, which a silent peer would otherwise keep in memory. */
	if (io_buffer_length(&stream->in))
		io_stream_pause(stream);
	io_stream_resume(stream);
}

void io_stream_linger(struct io_stream *stream, uint64_t time)
{
	stream->linger_time = time;
	stream->linger_progress = progress(stream);
	io_timer_start(&stream->loop->timers, &stream->linger, time);
}

void io_stream_shutdown(struct io_stream *stream)
{
	stream->fin_wanted = true;
	if (io_timer_armed(&stream->linger))
		stream->linger_progress = progress(stream);
	io_stream_update(stream);
}

void io_stream_close(struct io_stream *stream, uint64_t linger)
{
	if (stream->loop->inherited || stream->error == -ETIMEDOUT) {
		io_stream_abort(stream);
		return;
	}
	stream->owner = NULL;
	list_append(&stream->loop->orphans, &stream->orphan_link);
	io_stream_discard(stream);
	if (io_buffer_length(&stream->out))
		io_stream_kick(stream);
	io_stream_shutdown(stream);
	if (!stream->dead)
		io_stream_linger(stream, linger);
}

void io_stream_abort(struct io_stream *stream)
{
	struct io_loop *loop = stream->loop;

	if (stream->dead)
		return;
	stream->dead = true;
	stream->owner = NULL;
	if (!stream->fin_sent && !stream->error)
		io_tap_end(stream, TRACE_SENT, false);
	trace_flow_close(stream->flow);
	stream->flow = NULL;
	io_watch_close(loop, &stream->watch);
	io_timer_stop(&loop->timers, &stream->linger);
	if (list_linked(&stream->orphan_link) && !loop->inherited)
		pthread_cond_broadcast(&loop->orphan_gone);
	if (loop->last_mover == stream) {
		loop->last_mover = NULL;
		loop->moves_in_a_row = 0;
		loop->detached = false;
	}
	list_remove(&stream->orphan_link);
	list_remove(&stream->read_link);
	list_remove(&stream->write_link);
	list_append(&loop->dead, &stream->write_link);
}

void io_stream_reset(struct io_stream *stream)
{
	io_socket_reset_on_close(stream->watch.fd);
	io_tap_end(stream, TRACE_SENT, true);
	stream->error = -ECONNRESET;
	io_stream_abort(stream);
}
