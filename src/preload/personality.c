/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/personality.h"

#include <softrnic/device.h>
#include <stdatomic.h>

/* InfiniBand's connection manager gives these reasons for a Reject. */
#define REJECT_INVALID_SERVICE_ID 8
#define REJECT_CONSUMER_DEFINED 28

static bool is_unreachable(int status)
{
	return status == -ETIMEDOUT || status == -EHOSTUNREACH || status == -ENETUNREACH;
}

/* Linux names the failures of each kind of device in these ways. */
static void name_iwarp_failure(struct rdma_cm_event *event, const struct rnic_event *failed,
			       bool is_initiator)
{
	event->status = failed->status;
	if (is_initiator && (failed->status == -ECONNREFUSED || failed->status == -ECONNRESET))
		event->event = RDMA_CM_EVENT_REJECTED;
	else if (is_initiator && is_unreachable(failed->status))
		event->event = RDMA_CM_EVENT_UNREACHABLE;
	else
		event->event = RDMA_CM_EVENT_CONNECT_ERROR;
}

/* A peer that destroys its id, or dies, sends the same Reject as one that calls rdma_reject(). */
static void name_roce_failure(struct rdma_cm_event *event, const struct rnic_event *failed,
			      bool is_initiator)
{
	event->event = RDMA_CM_EVENT_REJECTED;
	if (failed->type == RNIC_EVENT_REJECTED || failed->status == -ECONNRESET) {
		event->status = REJECT_CONSUMER_DEFINED;
	} else if (failed->status == -ECONNREFUSED) {
		event->status = REJECT_INVALID_SERVICE_ID;
	} else if (is_unreachable(failed->status)) {
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = -ETIMEDOUT;
	} else {
		event->event = RDMA_CM_EVENT_CONNECT_ERROR;
		event->status = failed->status;
	}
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
	.name_failure = name_iwarp_failure,
};

static const struct personality roce = {
	COMMON_TRAITS,
	.name = "roce",
	.node_type = IBV_NODE_CA,
	.transport_type = IBV_TRANSPORT_IB,
	.device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN,
	.port_cap_flags = IBV_PORT_IP_BASED_GIDS,
	.gid_type = IBV_GID_TYPE_ROCE_V2,
	.first_qp_state = IBV_QPS_RESET,
	.external_qp_accepted = RDMA_CM_EVENT_CONNECT_RESPONSE,
	.name_failure = name_roce_failure,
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
