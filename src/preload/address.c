/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/address.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "preload/nic.h"

static const uint8_t ipv4_prefix[12] = { [10] = 0xff, [11] = 0xff };

static union ibv_gid local;
static bool local_is_valid;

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

struct sockaddr_storage gid_to_sockaddr(const union ibv_gid *gid, uint16_t port)
{
	struct sockaddr_storage addr = { 0 };

	if (memcmp(gid->raw, ipv4_prefix, sizeof(ipv4_prefix)) == 0) {
		struct sockaddr_in in = { .sin_family = AF_INET, .sin_port = htons(port) };

		memcpy(&in.sin_addr, gid->raw + sizeof(ipv4_prefix), sizeof(in.sin_addr));
		memcpy(&addr, &in, sizeof(in));
	} else {
		struct sockaddr_in6 in6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

		memcpy(&in6.sin6_addr, gid->raw, sizeof(in6.sin6_addr));
		memcpy(&addr, &in6, sizeof(in6));
	}
	return addr;
}

__be16 port_of(const struct sockaddr *addr)
{
	if (addr->sa_family == AF_INET)
		return ((const struct sockaddr_in *)addr)->sin_port;
	return addr->sa_family == AF_INET6 ? ((const struct sockaddr_in6 *)addr)->sin6_port : 0;
}

static bool is_wildcard(const union ibv_gid *gid)
{
	static const union ibv_gid any4 = { .raw = { [10] = 0xff, [11] = 0xff } }, any6;

	return memcmp(gid->raw, any4.raw, sizeof(gid->raw)) == 0 ||
	       memcmp(gid->raw, any6.raw, sizeof(gid->raw)) == 0;
}

static void look_up_local(void)
{
	const char *name = secure_getenv("SOFTRNIC_QP_ADDRESS");
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int err = getaddrinfo(name && *name ? name : "127.0.0.1", NULL, &hints, &found);

	if (!err) {
		local = gid_of(found->ai_addr);
		local_is_valid = !is_wildcard(&local);
		freeaddrinfo(found);
	}
	if (!local_is_valid)
		nic_warn("qp-address must be one address of this host, not '%s': %s", name,
			 err ? gai_strerror(err) : "peers cannot dial a wildcard");
}

int local_gid(union ibv_gid *gid)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, look_up_local);
	*gid = local;
	return local_is_valid ? 0 : -EADDRNOTAVAIL;
}
