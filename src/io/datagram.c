/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/datagram.h"

#include <errno.h>

#include "io/internal.h"
#include "os/socket.h"

/* This takes one datagram at a time, so that a flood leaves the connections their turns. */
static void socket_ready(struct io_watch *watch, unsigned int events)
{
	struct io_datagram_socket *socket = container_of(watch, struct io_datagram_socket, watch);
	uint8_t data[IO_DATAGRAM_MAX];
	struct os_datagram datagram = { .data = data, .length = sizeof(data) };
	int err = os_datagram_receive(watch->socket, &datagram);

	if (!err) {
		os_address_set_port(&datagram.local, os_address_port(&socket->local));
		io_trace_datagram(socket->loop, TRACE_RECEIVED, &datagram);
	}
	if (err != -EAGAIN)
		socket->received(socket, err ? NULL : &datagram, err);
}

int io_datagram_open(struct io_datagram_socket *socket, struct io_loop *loop, os_handle handle,
		     io_datagram_fn *received)
{
	int err = handle < 0 ? handle : os_socket_local(handle, &socket->local);

	if (!err)
		err = io_watch_add(loop, &socket->watch, handle, socket_ready);
	if (err) {
		os_socket_close(handle);
		return err;
	}
	socket->loop = loop;
	socket->received = received;
	err = io_watch_want(loop, &socket->watch, OS_READABLE);
	if (err)
		io_datagram_close(socket);
	return err;
}

void io_datagram_close(struct io_datagram_socket *socket)
{
	io_watch_remove(socket->loop, &socket->watch);
	os_socket_close(socket->watch.socket);
	socket->watch.socket = OS_NO_HANDLE;
}

int io_datagram_send(struct io_datagram_socket *socket, const struct os_datagram *datagram)
{
	/* The record comes first, since the peer may trace its answer to the same file. */
	io_trace_datagram(socket->loop, TRACE_SENT, datagram);
	return os_datagram_send(socket->watch.socket, datagram);
}
