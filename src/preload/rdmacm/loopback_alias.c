/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/rdmacm/loopback_alias.h"

#include <netinet/in.h>
#include <string.h>

#include "preload/loader.h"
#include "preload/quirks.h"

/* Neither leads to another host: one is 127.0.79.1, and the other has RFC 6666's discard prefix. */
#define IPV4_ALIAS 0x7f004f01
static const struct in6_addr ipv6_alias = { .s6_addr = { 1, [14] = 0x4f, [15] = 1 } };

static bool has_quirk(const void *caller)
{
	return library_has_quirk(file_that_holds(caller), QUIRK_LOOPBACK_HAS_AN_ALIAS);
}

void loopback_to_alias(struct sockaddr *addr, const void *caller)
{
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)addr;
	struct sockaddr_in *v4 = (struct sockaddr_in *)addr;

	if (!addr)
		return;
	if (addr->sa_family == AF_INET && v4->sin_port &&
	    v4->sin_addr.s_addr == htonl(INADDR_LOOPBACK) && has_quirk(caller))
		v4->sin_addr.s_addr = htonl(IPV4_ALIAS);
	else if (addr->sa_family == AF_INET6 && v6->sin6_port &&
		 IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr) && has_quirk(caller))
		v6->sin6_addr = ipv6_alias;
}

struct sockaddr *loopback_from_alias(struct sockaddr *addr, struct sockaddr_storage *room,
				     const void *caller)
{
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;

	if (addr && addr->sa_family == AF_INET) {
		memcpy(&v4, addr, sizeof(v4));
		if (v4.sin_addr.s_addr != htonl(IPV4_ALIAS) || !has_quirk(caller))
			return addr;
		v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		return memcpy(room, &v4, sizeof(v4));
	}
	if (addr && addr->sa_family == AF_INET6) {
		memcpy(&v6, addr, sizeof(v6));
		if (!IN6_ARE_ADDR_EQUAL(&v6.sin6_addr, &ipv6_alias) || !has_quirk(caller))
			return addr;
		v6.sin6_addr = in6addr_loopback;
		return memcpy(room, &v6, sizeof(v6));
	}
	return addr;
}
