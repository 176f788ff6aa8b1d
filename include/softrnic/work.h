/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Work requests, and posting them. A post copies the requests, but not the data unless it is
 * inline, and never blocks. STags are checked when a request is carried out, so a bad one gives
 * a completion in error. Requests on one queue complete in the order of posting.
 */
#ifndef SOFTRNIC_WORK_H
#define SOFTRNIC_WORK_H

#include <softrnic/base.h>

/* An element of length 0 is skipped, and its STag is not checked. */
struct rnic_sge {
	uint64_t addr; /* an offset in the region's terms: by default, the address */
	uint32_t length;
	uint32_t stag;
};

enum rnic_wr_opcode {
	RNIC_WR_SEND,
	RNIC_WR_SEND_WITH_INV, /* invalidates the peer's invalidate_stag */
	/* softrnic's own extension, for a softrnic peer. Carries the high 32 bits of imm_data. */
	RNIC_WR_SEND_WITH_IMM,
	RNIC_WR_RDMA_WRITE,
	RNIC_WR_RDMA_WRITE_WITH_IMM, /* a Write, and then Immediate Data */
	RNIC_WR_RDMA_READ,
	RNIC_WR_RDMA_READ_WITH_INV, /* then invalidates the region of sg_list[0] */
	RNIC_WR_IMMEDIATE,	    /* consumes one of the peer's receives; has no sg_list */
	RNIC_WR_ATOMIC_FETCH_ADD,   /* sg_list takes the 8 original bytes, in host order */
	RNIC_WR_ATOMIC_CMP_SWAP,    /* likewise */
	RNIC_WR_BIND_MW,
	RNIC_WR_LOCAL_INV, /* invalidates invalidate_stag: a region or a type 2 window */
};

enum rnic_send_flags {
	RNIC_SEND_FENCE = 1 << 0,     /* start only when earlier Reads and atomics are answered */
	RNIC_SEND_SIGNALED = 1 << 1,  /* give a completion on success too */
	RNIC_SEND_SOLICITED = 1 << 2, /* Solicited Event, for Sends and Immediate Data */
	RNIC_SEND_INLINE = 1 << 3,    /* copy the data now, from plain addresses with no STag */
	RNIC_SEND_MASKED = 1 << 4,    /* the atomic's masks apply; without it, all 64 bits count */
};

/* RFC 7306 5.1 */
struct rnic_atomic {
	uint64_t add_or_swap;
	/* FetchAdd: a set bit is the top bit of a field. CmpSwap: the bits to replace. */
	uint64_t add_or_swap_mask;
	uint64_t compare;
	uint64_t compare_mask;
};

struct rnic_bind {
	uint32_t mw_stag; /* the window's STag, with the key that it is to have */
	uint32_t mr_stag; /* a region with RNIC_ACCESS_MW_BIND */
	uint64_t addr;	  /* in the region's terms */
	uint64_t length;  /* 0 unbinds a type 1 window */
	uint32_t access;  /* RNIC_ACCESS_REMOTE_* and RNIC_ACCESS_ZERO_BASED */
};

/* Each Send of a UD QP names its destination. */
struct rnic_ud {
	struct rnic_ah *ah;
	uint32_t qp_num;
	uint32_t qkey;
};

struct rnic_send_wr {
	uint64_t wr_id;
	const struct rnic_send_wr *next;
	const struct rnic_sge *sg_list;
	uint32_t num_sge;
	enum rnic_wr_opcode opcode;
	uint32_t flags;	      /* enum rnic_send_flags */
	uint32_t remote_stag; /* Write, Read, atomics */
	uint64_t remote_addr;
	/*
	 * Sent most significant byte first. Its low 32 bits must not be RNIC_IMM_JOIN, except on a
	 * device without RNIC_DEVICE_SEND_WITH_IMM.
	 */
	uint64_t imm_data;
	uint32_t invalidate_stag;
	union {
		struct rnic_atomic atomic;
		struct rnic_bind bind;
		struct rnic_ud ud;
	};
	uint64_t reserved[2];
};

/* In the low half of Immediate Data, this joins the high half to the Send that follows. */
#define RNIC_IMM_JOIN 0x9e534e44U

struct rnic_recv_wr {
	uint64_t wr_id;
	const struct rnic_recv_wr *next;
	const struct rnic_sge *sg_list;
	uint32_t num_sge;
	uint32_t reserved[3];
};

/*
 * Posts a list of requests. On failure those before *@bad_wr stay posted; @bad_wr may be NULL.
 * A request posted before the QP is connected waits, and one posted after the connection has
 * ended completes as flushed. But a receive first takes any Send that was still waiting for one.
 * A QP that is connected by number differs, as by_number.h says, and so do those of datagram.h.
 * -ENOMEM: the queue is full. A signalled request holds its place until its completion is polled.
 * -EMSGSIZE: the message is longer than 2^32 - 1 bytes, or than the inline limit.
 * -EOPNOTSUPP: the device's settings have turned the opcode off.
 */
RNIC_API int rnic_post_send(struct rnic_qp *qp, const struct rnic_send_wr *wr,
			    const struct rnic_send_wr **bad_wr);

/* The same, but posts either the whole list or none of it. */
RNIC_API int rnic_post_send_all(struct rnic_qp *qp, const struct rnic_send_wr *wr);

/* As for rnic_post_send(). A QP that has a shared receive queue takes no receives of its own. */
RNIC_API int rnic_post_recv(struct rnic_qp *qp, const struct rnic_recv_wr *wr,
			    const struct rnic_recv_wr **bad_wr);
RNIC_API int rnic_post_srq_recv(struct rnic_srq *srq, const struct rnic_recv_wr *wr,
				const struct rnic_recv_wr **bad_wr);

#endif
