/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/udp.h"

#include <errno.h>

#include "io/internal.h"
#include "os/socket.h"

/* These hold more than the windows of several senders. */
#define CATCH_UP_BATCHES 64

static void take_bounces(struct io_udp *udp)
{
	for (int i = 0; i < OS_UDP_MAX_BATCH; i++) {
		struct os_datagram datagram = { .data = udp->room, .length = udp->ops->max_length };

		if (!os_udp_take_bounce(udp->watch.socket, &datagram))
			return;
		udp->ops->bounced(udp, &datagram);
	}
}

/* Returns whether the socket may have more. */
static bool take_datagrams(struct io_udp *udp)
{
	struct os_datagram batch[OS_UDP_MAX_BATCH];
	unsigned int count;

	for (size_t i = 0; i < OS_UDP_MAX_BATCH; i++) {
		batch[i].data = udp->room + i * udp->ops->max_length;
		batch[i].length = udp->ops->max_length;
	}
	count = os_udp_receive(udp->watch.socket, batch, OS_UDP_MAX_BATCH);
	if (count)
		io_policy_count_datagram(&udp->loop->policy);
	for (unsigned int i = 0; i < count; i++) {
		batch[i].local = udp->local;
		io_trace_datagram(udp->loop, TRACE_RECEIVED, &batch[i]);
		udp->ops->received(udp, &batch[i]);
	}
	return count == OS_UDP_MAX_BATCH;
}

static void catch_up(struct io_task *task)
{
	struct io_udp *udp = container_of(task, struct io_udp, catch_up);

	for (int i = 0; i < CATCH_UP_BATCHES && take_datagrams(udp); i++)
		continue;
	/* The callbacks may have asked again, by which a flood would keep the lock for ever. */
	io_task_cancel(task);
}

void io_udp_catch_up(struct io_udp *udp)
{
	if (!udp->loop->inherited)
		io_task_schedule(udp->loop, &udp->catch_up);
}

/* This takes one batch at a time, so that a flood leaves the other sockets their turns. */
static void socket_ready(struct io_watch *watch, unsigned int events)
{
	struct io_udp *udp = container_of(watch, struct io_udp, watch);

	if (events & OS_WRITABLE)
		take_bounces(udp);
	take_datagrams(udp);
}

int io_udp_open(struct io_udp *udp, struct io_loop *loop, const union os_address *address,
		const struct io_udp_ops *ops, uint8_t *room)
{
	os_handle handle = os_udp_open(address);
	int err = handle < 0 ? handle : os_socket_local(handle, &udp->local);

	if (!err)
		err = io_watch_add(loop, &udp->watch, handle, socket_ready);
	if (err) {
		os_socket_close(handle);
		return err;
	}
	udp->loop = loop;
	udp->ops = ops;
	udp->room = room;
	io_task_init(&udp->catch_up, catch_up);
	err = io_watch_want(loop, &udp->watch, OS_READABLE);
	if (err)
		io_udp_close(udp);
	return err;
}

void io_udp_close(struct io_udp *udp)
{
	io_task_cancel(&udp->catch_up);
	io_watch_remove(udp->loop, &udp->watch);
	os_socket_close(udp->watch.socket);
}

int io_udp_send(struct io_udp *udp, const union os_address *peer, uint8_t *data, size_t length)
{
	struct os_datagram datagram = { udp->local, *peer, NULL, length };

	if (udp->loop->inherited)
		return -ENODEV;
	if (os_address_family(peer) != os_address_family(&udp->local))
		return -EAFNOSUPPORT;
	datagram.data = data;
	/* The record comes first, since the peer may trace its answer to the same file. */
	io_trace_datagram(udp->loop, TRACE_SENT, &datagram);
	return os_udp_send(udp->watch.socket, &datagram);
}
