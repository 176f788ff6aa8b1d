/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A program lends its buffers to a request. Hardware may read them at any time until the request
 * completes, whereas softrnic has mostly done so before the post returns. These checks find the
 * programs that take a buffer back too soon.
 *
 * A loan ends when the program can know that it has: when it polls that completion or a later one,
 * or when the peer sends anything, which may be the answer. So a correct program is never accused.
 */
#ifndef PORTABILITY_BUFFER_USE_H
#define PORTABILITY_BUFFER_USE_H

#include "rdmap/send_queue.h"

struct loan {
	uint64_t stream;     /* the QP's; 0 if there has been no loan */
	uint64_t request;    /* its number among the QP's requests, from 1 */
	uint64_t completion; /* the number of the QP's completion that ends it, from 1 */
	uint64_t wr_id;
	enum rnic_wr_opcode opcode;
};

/* A QP's. */
struct loans {
	uint64_t requests, signalled;
	uint64_t heard;	    /* the requests before the peer's latest bytes */
	uint64_t spoiled;   /* under "strict", the completion that is to fail; or 0 */
	struct ring sealed; /* under "strict", the open loans with a checksum of their data */
};

/* Fails only for lack of memory. */
bool loans_init(struct rnic_qp *qp);
void loans_reset(struct rnic_qp *qp);

/* @op has been posted. */
void loan_begin(struct rnic_qp *qp, const struct rdmap_op *op);
/* The peer's bytes have come, and are yet to be placed. */
void loans_hear_peer(struct rnic_qp *qp);
/* The region whose latest loan is @loan is about to lose its STag. */
void loan_check_revocation(struct rnic_device *device, const struct loan *loan);

#endif
