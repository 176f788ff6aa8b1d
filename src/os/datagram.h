/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These calls work on UDP sockets, and none of them blocks. os/socket.h closes them, and names
 * their ends. An IPv4 address that is written as IPv6 counts as IPv4.
 */
#ifndef OS_DATAGRAM_H
#define OS_DATAGRAM_H

#include "os/address.h"

struct os_datagram {
	union os_address local, peer;
	uint8_t *data;
	size_t length;
};

/*
 * Binds a socket to @address, which other such sockets may share. An IPv6 wildcard takes no IPv4.
 * Each datagram goes to one of them: to the nth if its byte at @steering is n, and otherwise to
 * any. It fails with -EADDRINUSE beside a socket that does not share.
 */
os_handle os_datagram_serve(const union os_address *address, uint32_t steering);
/* Binds a socket to @address, and shares that with none. An IPv6 wildcard takes no IPv4. */
os_handle os_datagram_bind(const union os_address *address);
/* Opens a socket that hears only @peer. It sends from the host of @local, unless that is any. */
os_handle os_datagram_connect(const union os_address *local, const union os_address *peer);

/*
 * Receives one datagram into the data and length of @datagram, and cuts a longer one short. It
 * fills in the peer and the host of the local address. It fails with -EAGAIN if none has come for
 * this host alone, and on a connected socket with the error that ICMP has reported. A datagram that
 * is waiting takes the place of -ECONNREFUSED.
 */
int os_datagram_receive(os_handle socket, struct os_datagram *datagram);
/* Sends @datagram to its peer, from the host of its local address. */
int os_datagram_send(os_handle socket, const struct os_datagram *datagram);

#endif
