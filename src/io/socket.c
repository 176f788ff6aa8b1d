/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/socket.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_KEEPALIVE_SECONDS 32767

static socklen_t size_of(const union io_address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6);
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

/* 0 if it cannot be had. */
static int get_option(int fd, int level, int name)
{
	int value = 0;
	socklen_t size = sizeof(value);

	return getsockopt(fd, level, name, &value, &size) ? 0 : value;
}

int io_address_route(const union io_address *peer, union io_address *local)
{
	int fd = socket(peer->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return -errno;
	err = connect(fd, &peer->any, size_of(peer)) ? -errno : io_socket_local(fd, local);
	close(fd);
	if (!err)
		io_address_set_port(local, 0);
	return err;
}

int io_socket_open(int family)
{
	int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);

	return fd < 0 ? -errno : fd;
}

int io_socket_bind(const union io_address *address, bool ipv6_only)
{
	int fd = io_socket_open(address->any.sa_family);
	int err;

	if (fd < 0)
		return fd;
	/* A server must be able to restart while its old connections are in TIME-WAIT. */
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (address->any.sa_family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, ipv6_only);
	if (!bind(fd, &address->any, size_of(address)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

int io_socket_connect(int fd, int family, const union io_address *peer)
{
	union io_address mapped = { .v6 = { .sin6_family = AF_INET6 } };

	if (family != peer->any.sa_family) {
		mapped.v6.sin6_port = peer->v4.sin_port;
		memset(&mapped.v6.sin6_addr.s6_addr[10], 0xff, 2);
		memcpy(&mapped.v6.sin6_addr.s6_addr[12], &peer->v4.sin_addr, 4);
		peer = &mapped;
	}
	return !connect(fd, &peer->any, size_of(peer)) || errno == EINPROGRESS ? 0 : -errno;
}

/* These are refinements, so a system that lacks one still gets its connection. */
void io_socket_tune(int fd, const union io_address *peer, const struct io_socket_options *options)
{
	int probe_time = (int)min(max(options->peer_timeout_ms / 4000, 1), MAX_KEEPALIVE_SECONDS);

	/* RFC 5044 5.1 */
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	/* Loopback has no congestion, and pacing, as BBR does, costs up to half of its speed. */
	if (io_address_is_loopback(peer))
		setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
	if (options->tos && peer->any.sa_family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_TCLASS, (int)options->tos);
	if (options->tos)
		set_option(fd, IPPROTO_IP, IP_TOS, (int)options->tos);
	/* The kernel finds a peer that has vanished, so no thread of ours has to wake for it. */
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)options->peer_timeout_ms);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, probe_time);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, probe_time);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, options->peer_timeout_ms != 0);
}

void io_socket_reset_on_close(int fd)
{
	struct linger none = { .l_onoff = 1 };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof(none));
}

static void unmap(union io_address *address)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = address->v6.sin6_port };

	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
		return;
	memcpy(&v4.sin_addr, &address->v6.sin6_addr.s6_addr[12], sizeof(v4.sin_addr));
	memset(address, 0, sizeof(*address));
	address->v4 = v4;
}

static int name_end(int fd, bool peer, union io_address *address)
{
	union io_address found = { .v6 = { 0 } };
	socklen_t size = sizeof(found);

	if (peer ? getpeername(fd, &found.any, &size) : getsockname(fd, &found.any, &size))
		return -errno;
	unmap(&found);
	*address = found;
	return 0;
}

int io_socket_local(int fd, union io_address *address)
{
	return name_end(fd, false, address);
}

int io_socket_peer(int fd, union io_address *address)
{
	return name_end(fd, true, address);
}

bool io_socket_is_tcp(int fd)
{
	return get_option(fd, SOL_SOCKET, SO_PROTOCOL) == IPPROTO_TCP &&
	       get_option(fd, SOL_SOCKET, SO_TYPE) == SOCK_STREAM;
}

uint32_t io_socket_mss(int fd)
{
	return (uint32_t)get_option(fd, IPPROTO_TCP, TCP_MAXSEG);
}

uint32_t io_socket_unacknowledged(int fd)
{
	int bytes = 0;

	return ioctl(fd, SIOCOUTQ, &bytes) ? 0 : (uint32_t)bytes;
}
