/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Protection domains, memory regions and memory windows. A region or window is named by one STag,
 * which serves as both lkey and rkey: 24 random bits, never 0, and then an 8-bit key.
 */
#ifndef SOFTRNIC_MEMORY_H
#define SOFTRNIC_MEMORY_H

#include <softrnic/base.h>

/* Local read access is always granted. The values are those of libibverbs. */
enum rnic_access_flags {
	RNIC_ACCESS_LOCAL_WRITE = 1 << 0,
	RNIC_ACCESS_REMOTE_WRITE = 1 << 1, /* a region needs LOCAL_WRITE with it */
	RNIC_ACCESS_REMOTE_READ = 1 << 2,
	RNIC_ACCESS_REMOTE_ATOMIC = 1 << 3, /* a region needs LOCAL_WRITE with it */
	RNIC_ACCESS_MW_BIND = 1 << 4,
	RNIC_ACCESS_ZERO_BASED = 1 << 5, /* the first byte has offset 0, not its address */
};

struct rnic_mr_attr {
	struct rnic_pd *pd;
	void *addr;
	size_t length;
	uint32_t access; /* enum rnic_access_flags */
	/*
	 * The offset by which requests, local ones too, name the first byte. 0 means its address,
	 * unless the region is RNIC_ACCESS_ZERO_BASED.
	 */
	uint64_t base;
	/* If not 0, only this QP may use the region, and its peer may invalidate it. */
	uint32_t qp_num;
	/* The rest is filled in by a query, and ignored otherwise. */
	uint32_t stag;
	bool valid; /* false once invalidated */
	uint64_t reserved[4];
};

enum rnic_mw_type {
	RNIC_MW_TYPE_1 = 1, /* open to every QP of its PD; a new bind replaces the old */
	RNIC_MW_TYPE_2 = 2, /* open to the QP that bound it; must be invalidated between binds */
};

struct rnic_mw_attr {
	struct rnic_pd *pd;
	enum rnic_mw_type type;
	uint32_t stag;
	bool bound;	 /* the rest is 0 unless this is true */
	uint32_t access; /* RNIC_ACCESS_REMOTE_* */
	uint32_t qp_num;
	uint32_t mr_stag;
	uint64_t base;
	uint64_t length;
	uint64_t reserved[4];
};

struct rnic_pd_attr {
	struct rnic_device *device;
	uint32_t objects; /* the regions, windows, QPs and shared receive queues in it */
	uint64_t reserved[4];
};

/* A QP, and its peer, can use only the regions and windows of its own protection domain. */
RNIC_API int rnic_alloc_pd(struct rnic_device *device, struct rnic_pd **pd);
/* -EBUSY: it still has objects. */
RNIC_API int rnic_dealloc_pd(struct rnic_pd *pd);
/* Gives its device, and counts its objects. */
RNIC_API int rnic_query_pd(struct rnic_pd *pd, struct rnic_pd_attr *attr);

/*
 * Registers memory. Nothing is pinned, so it must stay mapped for as long as requests or peers
 * use it, and a mapped file must not shrink: the process would get SIGSEGV or SIGBUS, or under the
 * "guard-memory" setting lose the connection. @length may be 0, and @addr is then ignored.
 * -EFAULT: it is not mapped, not readable, or not writable though @access asks for that.
 */
RNIC_API int rnic_reg_mr(struct rnic_pd *pd, void *addr, size_t length, uint32_t access,
			 struct rnic_mr **mr);
/* The same, with a base of your choice or for one QP alone. */
RNIC_API int rnic_reg_mr_ex(const struct rnic_mr_attr *attr, struct rnic_mr **mr);

/*
 * Replaces every attribute of a region in one step, and makes it valid again. It gets a new STag.
 * -EBUSY: a window is bound to it. -EFAULT: as for rnic_reg_mr().
 */
RNIC_API int rnic_rereg_mr(struct rnic_mr *mr, const struct rnic_mr_attr *attr);
/* The same, but the region keeps its STag, so a peer that knows it has the new rights. */
RNIC_API int rnic_modify_mr(struct rnic_mr *mr, const struct rnic_mr_attr *attr);

/*
 * Once this returns, the memory is never touched again: a request or peer that still uses it
 * fails. -EBUSY: a window is bound to it.
 */
RNIC_API int rnic_dereg_mr(struct rnic_mr *mr);

/*
 * Gives its attributes, its STag, and whether that is still valid. The base is the one in force,
 * so clear it before registering another address with the result.
 */
RNIC_API int rnic_query_mr(struct rnic_mr *mr, struct rnic_mr_attr *attr);
/* The STag by which SGEs and peers name the region. */
RNIC_API uint32_t rnic_mr_stag(const struct rnic_mr *mr);

/* A new window is unbound. RNIC_WR_BIND_MW binds it. */
RNIC_API int rnic_alloc_mw(struct rnic_pd *pd, enum rnic_mw_type type, struct rnic_mw **mw);
/* Unbinds the window if need be. */
RNIC_API int rnic_dealloc_mw(struct rnic_mw *mw);
/* Gives its type, and what it is bound to. */
RNIC_API int rnic_query_mw(struct rnic_mw *mw, struct rnic_mw_attr *attr);
/* The window's STag, with the key of the latest bind that has been carried out. */
RNIC_API uint32_t rnic_mw_stag(const struct rnic_mw *mw);

/* The same STag with the next key, for the next bind. */
static inline uint32_t rnic_next_stag(uint32_t stag)
{
	return (stag & 0xffffff00U) | ((stag + 1) & 0xffU);
}

#endif
