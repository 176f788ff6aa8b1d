/* SPDX-License-Identifier: BSD-2-Clause */
/* A personality is all that makes the device look like one kind of hardware and not another. */
#ifndef PRELOAD_PERSONALITY_H
#define PRELOAD_PERSONALITY_H

#include "preload/abi.h"

/* The device has one port, and this is its number. */
#define PORT_NUM 1

struct default_setting {
	const char *name, *value;
};

struct personality {
	const char *device_name;
	enum ibv_node_type node_type;
	enum ibv_transport_type transport_type;
	uint64_t guid;

	uint8_t link_layer;
	enum ibv_mtu mtu;
	enum ibv_gid_type gid_type;
	uint32_t gid_count;
	uint16_t pkey;

	/* An initiator that passed its QP by number gets this event when it is accepted. */
	enum rdma_cm_event_type accepted_by_number;
	/* Returns the event for an attempt to connect that has failed with @status. */
	enum rdma_cm_event_type (*failure_event)(int status);

	/* These replace the library's defaults. An entry with no name ends the list. */
	const struct default_setting *defaults;
};

extern const struct personality *const personality;

#endif
