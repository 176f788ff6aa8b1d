/* SPDX-License-Identifier: BSD-2-Clause */
/* Moves the bytes of marked pipes, a batch of sockets at a time. */
#include "io/transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

/* After a receive of this size, the rest of its message is expected within this time. */
#define BULK_SIZE 16384
#define BULK_GAP (100 * IO_US)

/* With so many pipes ready at once, their owners are unlikely to be in the cache. */
#define CROWD 16

struct batch {
	struct io_pipe *pipes[IO_MAX_BATCH];
	struct io_transfer transfers[IO_MAX_BATCH];
	unsigned int count;
};

static bool is_reading(const struct io_pipe *pipe)
{
	return !pipe->paused && !pipe->input_ended && !pipe->dead;
}

void io_mark_readable(struct io_pipe *pipe)
{
	if (!list_linked(&pipe->read_link) && !pipe->dead)
		list_append(&pipe->loop->readable, &pipe->read_link);
}

void io_mark_writable(struct io_pipe *pipe)
{
	if (pipe->dead)
		return;
	list_remove(&pipe->write_link);
	list_append(&pipe->loop->writable, &pipe->write_link);
}

/* The peer may have said why before it went, so the input is still read to its end. */
void io_pipe_fail(struct io_pipe *pipe, int err)
{
	if (!pipe->error)
		pipe->error = err == -EPIPE ? -ECONNRESET : err;
	pipe->wants_room = false;
	io_pool_return(&pipe->loop->pool, &pipe->out);
	io_mark_readable(pipe);
}

static void add(struct batch *batch, struct io_pipe *pipe, struct io_transfer transfer)
{
	transfer.fd = pipe->watch.fd;
	batch->pipes[batch->count] = pipe;
	batch->transfers[batch->count++] = transfer;
}

static void note_move(struct io_pipe *pipe)
{
	struct io_loop *loop = pipe->loop;

	loop->idle_polls = 0;
	if (loop->last_mover != pipe) {
		io_set_detached(loop, false);
		loop->last_mover = pipe;
		loop->moves_in_a_row = 0;
	}
	loop->moves_in_a_row++;
}

static void end_input(struct io_pipe *pipe, int err)
{
	pipe->input_ended = true;
	if (err)
		pipe->error = err;
	if (pipe->owner)
		pipe->ops->ended(pipe->owner, err);
	io_pool_return(&pipe->loop->pool, &pipe->in);
	io_pipe_update(pipe);
}

static void deliver(struct io_pipe *pipe)
{
	struct io_buffer *in = &pipe->in;

	if (io_buffer_length(in) && !pipe->discarding)
		in->start += pipe->ops->received(pipe->owner, in->data + in->start,
						 io_buffer_length(in));
	if (pipe->discarding)
		in->start = in->end;
	io_pool_park(&pipe->loop->pool, in);
	io_pipe_update(pipe);
}

static void prepare_receive(struct batch *batch, struct io_pipe *pipe)
{
	struct io_buffer *in = &pipe->in;

	if (pipe->resumed) {
		pipe->resumed = false;
		deliver(pipe);
		if (pipe->error)
			io_mark_readable(pipe);
	} else if (!is_reading(pipe)) {
		if (pipe->error)
			end_input(pipe, pipe->error);
	} else if (io_pool_fill(&pipe->loop->pool, in)) {
		end_input(pipe, -ENOMEM);
	} else {
		add(batch, pipe,
		    (struct io_transfer){ .data = in->data + in->end,
					  .length = io_pool_receive_room(&pipe->loop->pool, in),
					  .flags = MSG_DONTWAIT });
	}
}

static void finish_receive(struct io_pipe *pipe, ssize_t result)
{
	struct io_loop *loop = pipe->loop;

	if (result > 0) {
		io_tap_data(pipe, TRACE_RECEIVED, pipe->in.data + pipe->in.end, (size_t)result);
		pipe->in.end += (size_t)result;
		pipe->bytes_received += (size_t)result;
		note_move(pipe);
		deliver(pipe);
		loop->bulk_until =
			pipe->more_to_read && result >= BULK_SIZE ? io_now() + BULK_GAP : 0;
		if (pipe->error)
			io_mark_readable(pipe);
	} else if (pipe->error || (result != -EAGAIN && result != -EINTR)) {
		io_tap_end(pipe, TRACE_RECEIVED, pipe->error || result);
		end_input(pipe, pipe->error ? pipe->error : (int)result);
	} else {
		io_pool_park(&loop->pool, &pipe->in);
	}
}

