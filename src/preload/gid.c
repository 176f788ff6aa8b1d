/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/gid.h"

#include <string.h>

static const uint8_t ipv4_prefix[12] = { [10] = 0xff, [11] = 0xff };

union ibv_gid gid_of(const struct sockaddr *addr)
{
	union ibv_gid gid = { 0 };

	if (addr->sa_family == AF_INET6) {
		memcpy(gid.raw, &((const struct sockaddr_in6 *)addr)->sin6_addr, sizeof(gid.raw));
	} else if (addr->sa_family == AF_INET) {
		memcpy(gid.raw, ipv4_prefix, sizeof(ipv4_prefix));
		memcpy(gid.raw + sizeof(ipv4_prefix), &((const struct sockaddr_in *)addr)->sin_addr,
		       sizeof(struct in_addr));
	}
	return gid;
}

struct sockaddr_storage gid_to_sockaddr(const union ibv_gid *gid)
{
	struct sockaddr_storage addr = { 0 };

	if (memcmp(gid->raw, ipv4_prefix, sizeof(ipv4_prefix)) == 0) {
		struct sockaddr_in in = { .sin_family = AF_INET };

		memcpy(&in.sin_addr, gid->raw + sizeof(ipv4_prefix), sizeof(in.sin_addr));
		memcpy(&addr, &in, sizeof(in));
	} else {
		struct sockaddr_in6 in6 = { .sin6_family = AF_INET6 };

		memcpy(&in6.sin6_addr, gid->raw, sizeof(in6.sin6_addr));
		memcpy(&addr, &in6, sizeof(in6));
	}
	return addr;
}
