/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A request uses its buffers until it completes. Hardware may read them at any time until then,
 * whereas softrnic has mostly done so before the post returns. These checks find the programs that
 * change or deregister a buffer too soon.
 *
 * A use ends when the program can know that it has: when it polls that completion or a later one,
 * or when the peer sends anything, which may be the answer. So a correct program is never reported.
 */
#ifndef PORTABILITY_BUFFER_USE_H
#define PORTABILITY_BUFFER_USE_H

#include "rdmap/send_queue.h"

/* This is one request's use of its buffers. */
struct buffer_use {
	uint64_t stream;     /* the identity of the QP's stream, or 0 if there has been no use */
	uint64_t request;    /* its number among the QP's requests, from 1 */
	uint64_t completion; /* the number of the QP's completion that ends it, from 1 */
	uint64_t wr_id;
	enum rnic_wr_opcode opcode;
};

/* This tracks the buffers that one QP's outstanding requests still use. */
struct buffer_uses {
	uint64_t requests, signalled; /* so many requests have been posted, in all and signalled */
	uint64_t answered;	      /* so many had been posted when the peer last sent anything */
	uint64_t to_fail;	      /* under "strict", the completion that is to fail, or 0 */
	struct ring checksums;	      /* under "strict", each use with a checksum of its data */
};

/* This fails only for lack of memory. */
bool buffer_uses_init(struct rnic_qp *qp);
void buffer_uses_reset(struct rnic_qp *qp);
void buffer_uses_free(struct rnic_qp *qp);

/* Records that @op has been posted. */
void buffer_use_begin(struct rnic_qp *qp, const struct rdmap_op *op);
/* Ends every use, because bytes have come from the peer. They must not have been placed yet. */
void buffer_uses_end_all(struct rnic_qp *qp);
/* Reports the program if @use goes on, because its region is about to lose its STag. */
void buffer_use_check_revocation(struct rnic_device *device, const struct buffer_use *use);

#endif
