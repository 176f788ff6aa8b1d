/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/tree.h"

#include <errno.h>
#include <softrnic/counters.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "preload/sysfs/values.h"
#include "util/macros.h"

/* clang-format off */
#define HOST(path) { 0, NODE_HOST, .name = (path) }
#define FOLDER(depth, title) { depth, NODE_FOLDER, .name = (title) }
#define FIXED(depth, title, line) { depth, NODE_FILE, .name = (title), .text = (line) }
#define SHOWN(depth, title, function) { depth, NODE_FILE, .name = (title), .show = (function) }
#define LINK(depth, title, target) { depth, NODE_LINK, .name = (title), .text = (target) }
#define DEVICE(depth, title, major, minor) \
	{ depth, NODE_DEVICE, .name = (title), .argument = (major) << 8 | (minor) }
#define INDEXED(depth, index, function) \
	{ depth, NODE_FILE, .name = #index, .show = (function), .argument = (index) }
#define COUNTED(title, function, field) { 6, NODE_FILE, .name = (title), .show = (function), \
	.argument = offsetof(struct rnic_port_counters, field), .is_live = true }
#define COUNTER(title, field) COUNTED(title, show_counter, field)
#define FOR_EACH_GID(depth, function) \
	INDEXED(depth, 0, function), INDEXED(depth, 1, function), \
	INDEXED(depth, 2, function), INDEXED(depth, 3, function)

static const struct node nodes[] = {
	HOST("/sys/class"),
	FOLDER(1, "infiniband"),
		{ 2, NODE_FOLDER, .show_name = show_device_name },
			FOLDER(3, "device"),
				FOLDER(4, "infiniband"),
					{ 5, NODE_LINK, .show_name = show_device_name, .text = "../.." },
				FOLDER(4, "infiniband_verbs"),
					LINK(5, UVERBS_NAME, "/sys/class/infiniband_verbs/" UVERBS_NAME),
				FOLDER(4, "net"),
					{ 5, NODE_LINK, .show_name = show_interface,
					  .show = show_interface_path },
				FIXED(4, "device", "0x0000"),
				SHOWN(4, "local_cpulist", show_cpus),
				FIXED(4, "numa_node", "-1"),
				SHOWN(4, "vendor", show_vendor),
			FOLDER(3, "ports"),
			FOLDER(4, "1"),
				FOLDER(5, "counters"),
					COUNTED("port_xmit_data", show_words, sent.bytes),
					COUNTED("port_rcv_data", show_words, received.bytes),
					COUNTER("port_xmit_packets", sent.packets),
					COUNTER("port_rcv_packets", received.packets),
					COUNTER("unicast_xmit_packets", sent.packets),
					COUNTER("unicast_rcv_packets", received.packets),
					COUNTER("port_xmit_discards", undelivered),
					COUNTER("port_rcv_errors", dropped_bad_crc),
					COUNTER("port_rcv_constraint_errors", dropped_bad_qkey),
					/* Monitors expect these, which cannot happen here. */
					FIXED(6, "VL15_dropped", "0"),
					FIXED(6, "excessive_buffer_overrun_errors", "0"),
					FIXED(6, "link_downed", "0"),
					FIXED(6, "link_error_recovery", "0"),
					FIXED(6, "local_link_integrity_errors", "0"),
					FIXED(6, "multicast_rcv_packets", "0"),
					FIXED(6, "multicast_xmit_packets", "0"),
					FIXED(6, "port_rcv_remote_physical_errors", "0"),
					FIXED(6, "port_rcv_switch_relay_errors", "0"),
					FIXED(6, "port_xmit_constraint_errors", "0"),
					FIXED(6, "port_xmit_wait", "0"),
					FIXED(6, "symbol_error", "0"),
				FOLDER(5, "hw_counters"),
					COUNTER("sent_bytes", sent.bytes),
					COUNTER("rcvd_bytes", received.bytes),
					COUNTER("sent_pkts", sent.packets),
					COUNTER("rcvd_pkts", received.packets),
					COUNTER("sent_data_pkts", sent.data_packets),
					COUNTER("rcvd_data_pkts", received.data_packets),
					COUNTER("sent_terminates", sent.terminates),
					COUNTER("rcvd_terminates", received.terminates),
					COUNTER("recv_waits", recv_waits),
					COUNTER("out_of_buffer", dropped_no_recv),
					COUNTER("dropped_bad_crc", dropped_bad_crc),
					COUNTER("dropped_bad_qkey", dropped_bad_qkey),
					COUNTER("dropped_invalid", dropped_invalid),
					COUNTER("retransmits", retransmits),
					COUNTER("undelivered", undelivered),
					FIXED(6, "lifespan", "0"),
				FOLDER(5, "gid_attrs"),
					FOLDER(6, "ndevs"),
						FOR_EACH_GID(7, show_interface),
					FOLDER(6, "types"),
						FOR_EACH_GID(7, show_gid_type),
				FOLDER(5, "gids"),
					FOR_EACH_GID(6, show_gid),
				FOLDER(5, "pkeys"),
					SHOWN(6, "0", show_pkey),
				SHOWN(5, "cap_mask", show_cap_mask),
				FIXED(5, "lid", "0x0"),
				FIXED(5, "lid_mask_count", "0"),
				SHOWN(5, "link_layer", show_link_layer),
				SHOWN(5, "phys_state", show_phys_state),
				FIXED(5, "rate", "10 Gb/sec (1X QDR)"),
				FIXED(5, "sm_lid", "0x0"),
				FIXED(5, "sm_sl", "0"),
				SHOWN(5, "state", show_state),
			FIXED(3, "board_id", "softrnic"),
			SHOWN(3, "fw_ver", show_version),
			FIXED(3, "hca_type", "softrnic"),
			FIXED(3, "hw_rev", "0"),
			FIXED(3, "node_desc", "softrnic"),
			SHOWN(3, "node_guid", show_guid),
			SHOWN(3, "node_type", show_node_type),
			SHOWN(3, "parent", show_interface),
			SHOWN(3, "sys_image_guid", show_guid),
	FOLDER(1, "infiniband_verbs"),
		FOLDER(2, UVERBS_NAME),
			FIXED(3, "abi_version", "1"),
			FIXED(3, "dev", "231:192"),
			{ 3, NODE_LINK, .name = "device", .show = show_device_path },
			SHOWN(3, "ibdev", show_device_name),
		FIXED(2, "abi_version", "6"),

	HOST("/dev"),
	FOLDER(1, "infiniband"),
		DEVICE(2, "rdma_cm", 10, 58),
		DEVICE(2, UVERBS_NAME, 231, 192),
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(nodes) <= TREE_MAX_NODES, "TREE_MAX_NODES is too small");