static void prepare_send(struct batch *batch, struct io_pipe *pipe)
{
	struct io_buffer *out = &pipe->out;
	bool own_segment = pipe->align;
	size_t length;

	pipe->burst.held_posts = 0;
	pipe->burst.held_bytes = 0;
	if (!io_buffer_length(out) && pipe->owner && pipe->ops->writable && !pipe->fin_wanted &&
	    !pipe->error)
		pipe->ops->writable(pipe->owner);
	length = io_buffer_length(out);
	if (length && pipe->owner && pipe->ops->allow) {
		length = pipe->ops->allow(pipe->owner, length);
		own_segment = true;
	}
	/* A commit has marked it again. */
	if (!pipe->dead)
		list_remove(&pipe->write_link);

	if (!length) {
		pipe->wants_room = false;
		io_pipe_update(pipe);
		return;
	}
	/* MSG_EOR keeps TCP from adding the next write to this one's last segment. */
	add(batch, pipe,
	    (struct io_transfer){ .send = true,
				  .data = out->data + out->start,
				  .length = length,
				  .flags = MSG_DONTWAIT | MSG_NOSIGNAL |
					   (own_segment		  ? MSG_EOR
					    : pipe->more_to_write ? MSG_MORE
								  : 0) });
}

static void finish_send(struct io_pipe *pipe, ssize_t result)
{
	struct io_buffer *out = &pipe->out;
	size_t moved = result > 0 ? (size_t)result : 0;
	bool more = true;

	if (result < 0 && result != -EAGAIN && result != -EINTR) {
		io_pipe_fail(pipe, (int)result);
		return;
	}
	io_tap_data(pipe, TRACE_SENT, out->data + out->start, moved);
	out->start += moved;
	pipe->bytes_sent += moved;
	pipe->turn_bytes += moved;
	note_move(pipe);
	pipe->burst.latest = io_now();
	pipe->wants_room = false;
	io_pool_park(&pipe->loop->pool, out);
	if (!io_buffer_length(out))
		more = pipe->owner && pipe->ops->sent && pipe->ops->sent(pipe->owner);

	/* After a chunk it waits for epoll like the others, so bulk cannot starve them. */
	if (more && !io_buffer_length(out) && pipe->turn_bytes < IO_CHUNK_SIZE) {
		io_mark_writable(pipe);
		return;
	}
	pipe->turn_bytes = 0;
	pipe->wants_room = more;
	io_pipe_update(pipe);
}

static void prefetch_owners(const struct batch *batch)
{
	for (unsigned int i = 0; i < batch->count; i++) {
		const struct io_pipe *pipe = batch->pipes[i];

		if (pipe->owner && pipe->ops->prefetch)
			pipe->ops->prefetch(pipe->owner);
	}
}

/* A callback may close any pipe, but none is freed until the batches are over. */
static void run_batch(struct io_loop *loop, bool sending)
{
	struct list *marked = sending ? &loop->writable : &loop->readable;
	struct io_engine *engine =
		pthread_equal(pthread_self(), loop->thread) ? loop->engine : &io_epoll_engine;
	struct batch batch;

	batch.count = 0;
	for (int i = 0; i < IO_MAX_BATCH && !list_empty(marked); i++) {
		if (sending)
			prepare_send(&batch,
				     container_of(list_pop(marked), struct io_pipe, write_link));
		else
			prepare_receive(&batch,
					container_of(list_pop(marked), struct io_pipe, read_link));
	}
	if (!sending && batch.count >= CROWD)
		prefetch_owners(&batch);
	if (batch.count)
		engine->transfer(engine, batch.transfers, batch.count);
	for (unsigned int i = 0; i < batch.count; i++)
		if (!batch.pipes[i]->dead)
			(sending ? finish_send : finish_receive)(batch.pipes[i],
								 batch.transfers[i].result);
}

static void bury(struct io_loop *loop)
{
	while (!list_empty(&loop->dead)) {
		struct io_pipe *pipe =
			container_of(list_pop(&loop->dead), struct io_pipe, write_link);

		io_pool_return(&loop->pool, &pipe->in);
		io_pool_return(&loop->pool, &pipe->out);
		free(pipe);
	}
}

void io_run_transfers(struct io_loop *loop)
{
	while (io_has_transfers(loop)) {
		run_batch(loop, false);
		run_batch(loop, true);
		bury(loop);
	}
}
