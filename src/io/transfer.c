/* SPDX-License-Identifier: BSD-2-Clause */
/* Moves the bytes of marked streams, a batch of sockets at a time. */
#include "io/transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

/* After a receive of this size, the rest of its message is expected within this time. */
#define BULK_SIZE 16384
#define BULK_GAP (100 * IO_US)

/* With so many streams ready at once, their owners are unlikely to be in the cache. */
#define CROWD 16

struct batch {
	struct io_stream *streams[IO_MAX_BATCH];
	struct io_transfer transfers[IO_MAX_BATCH];
	unsigned int count;
};

static bool is_reading(const struct io_stream *stream)
{
	return !stream->paused && !stream->input_ended && !stream->dead;
}

void io_mark_readable(struct io_stream *stream)
{
	if (!list_linked(&stream->read_link) && !stream->dead)
		list_append(&stream->loop->readable, &stream->read_link);
}

void io_mark_writable(struct io_stream *stream)
{
	if (stream->dead)
		return;
	list_remove(&stream->write_link);
	list_append(&stream->loop->writable, &stream->write_link);
}

/* The peer may have said why before it went, so the input is still read to its end. */
void io_stream_fail(struct io_stream *stream, int err)
{
	if (!stream->error)
		stream->error = err == -EPIPE ? -ECONNRESET : err;
	stream->wants_room = false;
	io_pool_return(&stream->loop->pool, &stream->out);
	io_mark_readable(stream);
}

static void add(struct batch *batch, struct io_stream *stream, struct io_transfer transfer)
{
	transfer.fd = stream->watch.fd;
	batch->streams[batch->count] = stream;
	batch->transfers[batch->count++] = transfer;
}

static void note_move(struct io_stream *stream)
{
	struct io_loop *loop = stream->loop;

	loop->idle_polls = 0;
	if (loop->last_mover != stream) {
		io_set_detached(loop, false);
		loop->last_mover = stream;
		loop->moves_in_a_row = 0;
	}
	loop->moves_in_a_row++;
}

static void end_input(struct io_stream *stream, int err)
{
	stream->input_ended = true;
	if (err)
		stream->error = err;
	if (stream->owner)
		stream->ops->ended(stream->owner, err);
	io_pool_return(&stream->loop->pool, &stream->in);
	io_stream_update(stream);
}

static void deliver(struct io_stream *stream)
{
	struct io_buffer *in = &stream->in;

	if (io_buffer_length(in) && !stream->discarding)
		in->start += stream->ops->received(stream->owner, in->data + in->start,
						   io_buffer_length(in));
	if (stream->discarding)
		in->start = in->end;
	io_pool_park(&stream->loop->pool, in);
	io_stream_update(stream);
}

static void prepare_receive(struct batch *batch, struct io_stream *stream)
{
	struct io_buffer *in = &stream->in;

	if (stream->resumed) {
		stream->resumed = false;
		deliver(stream);
		if (stream->error)
			io_mark_readable(stream);
	} else if (!is_reading(stream)) {
		if (stream->error)
			end_input(stream, stream->error);
	} else if (io_pool_fill(&stream->loop->pool, in)) {
		end_input(stream, -ENOMEM);
	} else {
		add(batch, stream,
		    (struct io_transfer){ .data = in->data + in->end,
					  .length = io_pool_receive_room(&stream->loop->pool, in),
					  .flags = MSG_DONTWAIT });
	}
}

static void finish_receive(struct io_stream *stream, ssize_t result)
{
	struct io_loop *loop = stream->loop;

	if (result > 0) {
		io_tap_data(stream, TRACE_RECEIVED, stream->in.data + stream->in.end,
			    (size_t)result);
		stream->in.end += (size_t)result;
		stream->bytes_received += (size_t)result;
		note_move(stream);
		deliver(stream);
		loop->bulk_until =
			stream->more_to_read && result >= BULK_SIZE ? io_now() + BULK_GAP : 0;
		if (stream->error)
			io_mark_readable(stream);
	} else if (stream->error || (result != -EAGAIN && result != -EINTR)) {
		io_tap_end(stream, TRACE_RECEIVED, stream->error || result);
		end_input(stream, stream->error ? stream->error : (int)result);
	} else {
		io_pool_park(&loop->pool, &stream->in);
	}
}

