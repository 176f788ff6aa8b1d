/* SPDX-License-Identifier: BSD-2-Clause */
/* These give what the verbs report, in the formats of Linux's sysfs. */
#ifndef PRELOAD_SYSFS_VALUES_H
#define PRELOAD_SYSFS_VALUES_H

#include "preload/sysfs/tree.h"

show_fn show_device_name, show_device_path;
show_fn show_node_type, show_guid, show_version, show_vendor, show_cpus;
show_fn show_state, show_phys_state, show_link_layer, show_cap_mask, show_pkey;

/* The argument is an index of the GID table. */
show_fn show_gid, show_gid_type, show_interface, show_interface_path;

/* The argument is an offset in struct rnic_port_counters. A word is four bytes. */
show_fn show_counter, show_words;

#endif
