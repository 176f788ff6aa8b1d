/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses the address by which other hosts know this one, from the kernel's tables alone. */
#include <errno.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>

#include "os/address.h"
#include "os/linux/descriptor.h"

/* <net/if.h> lacks IFF_LOWER_UP. IFF_RUNNING says the same, but up to a second later. */
#define HAS_CARRIER 0x10000

struct route {
	uint32_t metric, interface_index;
	uint8_t source[OS_MAX_HOST_BYTES], gateway[OS_MAX_HOST_BYTES];
	char interface[IF_NAMESIZE]; /* empty if there is no default route */
};

/* An address has the highest of these that is true of it. */
enum rank {
	UNUSABLE,
	IS_UP,
	IS_PLUGGED_IN,
	IS_ON_THE_ROUTE,
	IS_BESIDE_THE_GATEWAY,
	IS_THE_SOURCE,
};

static void read_attribute(const struct rtattr *attribute, void *value, size_t size)
{
	memcpy(value, RTA_DATA(attribute),
	       RTA_PAYLOAD(attribute) < size ? RTA_PAYLOAD(attribute) : size);
}

static void keep_if_best_default(const struct nlmsghdr *header, struct route *best)
{
	const struct rtmsg *message = NLMSG_DATA(header);
	int left = (int)RTM_PAYLOAD(header);
	struct rtnexthop first_hop = { 0 };
	struct route route = { 0 };

	if (message->rtm_dst_len || message->rtm_table != RT_TABLE_MAIN ||
	    message->rtm_type != RTN_UNICAST)
		return;
	for (const struct rtattr *at = RTM_RTA(message); RTA_OK(at, left);
	     at = RTA_NEXT(at, left)) {
		if (at->rta_type == RTA_PRIORITY)
			read_attribute(at, &route.metric, sizeof(route.metric));
		else if (at->rta_type == RTA_OIF)
			read_attribute(at, &route.interface_index, sizeof(route.interface_index));
		else if (at->rta_type == RTA_PREFSRC)
			read_attribute(at, route.source, sizeof(route.source));
		else if (at->rta_type == RTA_GATEWAY)
			read_attribute(at, route.gateway, sizeof(route.gateway));
		else if (at->rta_type == RTA_MULTIPATH)
			read_attribute(at, &first_hop, sizeof(first_hop));
	}
	if (!route.interface_index)
		route.interface_index = (uint32_t)first_hop.rtnh_ifindex;
	if (!best->interface_index || route.metric < best->metric)
		*best = route;
}

static int read_routes(int fd, struct route *best)
{
	union {
		struct nlmsghdr header;
		uint8_t bytes[8192];
	} reply;

	for (;;) {
		ssize_t left = recv(fd, &reply, sizeof(reply), 0);

		if (left < 0 && errno != EINTR)
			return -errno;
		for (const struct nlmsghdr *at = &reply.header; NLMSG_OK(at, left);
		     at = NLMSG_NEXT(at, left)) {
			if (at->nlmsg_type != RTM_NEWROUTE)
				return 0;
			keep_if_best_default(at, best);
		}
	}
}

static int find_default_route(int family, struct route *route)
{
	const struct {
		struct nlmsghdr header;
		struct rtmsg message;
	} request = {
		.header = { sizeof(request), RTM_GETROUTE, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 },
		.message.rtm_family = (uint8_t)family,
	};
	int fd = DESCRIPTOR_OPEN(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
	int err;

	if (fd < 0)
		return fd;
	err = send(fd, &request, sizeof(request), 0) < 0 ? -errno : read_routes(fd, route);
	descriptor_close(&fd);
	if (!err && route->interface_index &&
	    !if_indextoname(route->interface_index, route->interface))
		return -errno;
	return err;
}

/* An IPv4 address may have a label, as in "eth0:1". */
static bool is_on(const struct ifaddrs *entry, const char *interface)
{
	size_t length = strcspn(entry->ifa_name, ":");

	return strlen(interface) == length && strncmp(entry->ifa_name, interface, length) == 0;
}

static bool is_in_subnet(const struct ifaddrs *entry, const uint8_t *host, const uint8_t *other)
{
	uint8_t mask[OS_MAX_HOST_BYTES];
	union os_address netmask;

	if (!entry->ifa_netmask || os_address_from(entry->ifa_netmask, &netmask))
		return false;
	for (size_t i = os_address_host(&netmask, mask); i--;)
		if ((host[i] ^ other[i]) & mask[i])
			return false;
	return true;
}

static enum rank rank_of(const struct ifaddrs *entry, const union os_address *address,
			 const struct route *route)
{
	uint8_t host[OS_MAX_HOST_BYTES] = { 0 };

	os_address_host(address, host);
	/* A link-local IPv6 address is no use without its interface, which a GID cannot name. */
	if (!(entry->ifa_flags & IFF_UP) || os_address_is_loopback(address) ||
	    (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr)))
		return UNUSABLE;
	if (memcmp(host, route->source, sizeof(host)) == 0)
		return IS_THE_SOURCE;
	if (is_on(entry, route->interface))
		return is_in_subnet(entry, host, route->gateway) ? IS_BESIDE_THE_GATEWAY
								 : IS_ON_THE_ROUTE;
	if (entry->ifa_flags & IFF_LOOPBACK)
		return UNUSABLE;
	return entry->ifa_flags & HAS_CARRIER ? IS_PLUGGED_IN : IS_UP;
}

/* Leaves @address and @choice alone if @family has no usable address. */
static int choose_in(int family, const struct ifaddrs *list, union os_address *address,
		     enum os_address_choice *choice)
{
	struct route route = { 0 };
	int err = find_default_route(family, &route);
	enum rank best = UNUSABLE;
	const char *interface = "";

	for (const struct ifaddrs *entry = list; !err && entry; entry = entry->ifa_next) {
		union os_address each;
		enum rank rank;

		if (!entry->ifa_addr || entry->ifa_addr->sa_family != family)
			continue;
		os_address_from(entry->ifa_addr, &each);
		rank = rank_of(entry, &each, &route);
		if (rank > best) {
			best = rank;
			interface = entry->ifa_name;
			*address = each;
			*choice = rank >= IS_ON_THE_ROUTE ? OS_BY_DEFAULT_ROUTE : OS_ONLY_INTERFACE;
		} else if (rank == best && *choice == OS_ONLY_INTERFACE &&
			   !is_on(entry, interface)) {
			*choice = OS_FIRST_INTERFACE;
		}
	}
	return err;
}

int os_address_routable(union os_address *address, enum os_address_choice *choice)
{
	struct ifaddrs *list;
	int err;

	if (getifaddrs(&list))
		return -errno;
	*address = os_address_wildcard(OS_IPV4, 0);
	address->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	*choice = OS_ONLY_LOOPBACK;
	err = choose_in(AF_INET, list, address, choice);
	if (!err && *choice == OS_ONLY_LOOPBACK)
		err = choose_in(AF_INET6, list, address, choice);
	freeifaddrs(list);
	return err;
}
