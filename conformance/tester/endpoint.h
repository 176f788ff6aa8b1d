/* SPDX-License-Identifier: BSD-2-Clause */
/* An IPv4 or IPv6 address, with a port. */
#ifndef CONFORM_ENDPOINT_H
#define CONFORM_ENDPOINT_H

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline bool is_ipv4(const union endpoint *e)
{
	return e->any.sa_family == AF_INET;
}

static inline const void *address_of(const union endpoint *e)
{
	return is_ipv4(e) ? (const void *)&e->v4.sin_addr : (const void *)&e->v6.sin6_addr;
}

static inline size_t address_len(const union endpoint *e)
{
	return is_ipv4(e) ? sizeof(e->v4.sin_addr) : sizeof(e->v6.sin6_addr);
}

static inline bool has_address(const union endpoint *e, const void *address)
{
	return !memcmp(address_of(e), address, address_len(e));
}

static inline unsigned int port_of(const union endpoint *e)
{
	return ntohs(is_ipv4(e) ? e->v4.sin_port : e->v6.sin6_port);
}

static inline union endpoint with_port(union endpoint e, unsigned int port)
{
	*(is_ipv4(&e) ? &e.v4.sin_port : &e.v6.sin6_port) = htons((uint16_t)port);
	return e;
}

#endif
