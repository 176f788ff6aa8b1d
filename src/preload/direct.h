/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Direct connections: those of programs written for InfiniBand or RoCE, which exchange a GID and a
 * QP number by their own means and call ibv_modify_qp().
 *
 * The GID is an IP address. The QP number is the TCP port of a listener there, followed by 8 bits
 * that pick one of its QPs. A QP admits its peer from RTR on, and dials at RTS unless the peer has
 * dialled first. The private data of the MPA Request names both QPs.
 *
 * Every function needs the lock, except direct_review_completion().
 */
#ifndef PRELOAD_DIRECT_H
#define PRELOAD_DIRECT_H

#include "preload/ibverbs/objects.h"

/* Requests that must wait: for the next RTR, or for the answer to our own. */
#define EARLY_REQUESTS 4

/* The wr_ids of flushed requests, oldest first. */
struct held {
	uint64_t *wr_ids;
	size_t first, end, room;
	bool released;
};

struct direct {
	struct handler handler; /* of its connection */
	struct qp *qp;
	struct listener *listener;
	struct rnic_id *early[EARLY_REQUESTS]; /* newest first */

	bool has_peer;
	union ibv_gid peer_gid;
	struct rnic_id *id;
	bool dialling;

	/* What a lost connection has given, and the program is not yet to see. */
	struct held held_sends, held_receives;
	bool held_last_wqe;
	struct timer retries;
};

static inline bool direct_has_peer(const struct qp *qp)
{
	return qp->direct && qp->direct->has_peer;
}

/* direct_listener.c */

/* Offers a number for a new QP. If the library refuses it, call again for another. */
int direct_assign_number(struct qp *qp, uint32_t *qp_num);
uint16_t direct_port_of(uint32_t qp_num);
void direct_destroy(struct qp *qp);

/* direct.c */

int direct_expect_peer(struct qp *qp);
int direct_dial(struct qp *qp);
void direct_reset(struct qp *qp);
int direct_configure(struct rnic_id *id);
/* Each takes over the new id of a request that has reached a listener. */
void direct_take_request(struct rnic_id *id);
void direct_refuse(struct rnic_id *id);

/*
 * direct_loss.c. An InfiniBand QP does not notice that its peer has gone until it has sent in
 * vain, so a connection that ends without a Terminate stays hidden until then.
 */

/* For handlers: the connection has ended, or could not be made. */
void direct_note_loss(struct qp *qp, bool was_established);
void direct_forget_loss(struct direct *direct);

bool direct_hides_loss(struct qp *qp);
bool direct_withholds_event(struct qp *qp, const struct rnic_event *event);
/* May change the status of a failed completion. Returns whether the program is to see it. */
bool direct_review_completion(struct ibv_wc *wc);
/* The QP has entered the error state: gives the program what was held back. */
void direct_flush(struct qp *qp);

#endif
