/* SPDX-License-Identifier: BSD-2-Clause */
/* A queue pair: an RDMAP stream, the queues that it completes on, and its connection. */
#ifndef VERBS_QP_H
#define VERBS_QP_H

#include "portability/buffer_use.h"
#include "rdmap/stream.h"
#include "verbs/cq.h"
#include "verbs/srq.h"

#define QP_NUM_MASK 0xffffffU

struct rnic_qp {
	struct rnic_device *device;
	struct rnic_pd *pd;
	struct rnic_qp_attr attr; /* the limits in force, the number and the state */
	struct rnic_id *id;	  /* from connect or accept until the connection ends */
	struct cq_source sends;
	struct loans loans;
	uint64_t attempt_serial; /* for faults: of a connect that may be repeated, or 0 */
	struct rdmap_recv_queue own_receives;
	struct rdmap_stream stream;
	struct hash_node node;
	struct list starved_link; /* on its SRQ */
	struct event fatal, last_wqe;
};

struct rnic_qp *qp_find(struct rnic_device *device, uint32_t qp_num);

/* A stream's identity is its QP's number under a serial number, since QP numbers are reused. */
static inline uint32_t qp_num_of_stream(uint64_t stream)
{
	return (uint32_t)stream & QP_NUM_MASK;
}

/* Flushes it. A @status other than 0 is reported as RNIC_EVENT_QP_FATAL. */
void qp_enter_error(struct rnic_qp *qp, int status);

/* Says why its stream ended. */
void qp_describe_ending(const struct rnic_qp *qp, struct text *text);

#endif
