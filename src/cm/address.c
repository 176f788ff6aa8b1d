/* SPDX-License-Identifier: BSD-2-Clause */
/* Giving an id its addresses, or a socket. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cm/id.h"
#include "util/error.h"

static int check_idle(const struct rnic_id *id)
{
	if (!id_may_connect(id) || id->adopted)
		return fail(-EINVAL, "the id is already in use");
	return 0;
}

static int check_unaddressed(const struct rnic_id *id)
{
	if (id->bound.any.sa_family || id->candidate_count)
		return fail(-EINVAL, "the id already has an address");
	return check_idle(id);
}

static int fail_address(int err, const char *verb, const union io_address *address)
{
	char name[64];

	io_address_describe(address, &(struct text){ name, sizeof(name), 0 });
	return fail(err, "cannot %s %s: %s", verb, name, strerror(-err));
}

static int lookup(const char *host, uint16_t port, union io_address *addresses)
{
	int count = io_address_lookup(host, port, addresses);

	if (count >= 0)
		return count;
	return fail(count, "cannot resolve '%.300s': %s", host,
		    count == -ENXIO ? "no address has that name" : strerror(-count));
}

static int convert(const struct sockaddr *from, union io_address *address)
{
	if (io_address_from(from, address))
		return fail(-EAFNOSUPPORT, "the address is neither IPv4 nor IPv6");
	return 1;
}

/* Takes the first address that this host can have. */
static int bind_first(struct rnic_id *id, const union io_address *addresses, int count)
{
	const union io_address *address = addresses;
	int fd = io_socket_bind(address, id->settings.ipv6_only);
	int err;

	while ((fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL) && address + 1 < addresses + count)
		fd = io_socket_bind(++address, id->settings.ipv6_only);
	if (fd < 0)
		return fail_address(fd, "bind to", address);
	err = io_socket_local(fd, &id->local);
	if (err) {
		close(fd);
		return fail_address(err, "bind to", address);
	}
	id->fd = fd;
	id->bound = *address;
	return 0;
}

static int bind_id(struct rnic_id *id, const union io_address *addresses, int count)
{
	int err;

	if (count < 0)
		return count;
	device_lock(id->device);
	err = check_unaddressed(id);
	return device_unlock(id->device, err ? err : bind_first(id, addresses, count));
}

int rnic_bind_addr(struct rnic_id *id, const char *host, uint16_t port)
{
	/* The IPv6 wildcard takes IPv4 peers too. */
	union io_address addresses[IO_MAX_ADDRESSES] = {
		{ .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } },
		{ .v4 = { .sin_family = AF_INET, .sin_port = htons(port) } },
	};

	if (!id)
		return fail_null();
	return bind_id(id, addresses, host ? lookup(host, port, addresses) : 2);
}

int rnic_bind_sockaddr(struct rnic_id *id, const struct sockaddr *addr)
{
	union io_address address;

	return id && addr ? bind_id(id, &address, convert(addr, &address)) : fail_null();
}

/* An IPv6 socket on the wildcard reaches either family. */
static bool can_reach(const union io_address *bound, const union io_address *peer)
{
	return !bound->any.sa_family || bound->any.sa_family == peer->any.sa_family ||
	       (bound->any.sa_family == AF_INET6 && io_address_is_wildcard(bound));
}

/* Keeps the addresses that have a route. */
static int keep_reachable(struct rnic_id *id, const union io_address *addresses, int count)
{
	union io_address local, first_local;
	uint32_t kept = 0;
	int err = 0;

	for (const union io_address *peer = addresses; peer < addresses + count; peer++) {
		err = can_reach(&id->bound, peer) ? io_address_route(peer, &local) : -EAFNOSUPPORT;
		if (err)
			continue;
		if (!kept)
			first_local = local;
		id->candidates[kept++] = *peer;
	}
	if (!kept)
		return fail_address(err, "reach", addresses);
	id->candidate_count = kept;
	id->peer = id->candidates[0];
	if (io_address_is_wildcard(&id->bound)) {
		io_address_set_port(&first_local, io_address_port(&id->local));
		id->local = first_local;
	}
	return 0;
}

static int resolve_id(struct rnic_id *id, const union io_address *addresses, int count)
{
	int err;

	if (count < 0)
		return count;
	device_lock(id->device);
	err = check_idle(id);
	return device_unlock(id->device, err ? err : keep_reachable(id, addresses, count));
}

int rnic_resolve_addr(struct rnic_id *id, const char *host, uint16_t port)
{
	union io_address addresses[IO_MAX_ADDRESSES];

	return id && host ? resolve_id(id, addresses, lookup(host, port, addresses)) : fail_null();
}

int rnic_resolve_sockaddr(struct rnic_id *id, const struct sockaddr *addr)
{
	union io_address address;

	return id && addr ? resolve_id(id, &address, convert(addr, &address)) : fail_null();
}

int rnic_adopt_socket(struct rnic_id *id, int fd)
{
	union io_address local, peer;
	int err;

	if (!id)
		return fail_null();
	err = io_socket_local(fd, &local);
	if (!err && !io_socket_is_tcp(fd))
		err = -EPROTONOSUPPORT;
	if (!err)
		err = io_socket_peer(fd, &peer);
	if (err)
		return fail_errno(err, "only a connected TCP socket can be adopted");

	device_lock(id->device);
	err = check_unaddressed(id);
	if (!err) {
		fcntl(fd, F_SETFD, FD_CLOEXEC);
		id->fd = fd;
		id->adopted = true;
		id->local = local;
		id->peer = peer;
	}
	return device_unlock(id->device, err);
}