static void prepare_send(struct batch *batch, struct io_stream *stream)
{
	struct io_buffer *out = &stream->out;
	bool own_segment = stream->align;
	size_t length;

	stream->burst.held_posts = 0;
	stream->burst.held_bytes = 0;
	if (!io_buffer_length(out) && stream->owner && stream->ops->writable &&
	    !stream->fin_wanted && !stream->error)
		stream->ops->writable(stream->owner);
	length = io_buffer_length(out);
	if (length && stream->owner && stream->ops->allow) {
		length = stream->ops->allow(stream->owner, length);
		own_segment = true;
	}
	/* A commit has marked it again. */
	if (!stream->dead)
		list_remove(&stream->write_link);

	if (!length) {
		stream->wants_room = false;
		io_stream_update(stream);
		return;
	}
	/* MSG_EOR keeps TCP from adding the next write to this one's last segment. */
	add(batch, stream,
	    (struct io_transfer){ .send = true,
				  .data = out->data + out->start,
				  .length = length,
				  .flags = MSG_DONTWAIT | MSG_NOSIGNAL |
					   (own_segment		    ? MSG_EOR
					    : stream->more_to_write ? MSG_MORE
								    : 0) });
}

static void finish_send(struct io_stream *stream, ssize_t result)
{
	struct io_buffer *out = &stream->out;
	size_t moved = result > 0 ? (size_t)result : 0;
	bool more = true;

	if (result < 0 && result != -EAGAIN && result != -EINTR) {
		io_stream_fail(stream, (int)result);
		return;
	}
	io_tap_data(stream, TRACE_SENT, out->data + out->start, moved);
	out->start += moved;
	stream->bytes_sent += moved;
	stream->turn_bytes += moved;
	note_move(stream);
	stream->burst.latest = io_now();
	stream->wants_room = false;
	io_pool_park(&stream->loop->pool, out);
	if (!io_buffer_length(out))
		more = stream->owner && stream->ops->sent && stream->ops->sent(stream->owner);

	/* After a chunk it waits for epoll like the others, so bulk cannot starve them. */
	if (more && !io_buffer_length(out) && stream->turn_bytes < IO_CHUNK_SIZE) {
		io_mark_writable(stream);
		return;
	}
	stream->turn_bytes = 0;
	stream->wants_room = more;
	io_stream_update(stream);
}

static void prefetch_owners(const struct batch *batch)
{
	for (unsigned int i = 0; i < batch->count; i++) {
		const struct io_stream *stream = batch->streams[i];

		if (stream->owner && stream->ops->prefetch)
			stream->ops->prefetch(stream->owner);
	}
}

/* A callback may close any stream, but none is freed until the batches are over. */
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
				     container_of(list_pop(marked), struct io_stream, write_link));
		else
			prepare_receive(&batch, container_of(list_pop(marked), struct io_stream,
							     read_link));
	}
	if (!sending && batch.count >= CROWD)
		prefetch_owners(&batch);
	if (batch.count)
		engine->transfer(engine, batch.transfers, batch.count);
	for (unsigned int i = 0; i < batch.count; i++)
		if (!batch.streams[i]->dead)
			(sending ? finish_send : finish_receive)(batch.streams[i],
								 batch.transfers[i].result);
}

static void bury(struct io_loop *loop)
{
	while (!list_empty(&loop->dead)) {
		struct io_stream *stream =
			container_of(list_pop(&loop->dead), struct io_stream, write_link);

		io_pool_return(&loop->pool, &stream->in);
		io_pool_return(&loop->pool, &stream->out);
		free(stream);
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
