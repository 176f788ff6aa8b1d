/* SPDX-License-Identifier: BSD-2-Clause */
/* What rdma_cm does for a reliable connection only on RoCE. These functions need the lock. */
#ifndef PRELOAD_RDMACM_ROCE_H
#define PRELOAD_RDMACM_ROCE_H

#include "preload/ibverbs/objects.h"

/* InfiniBand's messages have this much room for the program's private data, and always carry it. */
#define ROCE_REQUEST_DATA 56
#define ROCE_ACCEPT_DATA 196
#define ROCE_REJECT_DATA 148

struct cm_id;

/* An id that has no RC QP of the program's to connect gets this one, which carries nothing. */
struct stand_in {
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
};

struct roce_side {
	struct rnic_roce_param own, peer;
	bool has_heard;		  /* the program has had the peer's request or response */
	struct list request_link; /* among the ids whose requests await an answer */
	uint32_t paired_qp_num;	  /* see roce_pair_with_request(); 0 for none */
	struct stand_in stand_in;
	struct ibv_sa_path_rec path;
};

/* Gives the id's route its one path. */
void roce_publish_path(struct cm_id *id);
/* Fills in the event for the peer's request or response, whose private data it has already. */
void roce_hear_peer(struct cm_id *id, const struct rnic_id_attr *attr,
		    struct rdma_conn_param *param);
/* Returns whether @qp names the sender of a request that awaits its answer, and notes that. */
bool roce_pair_with_request(const struct qp *qp);
/* Returns the QP that has been noted for the id's request, if it still waits for the sender. */
struct qp *roce_paired_qp(const struct cm_id *id);
/* Notes @qp for the id's request, if it still waits for the sender after an earlier request. */
void roce_pair_again(struct cm_id *id, struct qp *qp);
/* The id's request has had its answer, or will get none. A QP that still waits goes on alone. */
void roce_forget_request(struct cm_id *id);

/* Connects or accepts. @qp is NULL unless the program has named an RC QP that is free. */
int roce_shake_hands(struct cm_id *id, struct qp *qp, const struct rdma_conn_param *param);
/* Takes the id's own QP to RTS, as librdmacm does. */
void roce_ready_qp(struct cm_id *id, struct qp *qp);
/* Moves the id's own QP to the error state, as librdmacm does, connected or not. */
void roce_flush_qp(const struct cm_id *id);
/* Works like rdma_init_qp_attr(). */
int roce_init_qp_attr(const struct cm_id *id, struct ibv_qp_attr *attr, int *mask);

/* stand_in.c */

/* Makes the QP, unless there is one. */
int stand_in_create(struct stand_in *stand_in);
void stand_in_destroy(struct stand_in *stand_in);

#endif
