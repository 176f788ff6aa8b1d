/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/values.h"

#include <inttypes.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/nic.h"
#include "preload/personality.h"
#include "preload/port.h"

PRINTF_LIKE(2, 3) static int print(char text[TREE_TEXT_MAX], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text, TREE_TEXT_MAX, format, args);
	va_end(args);
	return 0;
}

/* GUIDs and GIDs are written as groups of four digits, with no zero left out. */
static int print_groups(char *text, const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i += 2)
		text += sprintf(text, "%s%02x%02x", i ? ":" : "", bytes[i], bytes[i + 1]);
	return 0;
}

int show_device_name(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "%s", personality()->device_name);
}

int show_device_path(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "/sys/class/infiniband/%s/device", personality()->device_name);
}

int show_node_type(char text[TREE_TEXT_MAX], unsigned long argument)
{
	enum ibv_node_type type = personality()->node_type;

	return print(text, "%d: %s", type, type == IBV_NODE_RNIC ? "RNIC" : "CA");
}

int show_guid(char text[TREE_TEXT_MAX], unsigned long argument)
{
	uint64_t guid = htobe64(personality()->guid);

	return print_groups(text, (const uint8_t *)&guid, sizeof(guid));
}

int show_version(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "%s", rnic_version());
}

int show_vendor(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "0x%04x", (unsigned int)(personality()->guid >> 40));
}

/* Every processor is equally near. */
int show_cpus(char text[TREE_TEXT_MAX], unsigned long argument)
{
	long count = sysconf(_SC_NPROCESSORS_CONF);

	return count > 1 ? print(text, "0-%ld", count - 1) : print(text, "0");
}

int show_state(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "%d: ACTIVE", port_attributes().state);
}

int show_phys_state(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "%d: LinkUp", port_attributes().phys_state);
}

int show_link_layer(char text[TREE_TEXT_MAX], unsigned long argument)
{
	bool is_ethernet = port_attributes().link_layer == IBV_LINK_LAYER_ETHERNET;

	return print(text, is_ethernet ? "Ethernet" : "InfiniBand");
}

int show_cap_mask(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "0x%08x", port_attributes().port_cap_flags);
}

int show_pkey(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print(text, "0x%04x", personality()->pkey);
}

int show_gid(char text[TREE_TEXT_MAX], unsigned long argument)
{
	struct ibv_gid_entry entry;
	int err = port_gid_entry(argument, &entry);

	return err ? err : print_groups(text, entry.gid.raw, sizeof(entry.gid.raw));
}

int show_gid_type(char text[TREE_TEXT_MAX], unsigned long argument)
{
	struct ibv_gid_entry entry;
	int err = port_gid_entry(argument, &entry);

	if (err)
		return err;
	return print(text, entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1");
}

int show_interface(char text[TREE_TEXT_MAX], unsigned long argument)
{
	struct ibv_gid_entry entry;
	int err = port_gid_entry(argument, &entry);

	if (err)
		return err;
	/* Linux gives this error for a GID that has no net device. */
	return if_indextoname(entry.ndev_ifindex, text) ? 0 : -EINVAL;
}

int show_interface_path(char text[TREE_TEXT_MAX], unsigned long argument)
{
	char name[TREE_TEXT_MAX];
	int err = show_interface(name, argument);

	return err ? err : print(text, "/sys/class/net/%s", name);
}

static int print_counter(char text[TREE_TEXT_MAX], size_t offset, unsigned int unit)
{
	struct rnic_port_counters counters = { 0 };
	uint64_t count;
	int err = rnic_query_port_counters(nic.opened, &counters);

	/* A process that has no device, and is in no run, has counted nothing. */
	if (err && err != -ENOENT)
		return err;
	memcpy(&count, (const char *)&counters + offset, sizeof(count));
	return print(text, "%" PRIu64, count / unit);
}

int show_counter(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print_counter(text, argument, 1);
}

int show_words(char text[TREE_TEXT_MAX], unsigned long argument)
{
	return print_counter(text, argument, 4);
}