const struct node *tree_node(size_t number)
{
	return number < ARRAY_SIZE(nodes) ? &nodes[number] : NULL;
}

size_t node_number(const struct node *node)
{
	return node - nodes;
}

const struct node *node_parent(const struct node *node)
{
	const struct node *parent = node;

	while (parent->depth >= node->depth)
		parent--;
	return parent;
}

const struct node *node_next_child(const struct node *folder, const struct node *previous)
{
	for (const struct node *node = (previous ? previous : folder) + 1;
	     node < nodes + ARRAY_SIZE(nodes) && node->depth > folder->depth; node++)
		if (node->depth == folder->depth + 1)
			return node;
	return NULL;
}

const struct node *node_child(const struct node *folder, const char *name, size_t length)
{
	char own[TREE_TEXT_MAX];

	for (const struct node *node = NULL; (node = node_next_child(folder, node));)
		if (!node_name(node, own) && strlen(own) == length && !memcmp(own, name, length))
			return node;
	return NULL;
}

static int copy(char *to, const char *from)
{
	memcpy(to, from, strlen(from) + 1);
	return 0;
}

int node_name(const struct node *node, char name[TREE_TEXT_MAX])
{
	return node->name ? copy(name, node->name) : node->show_name(name, node->argument);
}

int node_text(const struct node *node, char text[TREE_TEXT_MAX])
{
	return node->text ? copy(text, node->text) : node->show(text, node->argument);
}

int node_path(const struct node *node, char path[TREE_TEXT_MAX])
{
	char name[TREE_TEXT_MAX];
	int err = node_name(node, name);
	size_t length;

	if (err || node->kind == NODE_HOST)
		return err ? err : copy(path, name);
	err = node_path(node_parent(node), path);
	if (err)
		return err;
	length = strlen(path);
	if (length + 1 + strlen(name) >= TREE_TEXT_MAX)
		return -ENAMETOOLONG;
	path[length] = '/';
	return copy(path + length + 1, name);
}

/* Every node dates from the boot, as most of sysfs does. */
static struct timespec boot_time(void)
{
	static _Atomic time_t seconds;
	struct timespec now, up;

	if (!seconds) {
		clock_gettime(CLOCK_REALTIME, &now);
		clock_gettime(CLOCK_BOOTTIME, &up);
		seconds = now.tv_sec - up.tv_sec - (now.tv_nsec < up.tv_nsec);
	}
	return (struct timespec){ .tv_sec = seconds };
}

void node_status(const struct node *node, struct stat *status)
{
	static const mode_t modes[] = {
		[NODE_HOST] = S_IFDIR | 0555,	[NODE_FOLDER] = S_IFDIR | 0555,
		[NODE_FILE] = S_IFREG | 0444,	[NODE_LINK] = S_IFLNK | 0777,
		[NODE_DEVICE] = S_IFCHR | 0666,
	};

	memset(status, 0, sizeof(*status));
	/* No file system has this number, so no real file can be taken for one of ours. */
	status->st_dev = makedev(0, 0xfffff);
	status->st_ino = node_number(node) + 1;
	status->st_mode = modes[node->kind];
	/* For a folder, this tells find that its subfolders have not been counted. */
	status->st_nlink = 1;
	/* In sysfs a file claims to fill a page, whatever it holds. */
	status->st_size = node->kind == NODE_FILE ? 4096 : 0;
	status->st_blksize = 4096;
	/* If it had no blocks, cp would take the rest of the page for a hole, and copy that. */
	status->st_blocks = status->st_size / 512;
	if (node->kind == NODE_DEVICE)
		status->st_rdev = makedev(node->argument >> 8, node->argument & 0xff);
	status->st_atim = status->st_mtim = status->st_ctim = boot_time();
}
