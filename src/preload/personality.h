/* SPDX-License-Identifier: BSD-2-Clause */
/* A personality is all that makes the device look like one kind of hardware and not another. */
#ifndef PRELOAD_PERSONALITY_H
#define PRELOAD_PERSONALITY_H

#include <softrnic/event.h>

#include "preload/abi.h"

/* The device has one port, and this is its number. */
#define PORT_NUM 1

struct default_setting {
	const char *name, *value;
};

enum object_kind {
	OBJECT_PD,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_QP,
	OBJECT_AH,
	OBJECT_OTHER, /* the library limits these itself, if at all */
	OBJECT_KINDS,
};

struct personality {
	const char *name; /* the value of the "as" setting */
	const char *device_name;
	enum ibv_node_type node_type;
	enum ibv_transport_type transport_type;
	uint64_t guid;
	uint32_t max_objects[OBJECT_KINDS]; /* 0 means no limit */

	uint32_t device_cap_flags, port_cap_flags; /* beyond those that every personality has */

	uint8_t link_layer;
	enum ibv_mtu mtu;
	enum ibv_gid_type gid_type; /* as Linux reports it for this kind of hardware */
	uint32_t gid_count;
	uint16_t pkey;
	uint32_t max_read_sge; /* 0 means as many as any other request */

	/* On Linux, a query finds a QP in this state when it is new, or has been reset. */
	enum ibv_qp_state first_qp_state;
	/* On Linux, an initiator whose id does not own its QP gets this event when accepted. */
	enum rdma_cm_event_type external_qp_accepted;
	/* Fills in the type and the status of the event for an attempt that has @failed. */
	void (*name_failure)(struct rdma_cm_event *event, const struct rnic_event *failed,
			     bool is_initiator);

	/* These replace the library's defaults. An entry with no name ends the list. */
	const struct default_setting *defaults;
};

/* The first call chooses it by the "as" setting, and opens no device. */
const struct personality *personality(void);

/* Returns whether QP states and rdma_cm follow InfiniBand's rules, and not iWARP's. */
static inline bool has_infiniband_rules(void)
{
	return personality()->transport_type == IBV_TRANSPORT_IB;
}

#endif
