/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * This transport has a ring in each direction. The TCP connection stays, to wake a peer that rests,
 * with a zero byte, and to tell of a peer that has gone. The end of the output is marked in the
 * ring, since an end that has sent a FIN could send no more wake-ups.
 */
#include "io/shm.h"

#include <errno.h>
#include <stdlib.h>

#include "io/internal.h"
#include "io/shm_ring.h"
#include "os/meeting.h"
#include "os/shared.h"

#define MEMORY_SIZE (2 * sizeof(struct shm_ring))
/* This is loopback's, so the FPDUs are those that TCP would carry. */
#define MSS 65483

struct shm {
	struct shm_ring *rings; /* The initiator writes the first. A forked child has none. */
	struct shm_end in, out;
	size_t by_tcp; /* So many more bytes of output go by TCP. */
	bool has_shut_down;
	bool resets;
	bool peer_is_gone;
	int socket_error;
	uint64_t read_timeout;
	uint32_t timed_position; /* The output had come this far when the timer was started. */
};

static ptrdiff_t use_socket(struct io_transport *transport, enum os_transfer_kind kind,
			    uint8_t *data, size_t length)
{
	struct os_transfer transfer = { transport->watch.socket, kind, data, length, 0 };

	os_plain_engine.transfer(&os_plain_engine, &transfer, 1);
	return transfer.result;
}

static void note_socket(struct shm *shm, ptrdiff_t result)
{
	if (result > 0 || result == -EAGAIN || result == -EINTR || shm->peer_is_gone)
		return;
	shm->peer_is_gone = true;
	shm->socket_error = (int)result;
}

/* A socket that is full has woken the peer already, and one that has failed will say so. */
static void wake_peer(struct io_transport *transport, _Atomic uint32_t *rests)
{
	uint8_t byte = 0;

	if (*rests && atomic_exchange(rests, 0))
		use_socket(transport, OS_SEND, &byte, 1);
}

/*
 * TCP cannot tell a reset from a close here. A wake-up that the peer has left unread causes one,
 * and a wake-up that we send may take the report of one away.
 */
static int how_peer_went(const struct shm *shm)
{
	bool left_input = shm->out.ring->read != shm->out.position;

	if (shm->in.ring->has_reset)
		return -ECONNRESET;
	return shm->socket_error == -ECONNRESET && !left_input ? 0 : shm->socket_error;
}

static ptrdiff_t receive(struct io_transport *transport, uint8_t *data, size_t length)
{
	struct shm *shm = transport->state;
	/* This is read first, so that nothing can come between an empty ring and the end. */
	bool has_ended = shm->in.ring->has_ended;
	ptrdiff_t count = shm_ring_read(&shm->in, data, length);

	if (count > 0)
		wake_peer(transport, &shm->in.ring->writer_rests);
	if (count || has_ended)
		return count;
	return shm->peer_is_gone ? how_peer_went(shm) : -EAGAIN;
}

static ptrdiff_t send_bytes(struct io_transport *transport, uint8_t *data, size_t length)
{
	struct shm *shm = transport->state;
	ptrdiff_t count;

	if (shm->by_tcp) {
		count = use_socket(transport, OS_SEND, data, min(length, shm->by_tcp));
		shm->by_tcp -= (size_t)max(count, 0);
		return count;
	}
	if (shm->peer_is_gone)
		return shm->socket_error ? shm->socket_error : -EPIPE;
	count = shm_ring_write(&shm->out, data, length);
	if (count > 0)
		wake_peer(transport, &shm->out.ring->reader_rests);
	return count ? count : -EAGAIN;
}

static void shm_transfer(struct io_transport *const *transports, struct os_transfer *transfers,
			 unsigned int count, struct os_engine *engine)
{
	for (unsigned int i = 0; i < count; i++) {
		const struct shm *shm = transports[i]->state;
		struct os_transfer *transfer = &transfers[i];

		if (!shm->rings)
			transfer->result = -EBADF;
		else if (transfer->kind == OS_RECEIVE)
			transfer->result = receive(transports[i], transfer->data, transfer->length);
		else
			transfer->result =
				send_bytes(transports[i], transfer->data, transfer->length);
	}
}

static unsigned int shm_readiness(struct io_transport *transport)
{
	const struct io_pipe *pipe = container_of(transport, struct io_pipe, transport);
	const struct shm *shm = transport->state;

	if (!shm->rings || shm->peer_is_gone)
		return OS_READABLE | OS_WRITABLE;
	/* To look at the reader's position unasked would take its cache line away. */
	return (shm_ring_is_readable(&shm->in) || shm->in.ring->has_ended ? OS_READABLE : 0) |
	       (pipe->wants_room && shm_ring_is_writable(&shm->out) ? OS_WRITABLE : 0);
}

static void time_reader(struct io_pipe *pipe)
{
	struct shm *shm = pipe->transport.state;

	shm->timed_position = shm->out.position;
	io_timer_start(pipe->loop, &pipe->transport.timer, shm->read_timeout);
}

static void reader_timed_out(struct io_timer *timer)
{
	struct io_pipe *pipe = container_of(timer, struct io_pipe, transport.timer);
	const struct shm *shm = pipe->transport.state;

	if (!pipe->wants_room || shm_ring_is_writable(&shm->out))
		return;
	if (shm->timed_position == shm->out.position)
		io_pipe_fail(pipe, -ETIMEDOUT);
	else
		time_reader(pipe);
}

