/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses and TCP sockets. Calls return 0 or a descriptor, or else a negative errno. */
#ifndef IO_SOCKET_H
#define IO_SOCKET_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/text.h"

#define IO_MAX_ADDRESSES 4

/* All zeros is no address. */
union io_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct io_socket_options {
	uint32_t peer_timeout_ms; /* 0 means none */
	uint32_t tos;
};

/* -EAFNOSUPPORT unless it is IPv4 or IPv6. */
int io_address_from(const struct sockaddr *from, union io_address *address);
/* Fills up to IO_MAX_ADDRESSES, and returns their number. -ENXIO: the name is unknown. */
int io_address_lookup(const char *host, uint16_t port, union io_address *addresses);
/* The local address that traffic to @peer would come from, with port 0. Sends nothing. */
int io_address_route(const union io_address *peer, union io_address *local);
bool io_address_is_wildcard(const union io_address *address);
bool io_address_is_loopback(const union io_address *address);
uint16_t io_address_port(const union io_address *address);
void io_address_set_port(union io_address *address, uint16_t port);
void io_address_describe(const union io_address *address, struct text *text);

int io_socket_open(int family);
/* Opens a socket, and binds it. */
int io_socket_bind(const union io_address *address, bool ipv6_only);
/* @family is the socket's. Only begins: a later failure shows in the first send or receive. */
int io_socket_connect(int fd, int family, const union io_address *peer);
void io_socket_tune(int fd, const union io_address *peer, const struct io_socket_options *options);
void io_socket_reset_on_close(int fd);

/* These give an IPv4 peer of an IPv6 socket as IPv4. */
int io_socket_local(int fd, union io_address *address);
int io_socket_peer(int fd, union io_address *address);

bool io_socket_is_tcp(int fd);
/* The effective MSS, or 0 if it is unknown. */
uint32_t io_socket_mss(int fd);
uint32_t io_socket_unacknowledged(int fd);

#endif
