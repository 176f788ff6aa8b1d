/* SPDX-License-Identifier: BSD-2-Clause */
/* The TCP transport hands its batches to the engine, and everything else to the socket. */
#include "io/transport.h"

static void tcp_transfer(struct io_transport *const *transports, struct os_transfer *transfers,
			 unsigned int count, struct os_engine *engine)
{
	for (unsigned int i = 0; i < count; i++)
		transfers[i].socket = transports[i]->watch.socket;
	engine->transfer(engine, transfers, count);
}

uint32_t io_tcp_mss(const struct io_transport *transport)
{
	return os_socket_mss(transport->watch.socket);
}

uint32_t io_tcp_unacknowledged(const struct io_transport *transport)
{
	return os_socket_unacknowledged(transport->watch.socket);
}

bool io_tcp_peer_closed_first(const struct io_transport *transport)
{
	return os_socket_peer_closed_first(transport->watch.socket);
}

int io_tcp_addresses(const struct io_transport *transport, union os_address *local,
		     union os_address *peer)
{
	int err = os_socket_local(transport->watch.socket, local);

	return err ? err : os_socket_peer(transport->watch.socket, peer);
}

void io_tcp_tune(struct io_transport *transport, const union os_address *peer,
		 const struct os_socket_options *options)
{
	os_socket_tune(transport->watch.socket, peer, options);
}

void io_tcp_shutdown(struct io_transport *transport)
{
	os_socket_shutdown(transport->watch.socket);
}

void io_tcp_reset(struct io_transport *transport)
{
	os_socket_reset_on_close(transport->watch.socket);
}

void io_tcp_retire(struct io_transport *transport)
{
	os_socket_note_time_wait(transport->watch.socket);
}

void io_tcp_close(struct io_transport *transport)
{
	os_socket_close(transport->watch.socket);
	transport->watch.socket = OS_NO_HANDLE;
}

const struct io_transport_ops io_tcp_transport = {
	.transfer = tcp_transfer,
	.mss = io_tcp_mss,
	.unacknowledged = io_tcp_unacknowledged,
	.peer_closed_first = io_tcp_peer_closed_first,
	.addresses = io_tcp_addresses,
	.tune = io_tcp_tune,
	.shutdown = io_tcp_shutdown,
	.reset = io_tcp_reset,
	.retire = io_tcp_retire,
	.close = io_tcp_close,
};
