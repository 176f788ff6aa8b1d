/* SPDX-License-Identifier: BSD-2-Clause */
/* libibumad leaves iWARP devices out of its list, though ibstat can describe one from sysfs. */
#include <stdlib.h>

#include "preload/call.h"
#include "preload/personality.h"

/* This is as in <infiniband/umad.h>, which we do not need otherwise. */
struct umad_device_node {
	struct umad_device_node *next;
	const char *ca_name;
};

EXPORT struct umad_device_node *umad_get_ca_device_list(void);

/* libibumad frees the node, and not the name. */
struct umad_device_node *umad_get_ca_device_list(void)
{
	BEGIN_CALL(NULL);
	struct umad_device_node *node = calloc(1, sizeof(*node));

	if (node)
		node->ca_name = personality()->device_name;
	return node;
}
