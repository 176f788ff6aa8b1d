/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The calls that do not apply to a software iWARP device. The system's versions would take our
 * objects for its own and crash. This file includes none of rdma-core's headers, so it need not
 * declare the arguments that it ignores, and calls that are newer than those need no special care.
 */
#include <string.h>

#include "preload/nic.h"

#define DEFINE(type, name, body)                                \
	__attribute__((visibility("default"))) type name(void); \
	type name(void)                                         \
	{                                                       \
		body;                                           \
	}

#define GIVES_NULL(name) DEFINE(void *, name, return null_because(-EOPNOTSUPP))
#define GIVES_ERRNO(name) DEFINE(int, name, return errno_or_zero(-EOPNOTSUPP))
#define GIVES_MINUS_ONE(name) DEFINE(int, name, return minus_one_or_zero(-EOPNOTSUPP))
#define DOES_NOTHING(name) DEFINE(void, name, errno = EOPNOTSUPP)

/* Ethernet addresses and multicast */
GIVES_ERRNO(ibv_resolve_eth_l2_from_gid)
GIVES_ERRNO(ibv_attach_mcast)
GIVES_ERRNO(ibv_detach_mcast)
GIVES_MINUS_ONE(rdma_join_multicast)
GIVES_MINUS_ONE(rdma_join_multicast_ex)
GIVES_MINUS_ONE(rdma_leave_multicast)

/* Sharing the kernel's objects between processes */
GIVES_NULL(ibv_import_device)
GIVES_NULL(ibv_import_pd)
GIVES_NULL(ibv_import_mr)
GIVES_NULL(ibv_import_dm)
DOES_NOTHING(ibv_unimport_pd)
DOES_NOTHING(ibv_unimport_mr)
DOES_NOTHING(ibv_unimport_dm)

/* Memory of other devices, and of this one */
GIVES_NULL(ibv_reg_dmabuf_mr)
GIVES_NULL(ibv_alloc_dmah)
GIVES_ERRNO(ibv_dealloc_dmah)
GIVES_MINUS_ONE(ibv_dm_export_dmabuf_fd)

/* InfiniBand's enhanced connection establishment, and link speeds */
GIVES_ERRNO(ibv_query_ece)
GIVES_ERRNO(ibv_set_ece)
GIVES_MINUS_ONE(rdma_set_local_ece)
GIVES_MINUS_ONE(rdma_get_remote_ece)
GIVES_ERRNO(ibv_query_port_speed)

/* Completion counters */
GIVES_NULL(ibv_create_comp_cntr)
GIVES_ERRNO(ibv_destroy_comp_cntr)
GIVES_ERRNO(ibv_inc_comp_cntr)
GIVES_ERRNO(ibv_inc_err_comp_cntr)
GIVES_ERRNO(ibv_qp_attach_comp_cntr)
GIVES_ERRNO(ibv_read_comp_cntr)
GIVES_ERRNO(ibv_read_err_comp_cntr)
GIVES_ERRNO(ibv_set_comp_cntr)
GIVES_ERRNO(ibv_set_err_comp_cntr)

/* Like libibverbs, this one also clears the answer, for a program that ignores the result. */
__attribute__((visibility("default"))) int _ibv_query_comp_cntr_caps(void *context, void *caps,
								     size_t size);
int _ibv_query_comp_cntr_caps(void *context, void *caps, size_t size)
{
	memset(caps, 0, size);
	return errno_or_zero(-EOPNOTSUPP);
}
