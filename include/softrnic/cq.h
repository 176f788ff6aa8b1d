/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues. */
#ifndef SOFTRNIC_CQ_H
#define SOFTRNIC_CQ_H

#include <softrnic/base.h>

/*
 * A request that fails ends its connection, and all others are flushed. A Write or Send completes
 * once TCP has all of it, so it is sure to get a remote status only under the "acked" setting.
 */
enum rnic_wc_status {
	RNIC_WC_SUCCESS,
	RNIC_WC_FLUSH_ERR,
	RNIC_WC_LOC_LEN_ERR,   /* the receive was too short for the message */
	RNIC_WC_LOC_PROT_ERR,  /* a local STag is invalid, out of bounds or lacks a right */
	RNIC_WC_LOC_QP_OP_ERR, /* a Read or atomic on a connection whose ORD is 0 */
	RNIC_WC_MW_BIND_ERR,
	RNIC_WC_BAD_RESP_ERR,	 /* the Response did not match the request */
	RNIC_WC_REM_ACCESS_ERR,	 /* the peer refused the remote STag, its bounds or its rights */
	RNIC_WC_REM_INV_REQ_ERR, /* the peer found it too long, misaligned or otherwise invalid */
	RNIC_WC_REM_NO_RECV_ERR, /* the peer had no receive posted */
	RNIC_WC_REM_OP_ERR,	 /* under "acked": the peer failed, and named no request */
	RNIC_WC_RETRY_EXC_ERR,	 /* the peer of a QP that is connected by number is out of reach */
};

enum rnic_wc_opcode {
	RNIC_WC_SEND,
	RNIC_WC_RDMA_WRITE,
	RNIC_WC_RDMA_READ,
	RNIC_WC_IMMEDIATE,
	RNIC_WC_FETCH_ADD,
	RNIC_WC_CMP_SWAP,
	RNIC_WC_BIND_MW,
	RNIC_WC_LOCAL_INV,
	/* Every receive has this bit. */
	RNIC_WC_RECV = 1 << 7,
	/* Immediate Data. byte_len is the length of the Write just before it, or 0 if none was. */
	RNIC_WC_RECV_RDMA_WITH_IMM,
};

enum rnic_wc_flags {
	RNIC_WC_WITH_IMM = 1 << 0,
	RNIC_WC_WITH_INV = 1 << 1,
	RNIC_WC_SOLICITED = 1 << 2,
	RNIC_WC_WITH_GRH = 1 << 3, /* the receive begins with RNIC_GRH_SIZE bytes of header */
	RNIC_WC_IPV6 = 1 << 4,	   /* that header is IPv6's, and not IPv4's */
};

struct rnic_wc {
	uint64_t wr_id;
	enum rnic_wc_status status;
	enum rnic_wc_opcode opcode; /* valid in a failed completion too */
	uint32_t byte_len;
	uint32_t qp_num;
	uint32_t flags; /* enum rnic_wc_flags */
	uint32_t invalidated_stag;
	uint64_t imm_data;
	union {
		uint32_t src_qp; /* the sender, for a receive of a UD or UC QP */
		uint64_t reserved_width;
	};
	uint64_t reserved[2];
};

struct rnic_cq_attr {
	uint32_t depth;		      /* 0 means 256 */
	struct rnic_channel *channel; /* for RNIC_EVENT_COMPLETION; needed to arm the queue */
	void *context;		      /* comes back in the queue's events */
	/* These two are filled in by a query, and ignored otherwise. */
	uint32_t count; /* the completions waiting */
	bool overflowed;
	union {
		/* Its asynchronous events go here. NULL means rnic_async_channel(). */
		struct rnic_channel *async_channel;
		uint64_t reserved_width;
	};
	uint64_t reserved[3];
};

/* @attr may be NULL. */
RNIC_API int rnic_create_cq(struct rnic_device *device, const struct rnic_cq_attr *attr,
			    struct rnic_cq **cq);
/* -EBUSY: a QP uses it. */
RNIC_API int rnic_destroy_cq(struct rnic_cq *cq);
/* Keeps the waiting completions. -EINVAL: they would not fit. */
RNIC_API int rnic_resize_cq(struct rnic_cq *cq, uint32_t depth);
/* Gives the depth in force, and how many completions wait. */
RNIC_API int rnic_query_cq(struct rnic_cq *cq, struct rnic_cq_attr *attr);

/*
 * Takes up to @max completions and returns their number. If there are none, the calling thread does
 * the device's work, so spinning here gives the lowest latency. It never waits for a completion,
 * but after a Write that answers a peer's it may stay some microseconds to place the next.
 * -EOVERFLOW: the queue overflowed (RNIC_EVENT_CQ_OVERFLOW), and all that it held has been taken.
 */
RNIC_API int rnic_poll_cq(struct rnic_cq *cq, int max, struct rnic_wc *wc);

/* Likewise, but waits @timeout_ms for the first; -1 means no limit. Returns 0 on timeout. */
RNIC_API int rnic_wait_cq(struct rnic_cq *cq, int max, struct rnic_wc *wc, int timeout_ms);

/*
 * Arms the queue: the next completion added gives one RNIC_EVENT_COMPLETION. With
 * @solicited_only, that is the next solicited receive or the next failure. Poll after arming.
 */
RNIC_API int rnic_req_notify_cq(struct rnic_cq *cq, bool solicited_only);

/* Acknowledges @count of the queue's events, of either type. See RNIC_CHANNEL_ACK. */
RNIC_API int rnic_ack_cq_events(struct rnic_cq *cq, uint32_t count);

/* A few words, such as "remote access error". Never NULL. */
RNIC_API const char *rnic_wc_status_str(enum rnic_wc_status status);

#endif
