/* SPDX-License-Identifier: BSD-2-Clause */
/* One process's device, buffers and connections, through the public API alone. */
#ifndef BENCH_NODE_H
#define BENCH_NODE_H

#include <softrnic/softrnic.h>

#include "harness.h"

#define IDLE_DEPTH 16
#define OUT_FILL 0xa5

struct node {
	const struct bench *bench;
	struct rnic_device *device;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_id *listener;
	uint16_t port;
	/* Messages go from out to in. Each is bench->size bytes, in a larger region if bulk. */
	uint8_t *out, *in;
	struct rnic_sge local_out, local_in, remote_out, remote_in;
};

/* Dies if a call of the library has failed. Otherwise returns its result. */
int check(int result);

/* Both processes call this. It takes the three steps below, and tells each of the other. */
void node_open(struct node *node, const struct bench *bench);
void node_open_alone(struct node *node, const struct bench *bench);
void node_make_queue_and_buffers(struct node *node);
void node_listen(struct node *node);

struct rnic_qp *node_create_qp(const struct node *node, struct rnic_cq *cq, uint32_t depth);
/*
 * Both processes call these to make one connection. node_connect_used() also makes one round trip,
 * and leaves a receive posted.
 */
struct rnic_qp *node_connect(const struct node *node, struct rnic_cq *cq, uint32_t depth);
struct rnic_qp *node_connect_used(const struct node *node, struct rnic_cq *cq);
struct rnic_id *node_new_id(const struct node *node);

/* Each request's wr_id is its QP. */
void node_post_recv(const struct node *node, struct rnic_qp *qp);
void node_post(const struct node *node, struct rnic_qp *qp, enum rnic_wr_opcode opcode,
	       uint32_t size, uint32_t flags);
/* Builds a request that the caller can adjust before posting it. The request points to @sge. */
struct rnic_send_wr node_request(const struct node *node, enum rnic_wr_opcode opcode,
				 struct rnic_sge *sge, uint32_t size);

/* Polls once, and ends the process if a completion has an error. */
int poll_cq(struct rnic_cq *cq, int most, struct rnic_wc *wc);
/* Spins until a completion of this kind comes, and drops those before it. */
struct rnic_wc spin_for(struct rnic_cq *cq, enum rnic_wc_opcode opcode);

static inline struct rnic_qp *qp_of(const struct rnic_wc *wc)
{
	return (struct rnic_qp *)(uintptr_t)wc->wr_id;
}

#endif
