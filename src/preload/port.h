/* SPDX-License-Identifier: BSD-2-Clause */
/* The verbs and sysfs both describe the device's one port from here, so that they cannot differ. */
#ifndef PRELOAD_PORT_H
#define PRELOAD_PORT_H

#include <softrnic/device.h>

#include "preload/abi.h"

/* None of these calls needs the device to be open, or leaves it open. */

/* Returns all but max_msg_sz, which depends on the device's limits. */
struct ibv_port_attr port_attributes(void);

/* Fills in the entry at @index of the GID table, or returns a negative errno. */
int port_gid_entry(uint32_t index, struct ibv_gid_entry *entry);

#endif
