/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pipe that sends in bulk to a peer on this host stages its output in slots that TCP takes by
 * reference, so the sender passes over the data only once. A slot is used again only when the peer
 * has read it. While none is free, and for small sends, the pipe copies as any other does.
 */
#include "os/splice.h"

#include <errno.h>
#include <stdlib.h>

#include "io/internal.h"

#define SLOTS 5

struct splicing {
	struct os_splicer *splicer;
	uint64_t ends[SLOTS]; /* A slot is free once the peer has read so many bytes. */
	uint64_t read;	      /* The peer is known to have read so many. */
	unsigned int next;
	bool was_used; /* It has spliced since its timer was started. */
};

static struct io_pipe *pipe_of(struct io_transport *transport)
{
	return container_of(transport, struct io_pipe, transport);
}

static uint8_t *slot(const struct splicing *splicing, unsigned int index)
{
	return os_splicer_memory(splicing->splicer) + index * IO_BUFFER_SIZE;
}

static uint8_t *splice_room(struct io_transport *transport)
{
	struct splicing *splicing = transport->state;
	uint64_t sent = pipe_of(transport)->bytes_sent;

	if (splicing->ends[splicing->next] > splicing->read) {
		int64_t unread = os_splicer_unread(splicing->splicer, transport->watch.socket);

		if (unread >= 0)
			splicing->read = sent - min(sent, (uint64_t)unread);
	}
	return splicing->ends[splicing->next] > splicing->read ? NULL
							       : slot(splicing, splicing->next);
}

static void end_splicing(struct io_pipe *pipe)
{
	struct splicing *splicing = pipe->transport.state;

	os_splicer_free(splicing->splicer);
	free(splicing);
	pipe->transport.state = NULL;
	pipe->transport.ops = &io_tcp_transport;
	pipe->bulk_sent = 0;
	pipe->loop->splicers--;
}

static void start_timer(struct io_pipe *pipe)
{
	io_timer_start(pipe->loop, &pipe->transport.timer, io_policy_splice_idle_time());
}

/* A pipe whose peer has stopped reading keeps its slots, and its next send starts the timer. */
static void end_if_idle(struct io_timer *timer)
{
	struct io_pipe *pipe = container_of(timer, struct io_pipe, transport.timer);
	struct splicing *splicing = pipe->transport.state;

	if (splicing->was_used) {
		splicing->was_used = false;
		start_timer(pipe);
	} else if (!io_buffer_length(&pipe->out)) {
		end_splicing(pipe);
	}
}

static void send_or_receive(struct io_pipe *pipe, struct os_transfer *transfer,
			    struct os_engine *engine)
{
	struct splicing *splicing = pipe->transport.state;
	bool is_send = transfer->kind != OS_RECEIVE;
	bool by_reference = is_send && pipe->out.borrowed && transfer->kind != OS_SEND_RECORD &&
			    io_policy_is_worth_splicing(transfer->length);

	transfer->socket = pipe->transport.watch.socket;
	transfer->result = -EOPNOTSUPP;
	if (by_reference) {
		unsigned int index =
			(unsigned int)((pipe->out.data - slot(splicing, 0)) / IO_BUFFER_SIZE);

		splicing->ends[index] = pipe->bytes_sent + io_buffer_length(&pipe->out);
		splicing->next = (index + 1) % SLOTS;
		splicing->was_used = true;
	}
	if (by_reference || (is_send && os_splicer_held(splicing->splicer)))
		os_splicer_send(splicing->splicer, transfer);
	if (transfer->result == -EOPNOTSUPP)
		engine->transfer(engine, transfer, 1);
	if (is_send && !io_timer_armed(&pipe->transport.timer))
		start_timer(pipe);
}

static void splice_transfer(struct io_transport *const *transports, struct os_transfer *transfers,
			    unsigned int count, struct os_engine *engine)
{
	for (unsigned int i = 0; i < count; i++)
		send_or_receive(pipe_of(transports[i]), &transfers[i], engine);
}

static void splice_leave_parent(struct io_transport *transport)
{
	os_splicer_close(((struct splicing *)transport->state)->splicer);
}

static void splice_close(struct io_transport *transport)
{
	end_splicing(pipe_of(transport));
	io_tcp_close(transport);
}

const struct io_transport_ops io_splice_transport = {
	.transfer = splice_transfer,
	.mss = io_tcp_mss,
	.unacknowledged = io_tcp_unacknowledged,
	.peer_closed_first = io_tcp_peer_closed_first,
	.addresses = io_tcp_addresses,
	.tune = io_tcp_tune,
	.shutdown = io_tcp_shutdown,
	.reset = io_tcp_reset,
	.retire = io_tcp_retire,
	.close = splice_close,
	.room = splice_room,
	.leave_parent = splice_leave_parent,
};

static void begin_splicing(struct io_pipe *pipe)
{
	struct splicing *splicing = calloc(1, sizeof(*splicing));

	if (!splicing || os_splicer_open(pipe->transport.watch.socket, SLOTS * IO_BUFFER_SIZE,
					 &splicing->splicer)) {
		free(splicing);
		return;
	}
	pipe->transport.state = splicing;
	pipe->transport.ops = &io_splice_transport;
	pipe->transport.timer.expired = end_if_idle;
	pipe->loop->splicers++;
	start_timer(pipe);
}

void io_splice_note_sent(struct io_pipe *pipe, size_t length)
{
	if (!io_policy_is_worth_splicing(length) || pipe->transport.ops != &io_tcp_transport)
		return;
	pipe->bulk_sent += length;
	if (io_policy_should_try_splicing(pipe->bulk_sent, length, pipe->loop->splicers))
		begin_splicing(pipe);
}

void io_splice_note_received(struct io_pipe *pipe, size_t length)
{
	if (pipe->reads_bulk || !io_policy_is_bulk(length, true))
		return;
	pipe->reads_bulk = true;
	os_socket_promise_to_copy(pipe->transport.watch.socket);
}
