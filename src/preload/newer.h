/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These are the parts of rdma-core's interface that are newer than release 44, the oldest that we
 * build against. Its headers do not say which release they are, so each part has a name of our own,
 * which cannot clash with theirs. scripts/check-newest compares them with the newest headers.
 */
#ifndef PRELOAD_NEWER_H
#define PRELOAD_NEWER_H

#include "preload/abi.h"

#define EXPORTED_AS(symbol) __asm__(#symbol) EXPORT

/* A program sees only a pointer to this. */
struct ibv_buf;

enum {
	NEWER_IBV_REG_MR_MASK_IOVA = 1 << 0,
	NEWER_IBV_REG_MR_MASK_ADDR = 1 << 1,
	NEWER_IBV_REG_MR_MASK_FD = 1 << 2,
	NEWER_IBV_REG_MR_MASK_FD_OFFSET = 1 << 3,
	NEWER_IBV_REG_MR_MASK_BUF = 1 << 5,
};

/* An older program's struct may end before a field whose bit it does not set in comp_mask. */
struct newer_ibv_mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *addr;
	int fd;
	uint64_t fd_offset;
	void *dmah;
	struct ibv_buf *buf;
};

void *newer_ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
	EXPORTED_AS(ibv_alloc_buf);
void newer_ibv_free_buf(struct ibv_buf *buf) EXPORTED_AS(ibv_free_buf);
int newer_ibv_export_buf_dmabuf_fd(struct ibv_buf *buf) EXPORTED_AS(ibv_export_buf_dmabuf_fd);
struct ibv_mr *newer_ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr,
				    size_t length, int access) EXPORTED_AS(ibv_reg_buf_mr);
struct ibv_mr *newer_ibv_reg_mr_ex(struct ibv_pd *pd, struct newer_ibv_mr_init_attr *attr)
	EXPORTED_AS(ibv_reg_mr_ex);

#define NEWER_RDMA_CM_EVENT_ADDRINFO_RESOLVED ((enum rdma_cm_event_type)16)
#define NEWER_RDMA_CM_EVENT_USER ((enum rdma_cm_event_type)18)
#define NEWER_RAI_SA 0x10

/* The union in struct rdma_cm_event has gained this member. */
struct newer_event_param {
	uint64_t arg;
};

int newer_rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
				const struct rdma_addrinfo *hints)
	EXPORTED_AS(rdma_resolve_addrinfo);
int newer_rdma_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info)
	EXPORTED_AS(rdma_query_addrinfo);
int newer_rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status,
			      uint64_t arg) EXPORTED_AS(rdma_write_cm_event);

#endif
