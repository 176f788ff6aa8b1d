/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The files of rdmacm/ share these declarations. An rdma_cm event channel is one of the library's
 * channels, and each event is translated as the program takes it.
 */
#ifndef PRELOAD_RDMACM_CM_H
#define PRELOAD_RDMACM_CM_H

#include "preload/ibverbs/objects.h"
#include "preload/rdmacm/roce.h"

/*
 * librdmacm allows its calls in one order only. This says how far along that order the program has
 * taken an id, by its calls and by the events that it has seen. The connection's own state is the
 * library's.
 */
enum cm_step {
	CM_IDLE,
	CM_BOUND,
	CM_LISTENING,
	CM_ADDR_RESOLVED,
	CM_ROUTE_RESOLVED,
	CM_REQUESTED,
	CM_CONNECT_CALLED,
	CM_ACCEPT_CALLED,
	CM_ENDED,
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

	struct rnic_id *rnic;		  /* whose context is this struct */
	const struct rnic_device *device; /* differs from nic.device in a forked child */
	enum cm_step step;
	uint32_t qp_num;     /* the number of the QP that was given at connect or accept */
	bool external_qp;    /* that QP is not the id's own, and the program manages it */
	bool shares_port;    /* RDMA_OPTION_ID_REUSEADDR */
	uint8_t ack_timeout; /* only for ibv_query_qp(): TCP times its own retransmissions */

	struct roce_side roce;

	struct rdma_addrinfo *addrinfo; /* what rdma_query_addrinfo() is yet to hand out */

	/* rdma_create_ep() leaves this on a listener, for the QP of each request. */
	struct ibv_qp_init_attr request_qp;
	bool makes_request_qp;
};

struct cm_channel {
	struct rdma_event_channel rdma;
	struct rnic_channel *rnic; /* NULL once the channel is closed */
	unsigned int users;	   /* its ids, and the program until it destroys the channel */
	bool is_private;	   /* it belongs to one synchronous id */
};

#define to_cm_id(pointer) container_of(pointer, struct cm_id, rdma)
#define to_cm_channel(pointer) container_of(pointer, struct cm_channel, rdma)

/* channel.c. These need the lock, and the device must be open. */

/* Counts a new user of @wanted, or with NULL makes a private channel for one. */
int cm_use_channel(struct rdma_event_channel *wanted, struct cm_channel **channel);
void cm_release_channel(struct cm_channel *channel);
/* Shows the program that @id is on @channel. */
void cm_show_channel(struct cm_id *id, struct cm_channel *channel);

/* event.c */

/* Returns the event that an initiator gets when it is accepted, if it passed its QP by number. */
enum rdma_cm_event_type cm_external_qp_event(void);
/* Queues an event that the library does not have, such as ADDR_RESOLVED. */
int cm_post_event(struct cm_id *id, enum rdma_cm_event_type type, int status);
/* Ends a call that leads to an event: a synchronous id waits for it. Returns 0 or -1. */
int cm_complete(struct cm_id *id, int err);
/* Waits for the next request to a synchronous listener. */
int cm_take_request(struct cm_id *listener, struct cm_id **id);
/* A synchronous id keeps its latest event for the program to read. This acknowledges that one. */
void cm_ack_kept_event(struct cm_id *id);

/* id.c */

struct cm_id *cm_alloc_id(void *context, enum rdma_port_space ps);
/* Queries the id, copies its addresses to where the program reads them, and gives it its device. */
void cm_publish(struct cm_id *id, struct rnic_id_attr *attr);

/* connect.c */

/* Returns the id's QP, unless that has been destroyed, reset or given to another id. */
struct qp *cm_qp(const struct cm_id *id);

#endif
