/* SPDX-License-Identifier: BSD-2-Clause */
/* Posted operations, from posting to completion. */
#ifndef RDMAP_SEND_QUEUE_H
#define RDMAP_SEND_QUEUE_H

#include <softrnic/cq.h>
#include <softrnic/work.h>

#include "ddp/buffer.h"
#include "ddp/window.h"
#include "util/ring.h"

struct rdmap_op {
	uint64_t wr_id;
	enum rnic_wr_opcode opcode;
	uint32_t flags; /* enum rnic_send_flags */
	uint32_t length;
	uint32_t sge_count;
	uint32_t remote_stag;
	uint32_t invalidate_stag;
	uint64_t remote_to;
	uint32_t msn;	   /* the MSN of its latest untagged message */
	uint8_t msn_count; /* the number of untagged messages that it has begun */
	bool cannot_start; /* it cannot start, and will fail once it is the oldest */
	union {
		uint64_t immediate;
		struct rnic_atomic atomic;
		struct ddp_binding binding;
	};
	struct ddp_sge sges[]; /* or, with RNIC_SEND_INLINE, the data itself */
};

/* The kind says when an operation is complete (RFC 5040 5.5 rules 14 and 19). */
enum rdmap_op_kind {
	RDMAP_OP_ONE_WAY, /* TCP has taken it, or it is acknowledged: Sends, Writes, Immediate Data
			   */
	RDMAP_OP_REQUEST, /* its Response has come: Reads and atomics */
	RDMAP_OP_LOCAL,	  /* its turn has come: bind and invalidate */
};

struct rdmap_op_info {
	enum rdmap_op_kind kind;
	enum rnic_wc_opcode completion;
	bool takes_data;
	bool has_immediate;
	bool rfc7306;
};

#define RDMAP_OP_OPCODES (RNIC_WR_LOCAL_INV + 1)

extern const struct rdmap_op_info rdmap_ops[RDMAP_OP_OPCODES];

/* Each position marks a point in the ring. Its comment is true of every operation before it. */
struct rdmap_send_queue {
	struct ring ring;  /* of struct rdmap_op; the head is the oldest not complete */
	uint64_t framed;   /* all their messages have been framed */
	uint64_t sent;	   /* TCP has taken them */
	uint64_t answered; /* a Response shows that the peer has carried them out */
	uint64_t limit;	   /* they were posted before the stream began to close */
	bool first_half;   /* the next operation has two messages, and its first is framed */
};

#endif
