/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands for a plug-in of UCX or libfabric, which links both libraries from a folder of its own. */
#include <rdma/rdma_cma.h>

const char *plugin_find_device(void);

const char *plugin_find_device(void)
{
	struct ibv_context **contexts = rdma_get_devices(NULL);

	return contexts && contexts[0] ? ibv_get_device_name(contexts[0]->device) : "no device";
}
