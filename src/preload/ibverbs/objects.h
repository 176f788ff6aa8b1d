/* SPDX-License-Identifier: BSD-2-Clause */
/* Each of these structs pairs a libibverbs object with the library's. */
#ifndef PRELOAD_IBVERBS_OBJECTS_H
#define PRELOAD_IBVERBS_OBJECTS_H

#include <stdatomic.h>

#include "preload/ibverbs/context.h"

#define REMOTE_RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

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
	struct ibv_wc current; /* the completion that ibv_start_poll() or ibv_next_poll() took */
	/* Only QUIRK_HANGUP_COMES_LATE uses these. */
	bool gave_receive; /* the latest poll returned one */
	bool must_drain;   /* it has been armed, and not found empty since */
	struct object object;
};

struct srq {
	struct ibv_srq ibv;
	struct rnic_srq *rnic;
	struct object object;
};

struct ah {
	struct ibv_ah ibv;
	struct rnic_ah *rnic;
	struct object object;
};

struct qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	struct rnic_qp *rnic;
	struct batch *batch; /* for ibv_wr_*(), if the program asked for them */
	struct object object;

	struct ibv_qp_attr attr; /* as the program set them */
	bool signal_all;
	atomic_bool is_reset;  /* it is in RESET; posting reads this without the lock */
	bool names_peer;       /* the program has given it the QP number of a peer */
	bool lost_request;     /* it names that peer only since the peer's request has ended */
	int omitted;	       /* the required attributes that it was not given since its reset */
	bool is_going;	       /* a thread has begun to destroy it */
	struct rnic_id *cm_id; /* the id that the program has connected it with, or NULL */
};

#define to_pd(pointer) container_of(pointer, struct pd, ibv)
#define to_cq(pointer) container_of(pointer, struct cq, ibv)
#define to_srq(pointer) container_of(pointer, struct srq, ibv)
#define to_ah(pointer) container_of(pointer, struct ah, ibv)
#define to_qp(pointer) container_of(pointer, struct qp, ibv)

/* A QP that is @for_cm_only cannot be connected by its number. Sets errno on failure. */
struct ibv_qp *create_verbs_qp(struct ibv_qp_init_attr_ex *init, bool for_cm_only);
struct ibv_qp_init_attr_ex qp_extend_init_attr(struct ibv_pd *pd,
					       const struct ibv_qp_init_attr *init);

/* These two need the lock. The first returns NULL if the device has no such QP. */
struct qp *find_verbs_qp(uint32_t qp_num);
int flush_verbs_qp(struct qp *qp);

/* Carries out a change to a UD or UC QP that check_transition() allows. It needs the lock. */
int modify_unreliable_qp(struct qp *qp, const struct ibv_qp_attr *attr, int mask);
int translate_ah_attr(const struct ibv_ah_attr *from, struct rnic_ah_attr *to);
/*
 * Connects by number a QP that was readied for a connection request which has come to nothing. If
 * that cannot be, the QP is flushed. It needs the lock.
 */
void connect_without_request(struct qp *qp);
/* Gives the library the times for retries that the QP's attributes stand for. */
void set_retries(struct qp *qp);

struct transition {
	enum ibv_qp_type type;
	enum ibv_qp_state from, to;
	int required, optional; /* enum ibv_qp_attr_mask */
};

/* Returns NULL if InfiniBand has no such change of state. */
const struct transition *find_transition(enum ibv_qp_type type, enum ibv_qp_state from,
					 enum ibv_qp_state to);
/* Returns 0 if InfiniBand lets @qp go to that state with @mask, or else an errno. */
int check_transition(const struct ibv_qp *qp, enum ibv_qp_state to, int mask);

/* @room takes the translation of each request in the list. */
int post_all_or_none(struct qp *qp, const struct ibv_send_wr *wr, struct rnic_send_wr *room);

/* Gives @qp the ibv_wr_*() interface, for the IBV_QP_EX_WITH_* operations in @send_ops. */
int batch_create(struct qp *qp, uint64_t send_ops);
void batch_destroy(struct batch *batch);

#endif
