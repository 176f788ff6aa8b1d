/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * This compiles only if what preload/newer.h declares is what rdma-core's newest headers do.
 * scripts/check-newest supplies those, and the linters go without.
 */
#include <assert.h>

#ifdef HAVE_NEWEST_HEADERS
#include "preload/newer.h"

#define FIELD_SIZE(type, field) sizeof(((struct type *)0)->field)
#define SAME_VALUE(name) static_assert((int)NEWER_##name == (int)(name), #name)
#define SAME_TYPE(name)                                                                         \
	static_assert(__builtin_types_compatible_p(__typeof__(newer_##name), __typeof__(name)), \
		      #name)
#define SAME_FIELD(type, field)                                                               \
	static_assert(offsetof(struct newer_##type, field) == offsetof(struct type, field) && \
			      FIELD_SIZE(newer_##type, field) == FIELD_SIZE(type, field),     \
		      #field)

SAME_VALUE(IBV_REG_MR_MASK_IOVA);
SAME_VALUE(IBV_REG_MR_MASK_ADDR);
SAME_VALUE(IBV_REG_MR_MASK_FD);
SAME_VALUE(IBV_REG_MR_MASK_FD_OFFSET);
SAME_VALUE(IBV_REG_MR_MASK_BUF);
SAME_VALUE(RDMA_CM_EVENT_ADDRINFO_RESOLVED);
SAME_VALUE(RDMA_CM_EVENT_USER);
SAME_VALUE(RAI_SA);

SAME_FIELD(ibv_mr_init_attr, length);
SAME_FIELD(ibv_mr_init_attr, access);
SAME_FIELD(ibv_mr_init_attr, comp_mask);
SAME_FIELD(ibv_mr_init_attr, iova);
SAME_FIELD(ibv_mr_init_attr, addr);
SAME_FIELD(ibv_mr_init_attr, fd);
SAME_FIELD(ibv_mr_init_attr, fd_offset);
SAME_FIELD(ibv_mr_init_attr, dmah);
SAME_FIELD(ibv_mr_init_attr, buf);

static_assert(offsetof(struct rdma_cm_event, param.arg) == offsetof(struct rdma_cm_event, param) &&
		      FIELD_SIZE(rdma_cm_event, param.arg) == sizeof(struct newer_event_param),
	      "arg");

SAME_TYPE(ibv_alloc_buf);
SAME_TYPE(ibv_free_buf);
SAME_TYPE(ibv_export_buf_dmabuf_fd);
SAME_TYPE(ibv_reg_buf_mr);
SAME_TYPE(rdma_resolve_addrinfo);
SAME_TYPE(rdma_query_addrinfo);
SAME_TYPE(rdma_write_cm_event);
static_assert(__builtin_types_compatible_p(__typeof__(ibv_reg_mr_ex),
					   struct ibv_mr *(struct ibv_pd *,
							   struct ibv_mr_init_attr *)),
	      "ibv_reg_mr_ex");
#endif
