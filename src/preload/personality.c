/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/personality.h"

#include <softrnic/device.h>
#include <stdatomic.h>

/* Linux names the failures of an iWARP device in this way. */
static enum rdma_cm_event_type iwarp_failure_event(int status)
{
	if (status == -ECONNREFUSED || status == -ECONNRESET)
		return RDMA_CM_EVENT_REJECTED;
	if (status == -ETIMEDOUT || status == -EHOSTUNREACH || status == -ENETUNREACH)
		return RDMA_CM_EVENT_UNREACHABLE;
	return RDMA_CM_EVENT_CONNECT_ERROR;
}

static const struct default_setting defaults[] = {
	/*
	 * RFC 5044 7.1.2 rule 4 has a responder with no RTR wait for the initiator's first FPDU.
	 * Servers such as ucmatose's send first, and would wait for ever on a peer with no RTR.
	 */
	{ "send-first", "2000" },
	/* Programs such as qperf announce a port just before they listen on it. */
	{ "connect-retry", "500" },
	/* A card's QPs take no descriptors, so programs leave no room for them. */
	{ "high-descriptors", "1" },
	/* A card goes on answering while its program sits at a breakpoint. */
	{ "patient", "1" },
	/* A card pins a region, so programs get away with freeing one that is still in use. */
	{ "guard-memory", "1" },
	{ NULL, NULL },
};

/*
 * The GUID is a locally administered EUI-64: 02, and then "softrnc". So many QPs fit in the memory
 * of an ordinary host. Programs pass a GID index from 0 to 3 by habit, and all name one address.
 */
#define COMMON_TRAITS                                                               \
	.device_name = "softrnic0", .guid = UINT64_C(0x02736f6674726e63),           \
	.max_objects = { [OBJECT_PD] = 1 << 20,                                     \
			 [OBJECT_CQ] = 1 << 20,                                     \
			 [OBJECT_SRQ] = 1 << 20,                                    \
			 [OBJECT_AH] = 1 << 20,                                     \
			 [OBJECT_QP] = 1 << 18 },                                   \
	.link_layer = IBV_LINK_LAYER_ETHERNET, .mtu = IBV_MTU_4096, .gid_count = 4, \
	.pkey = 0xffff, .defaults = defaults

static const struct personality iwarp = {
	COMMON_TRAITS,
	.name = "iwarp",
	.node_type = IBV_NODE_RNIC,
	.transport_type = IBV_TRANSPORT_IWARP,
	.gid_type = IBV_GID_TYPE_IB,
	.max_read_sge = 1,
	.first_qp_state = IBV_QPS_INIT,
	.external_qp_accepted = RDMA_CM_EVENT_ESTABLISHED,
	.failure_event = iwarp_failure_event,
};

static const struct personality roce = {
	COMMON_TRAITS,
	.name = "roce",
	.node_type = IBV_NODE_CA,
	.transport_type = IBV_TRANSPORT_IB,
	.gid_type = IBV_GID_TYPE_ROCE_V2,
	.first_qp_state = IBV_QPS_RESET,
	.external_qp_accepted = RDMA_CM_EVENT_CONNECT_RESPONSE,
	.failure_event = iwarp_failure_event,
};

/* If a variable has a wrong value, opening the device will say so. */
static const struct personality *choose(void)
{
	struct rnic_device_attr attr;

	return !rnic_query_settings(NULL, &attr) && attr.flags & RNIC_DEVICE_ROCE ? &roce : &iwarp;
}

const struct personality *personality(void)
{
	static _Atomic(const struct personality *) chosen;
	const struct personality *none = NULL;

	if (!atomic_load(&chosen))
		atomic_compare_exchange_strong(&chosen, &none, choose());
	return atomic_load(&chosen);
}
