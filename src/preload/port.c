/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/port.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>

#include "preload/gid.h"
#include "preload/nic.h"
#include "preload/personality.h"

struct ibv_port_attr port_attributes(void)
{
	return (struct ibv_port_attr){
		.state = IBV_PORT_ACTIVE,
		.max_mtu = personality()->mtu,
		.active_mtu = personality()->mtu,
		.gid_tbl_len = personality()->gid_count,
		.port_cap_flags = IBV_PORT_CM_SUP | personality()->port_cap_flags,
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.active_width = 1, /* one lane */
		.active_speed = 4, /* of 10 Gb/s; nominal */
		.phys_state = 5,   /* link up */
		.link_layer = personality()->link_layer,
	};
}

/* A loopback interface has every address of its subnet, though it lists only one. */
static bool has_address(const struct ifaddrs *entry, const union ibv_gid *gid)
{
	union ibv_gid own = gid_of(entry->ifa_addr);

	/* The first twelve bytes mark an IPv4 address, and the next is its first. */
	if (entry->ifa_addr->sa_family == AF_INET && own.raw[12] == IN_LOOPBACKNET)
		return memcmp(own.raw, gid->raw, 13) == 0;
	return memcmp(own.raw, gid->raw, sizeof(own.raw)) == 0;
}

/* Returns the index of the interface that has @gid as an address, or 0. */
static unsigned int find_interface(const union ibv_gid *gid)
{
	struct ifaddrs *list;
	unsigned int index = 0;

	if (getifaddrs(&list))
		return 0;
	for (const struct ifaddrs *entry = list; entry && !index; entry = entry->ifa_next)
		if (entry->ifa_addr && has_address(entry, gid))
			index = if_nametoindex(entry->ifa_name);
	freeifaddrs(list);
	return index;
}

/* A shell that only reads sysfs must not start a trace, or be left with a device's descriptors. */
static int describe(struct rnic_device *device, struct ibv_gid_entry *entry)
{
	struct rnic_device_attr attr;
	struct sockaddr_storage addr;
	int err = device ? rnic_query_device(device, &attr) : rnic_query_settings(NULL, &attr);

	if (!err)
		err = device ? rnic_query_qp_address(device, &addr)
			     : rnic_resolve_qp_address(NULL, &addr);
	if (err)
		return err;
	entry->gid = gid_of((struct sockaddr *)&addr);
	/* Programs that connect by number look for a GID of RoCE v2, an IP address as ours are. */
	entry->gid_type =
		attr.flags & RNIC_DEVICE_STRICT ? personality()->gid_type : IBV_GID_TYPE_ROCE_V2;
	return 0;
}

int port_gid_entry(uint32_t index, struct ibv_gid_entry *entry)
{
	BEGIN_CALL(call_error);
	struct rnic_device *device = nic.opened;
	int err;

	*entry = (struct ibv_gid_entry){
		.gid_index = index,
		.port_num = PORT_NUM,
		.ndev_ifindex = nic.interface,
	};
	err = describe(device, entry);
	if (err || entry->ndev_ifindex)
		return err;
	entry->ndev_ifindex = find_interface(&entry->gid);
	/* An open device keeps its address. */
	if (device)
		nic.interface = entry->ndev_ifindex;
	return 0;
}
