/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The calls that do not apply to a software iWARP device. The system's versions would take our
 * objects for its own and crash. None reads its arguments, so none declares them, and those that
 * are newer than the system's headers need no special care.
 */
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

/* Datagrams and multicast */
GIVES_NULL(ibv_create_ah)
GIVES_NULL(ibv_create_ah_from_wc)
GIVES_ERRNO(ibv_destroy_ah)
GIVES_MINUS_ONE(ibv_init_ah_from_wc)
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
GIVES_NULL(ibv_reg_mr_ex)
GIVES_NULL(ibv_alloc_dmah)
GIVES_ERRNO(ibv_dealloc_dmah)
GIVES_MINUS_ONE(ibv_dm_export_dmabuf_fd)
GIVES_NULL(ibv_alloc_buf)
GIVES_NULL(ibv_reg_buf_mr)
DOES_NOTHING(ibv_free_buf)

/* InfiniBand's enhanced connection establishment, link speeds and address service */
GIVES_ERRNO(ibv_query_ece)
GIVES_ERRNO(ibv_set_ece)
GIVES_MINUS_ONE(rdma_set_local_ece)
GIVES_MINUS_ONE(rdma_get_remote_ece)
GIVES_ERRNO(ibv_query_port_speed)
GIVES_MINUS_ONE(rdma_resolve_addrinfo)
GIVES_MINUS_ONE(rdma_query_addrinfo)
GIVES_MINUS_ONE(rdma_write_cm_event)