static void shm_rest(struct io_transport *transport, unsigned int events)
{
	struct io_pipe *pipe = container_of(transport, struct io_pipe, transport);
	struct shm *shm = transport->state;

	if (!shm->rings)
		return;
	if (events & OS_READABLE)
		shm->in.ring->reader_rests = true;
	if (events & OS_WRITABLE)
		shm->out.ring->writer_rests = true;
	if (!(events & OS_WRITABLE))
		io_timer_stop(pipe->loop, &transport->timer);
	else if (shm->read_timeout != OS_NEVER && !io_timer_armed(&transport->timer))
		time_reader(pipe);
}

static void shm_woken(struct io_transport *transport)
{
	uint8_t wake_ups[256];
	ptrdiff_t count = use_socket(transport, OS_RECEIVE, wake_ups, sizeof(wake_ups));

	/* A peer that has passed the offer over sends FPDUs here, and would wait for ever. */
	for (ptrdiff_t i = 0; i < count; i++)
		if (wake_ups[i])
			count = -EPROTO;
	note_socket(transport->state, count);
}

static uint32_t shm_mss(const struct io_transport *transport)
{
	return MSS;
}

/* What is in the ring outlasts this process, so it has arrived. */
static uint32_t shm_unacknowledged(const struct io_transport *transport)
{
	return 0;
}

static bool shm_peer_closed_first(const struct io_transport *transport)
{
	const struct shm *shm = transport->state;

	return shm->rings && !shm->has_shut_down && (shm->in.ring->has_ended || shm->peer_is_gone);
}

static void shm_shutdown(struct io_transport *transport)
{
	struct shm *shm = transport->state;

	shm->has_shut_down = true;
	if (!shm->rings)
		return;
	shm->out.ring->has_ended = true;
	wake_peer(transport, &shm->out.ring->reader_rests);
}

static void shm_reset(struct io_transport *transport)
{
	struct shm *shm = transport->state;

	shm->resets = true;
	if (shm->rings)
		shm->out.ring->has_reset = true;
	io_tcp_reset(transport);
}

/* The order of TCP's FINs is not that of the rings' ends, so either port may be in TIME-WAIT. */
static void shm_retire(struct io_transport *transport)
{
}

static void shm_unmap(struct io_transport *transport)
{
	struct shm *shm = transport->state;

	if (shm->rings)
		os_shared_unmap(shm->rings, MEMORY_SIZE);
	shm->rings = NULL;
}

static void shm_close(struct io_transport *transport)
{
	struct shm *shm = transport->state;

	if (shm->rings && !shm->resets)
		shm->out.ring->has_ended = true;
	shm_unmap(transport);
	free(shm);
	/* The pipe may be in a batch already, which a closed socket ends harmlessly. */
	transport->state = NULL;
	transport->ops = &io_tcp_transport;
	io_tcp_close(transport);
}

static const struct io_transport_ops shm_transport = {
	.transfer = shm_transfer,
	.mss = shm_mss,
	.unacknowledged = shm_unacknowledged,
	.peer_closed_first = shm_peer_closed_first,
	.addresses = io_tcp_addresses,
	.tune = io_tcp_tune,
	.shutdown = shm_shutdown,
	.reset = shm_reset,
	.retire = shm_retire,
	.close = shm_close,
	.leave_parent = shm_unmap,
	.readiness = shm_readiness,
	.rest = shm_rest,
	.woken = shm_woken,
};

static int change_over(struct io_pipe *pipe, uint64_t read_timeout,
		       int (*meet)(os_handle handle, size_t size, void **memory), os_handle handle)
{
	struct shm *shm = malloc(sizeof(*shm));
	void *memory;
	int err = shm ? meet(handle, MEMORY_SIZE, &memory) : -ENOMEM;

	if (err) {
		free(shm);
		return err;
	}
	*shm = (struct shm){ .rings = memory,
			     .by_tcp = io_pipe_backlog(pipe),
			     .read_timeout = read_timeout };
	shm->in.ring = &shm->rings[pipe->active];
	shm->out.ring = &shm->rings[!pipe->active];
	pipe->transport.ops = &shm_transport;
	pipe->transport.state = shm;
	pipe->transport.timer.expired = reader_timed_out;
	io_pipe_update(pipe);
	return 0;
}

int io_shm_invite(struct io_pipe *pipe, const union os_address *peer)
{
	os_handle place = os_meeting_open(pipe->transport.watch.socket, peer);

	io_pipe_assert_owned(pipe);
	pipe->meeting_place = max(place, OS_NO_HANDLE);
	return min(place, 0);
}

int io_shm_offer(struct io_pipe *pipe, uint64_t read_timeout)
{
	io_pipe_assert_owned(pipe);
	return change_over(pipe, read_timeout, os_meeting_offer, pipe->transport.watch.socket);
}

int io_shm_take(struct io_pipe *pipe, uint64_t read_timeout)
{
	os_handle place = pipe->meeting_place;
	int err = place < 0 ? -ENOENT : change_over(pipe, read_timeout, os_meeting_take, place);

	io_pipe_assert_owned(pipe);
	io_pipe_close_meeting_place(pipe);
	return err;
}

bool io_pipe_uses_shm(const struct io_pipe *pipe)
{
	return pipe->transport.ops == &shm_transport;
}
