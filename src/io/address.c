/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>

#include "io/socket.h"

int io_address_from(const struct sockaddr *from, union io_address *address)
{
	if (from->sa_family != AF_INET && from->sa_family != AF_INET6)
		return -EAFNOSUPPORT;
	memset(address, 0, sizeof(*address));
	memcpy(address, from,
	       from->sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6));
	return 0;
}

static int lookup_error(int err)
{
	if (err == EAI_SYSTEM && errno)
		return -errno;
	return err == EAI_MEMORY ? -ENOMEM : -ENXIO;
}

int io_address_lookup(const char *host, uint16_t port, union io_address *addresses)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int err = getaddrinfo(host, NULL, &hints, &found);
	int count = 0;

	if (err)
		return lookup_error(err);
	for (const struct addrinfo *at = found; at && count < IO_MAX_ADDRESSES; at = at->ai_next)
		if (!io_address_from(at->ai_addr, &addresses[count]))
			io_address_set_port(&addresses[count++], port);
	freeaddrinfo(found);
	return count ? count : -ENXIO;
}

bool io_address_is_wildcard(const union io_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
	return address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

bool io_address_is_loopback(const union io_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

uint16_t io_address_port(const union io_address *address)
{
	return ntohs(address->any.sa_family == AF_INET6 ? address->v6.sin6_port
							: address->v4.sin_port);
}

void io_address_set_port(union io_address *address, uint16_t port)
{
	if (address->any.sa_family == AF_INET6)
		address->v6.sin6_port = htons(port);
	else
		address->v4.sin_port = htons(port);
}

void io_address_describe(const union io_address *address, struct text *text)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		text_add(text, "[%s]",
			 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)));
	else
		text_add(text, "%s", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)));
	text_add(text, ":%u", io_address_port(address));
}
