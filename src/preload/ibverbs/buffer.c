/* SPDX-License-Identifier: BSD-2-Clause */
/* Buffers that the device allocates, and the general call that registers them or other memory. */
#include <stdlib.h>
#include <unistd.h>

#include "preload/newer.h"
#include "preload/nic.h"

#define FROM_FILE (NEWER_IBV_REG_MR_MASK_FD | NEWER_IBV_REG_MR_MASK_FD_OFFSET)
#define KNOWN_FIELDS                                                                           \
	(NEWER_IBV_REG_MR_MASK_IOVA | NEWER_IBV_REG_MR_MASK_ADDR | NEWER_IBV_REG_MR_MASK_BUF | \
	 FROM_FILE)

struct ibv_buf {
	struct ibv_pd *pd;
	void *addr;
	size_t size;
};

void *newer_ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
	BEGIN_CALL(NULL);
	struct ibv_buf *made = malloc(sizeof(*made));
	int err = made ? -posix_memalign(&made->addr, sysconf(_SC_PAGESIZE), size) : -ENOMEM;

	if (err) {
		free(made);
		return null_because(err);
	}
	made->pd = pd;
	made->size = size;
	*buf = made;
	return made->addr;
}

void newer_ibv_free_buf(struct ibv_buf *buf)
{
	BEGIN_CALL();
	free(buf->addr);
	free(buf);
}

/* A buffer is ordinary memory, with no dma-buf behind it. */
int newer_ibv_export_buf_dmabuf_fd(struct ibv_buf *buf)
{
	return minus_one_or_zero(-ENODATA);
}

static bool buffer_holds(const struct ibv_buf *buf, const void *addr, size_t length)
{
	/* An address below the buffer wraps round to an offset beyond it. */
	uintptr_t offset = (uintptr_t)addr - (uintptr_t)buf->addr;

	return offset <= buf->size && length <= buf->size - offset;
}

static int check_source(const struct ibv_pd *pd, const struct newer_ibv_mr_init_attr *attr)
{
	uint64_t mask = attr->comp_mask;

	/* The second is a well-formed request to register a dma-buf. */
	if (mask & ~(uint64_t)KNOWN_FIELDS || mask == (FROM_FILE | NEWER_IBV_REG_MR_MASK_IOVA))
		return -EOPNOTSUPP;
	if (mask & FROM_FILE || !(mask & NEWER_IBV_REG_MR_MASK_ADDR))
		return -EINVAL;
	if (!(mask & NEWER_IBV_REG_MR_MASK_BUF))
		return 0;
	if (!attr->buf || attr->buf->pd != pd)
		return -EINVAL;
	return buffer_holds(attr->buf, attr->addr, attr->length) ? 0 : -EINVAL;
}

struct ibv_mr *newer_ibv_reg_mr_ex(struct ibv_pd *pd, struct newer_ibv_mr_init_attr *attr)
{
	int err = check_source(pd, attr);
	uint64_t iova;

	if (err)
		return null_because(err);
	iova = attr->comp_mask & NEWER_IBV_REG_MR_MASK_IOVA ? attr->iova : (uintptr_t)attr->addr;
	return ibv_reg_mr_iova2(pd, attr->addr, attr->length, iova, attr->access);
}

struct ibv_mr *newer_ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr,
				    size_t length, int access)
{
	struct newer_ibv_mr_init_attr attr = {
		.comp_mask = NEWER_IBV_REG_MR_MASK_BUF | NEWER_IBV_REG_MR_MASK_ADDR,
		.buf = buf,
		.addr = addr,
		.length = length,
		.access = access,
	};

	return newer_ibv_reg_mr_ex(pd, &attr);
}
