/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the librdmacm face share. */
#ifndef PRELOAD_RDMACM_CM_H
#define PRELOAD_RDMACM_CM_H

#include "preload/ibverbs/objects.h"

enum cm_state {
	CM_IDLE,
	CM_BOUND,
	CM_LISTENING,
	CM_ADDR_RESOLVED,
	CM_ROUTE_RESOLVED,
	CM_CONNECTING,
	CM_REQUESTED,
	CM_ACCEPTING,
	CM_CONNECTED,
	CM_CLOSED,
};

struct cm_id {
	struct rdma_cm_id rdma;
	/* The system's rsockets code reads the first and last of these, at these very offsets. */
	struct {
		void *device; /* stays NULL */
		void *unused_pointer;
		size_t unused_size;
		int unused_ints[2];
		int sync; /* the id has a channel of its own, on which its calls wait */
	} system;

	struct handler handler;
	struct rnic_id *rnic;
	enum cm_state state;
	int unacked;
	struct cm_event *request; /* until the program takes it, and so learns of this id */
	uint32_t qp_num;	  /* of the QP that was given at connect or accept */
	bool external_qp;	  /* that QP was given by number */
	uint8_t ack_timeout;	  /* only for ibv_query_qp(): TCP times its own retransmissions */

	/* Our side of the handshake, kept to try again after a refusal. */
	struct rnic_conn_param param;
	uint8_t private_data[UINT8_MAX];
	struct timer retry;
	int retry_ms;

	/* rdma_create_ep() leaves this on a listener, for the QP of each request. */
	struct ibv_qp_init_attr request_qp;
	bool makes_request_qp;
};

struct cm_event {
	struct rdma_cm_event rdma;
	struct list link;
	struct cm_id *owner; /* which cannot be destroyed until the event is acknowledged */
	uint8_t private_data[UINT8_MAX];
};

#define to_cm_id(pointer) container_of(pointer, struct cm_id, rdma)

/* cm_channel.c. These need the lock. */

/* Puts the id on @channel, or with NULL on one of its own. Its waiting events move with it. */
int cm_join_channel(struct cm_id *id, struct rdma_event_channel *channel);
/* Drops its waiting events, with the ids of their requests, and waits for the rest to be acked. */
void cm_leave_channel(struct cm_id *id);
/* Queues an event, whose parameters the caller may then fill in. NULL if memory has run out. */
struct cm_event *cm_report(struct cm_id *id, enum rdma_cm_event_type type, int status);
/* Withdraws the request of an id that the program has not seen, and frees that id. */
void cm_withdraw_request(struct cm_id *id);

/* These take the lock. */

/* Ends a call that leads to an event: a synchronous id waits for it. Returns 0 or -1. */
int cm_complete(struct cm_id *id, int err);
/* Waits for the next request to a synchronous listener. */
int cm_take_request(struct cm_id *listener, struct cm_id **id);

/* cm_id.c */

struct cm_id *cm_alloc_id(void *context);
/* Copies the addresses to where the program reads them, and gives the id its device. */
void cm_publish(struct cm_id *id, struct rnic_id_attr *attr);

/* cm_connect.c */

void cm_handle_event(struct handler *handler, const struct rnic_event *event);
/* The id's QP, unless that has been destroyed, reset or given to another id. */
struct qp *cm_qp(const struct cm_id *id);

#endif
