/* SPDX-License-Identifier: BSD-2-Clause */
/* Each libibverbs object, paired with the library's. */
#ifndef PRELOAD_IBVERBS_OBJECTS_H
#define PRELOAD_IBVERBS_OBJECTS_H

#include <stdatomic.h>

#include "preload/ibverbs/context.h"

struct pd {
	struct ibv_pd ibv;
	struct rnic_pd *rnic;
	struct object object;
};

struct cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct rnic_cq *rnic;
	struct ibv_wc current;	 /* between ibv_start_poll() and ibv_end_poll() */
	atomic_bool has_lost_qp; /* so a completion may have outlived its QP */
	struct object object;
};

struct srq {
	struct ibv_srq ibv;
	struct rnic_srq *rnic;
	struct object object;
};

struct qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	struct rnic_qp *rnic;
	struct batch *batch; /* for ibv_wr_*(), if the program asked for them */
	atomic_bool has_sent;

	struct object object;
	struct list link;	 /* in the table of QP numbers */
	struct ibv_qp_attr attr; /* as the program set them */
	bool signal_all;
	struct rnic_id *cm_id; /* its connection, if rdma_cm made it */
	struct direct *direct; /* unless rdma_create_qp() made it */
};

#define to_pd(pointer) container_of(pointer, struct pd, ibv)
#define to_cq(pointer) container_of(pointer, struct cq, ibv)
#define to_srq(pointer) container_of(pointer, struct srq, ibv)
#define to_qp(pointer) container_of(pointer, struct qp, ibv)

/* A QP that is @for_cm_only gets no listener. Sets errno on failure. */
struct ibv_qp *create_verbs_qp(struct ibv_qp_init_attr_ex *init, bool for_cm_only);
struct ibv_qp_init_attr_ex qp_extend_init_attr(struct ibv_pd *pd,
					       const struct ibv_qp_init_attr *init);

/* These need the lock. */
struct qp *find_verbs_qp(uint32_t qp_num);
int flush_verbs_qp(struct qp *qp);
/* Whether its connection is closing or closed, even if that is hidden from the program. */
bool verbs_qp_has_ended(struct qp *qp);

/* @room takes the translation of each request in the list. */
int post_all_or_none(struct qp *qp, const struct ibv_send_wr *wr, struct rnic_send_wr *room);

/* The ibv_wr_*() interface, for the IBV_QP_EX_WITH_* operations in @send_ops. */
int batch_create(struct qp *qp, uint64_t send_ops);
void batch_destroy(struct batch *batch);

#endif
