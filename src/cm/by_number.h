/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These QPs are connected by number, as <softrnic/by_number.h> describes. A QP's number leads to a
 * listener (qp_address.h), and the private data of the MPA Request names both QPs. The library
 * makes the ids, and reads their events.
 *
 *   by_number.c            the type of QP, and its calls
 *   by_number_handshake.c  dialling the peer, and admitting it
 *   by_number_listener.c   the listeners behind the numbers
 *   by_number_redial.c     dialling again after a Reject
 *   own_peer.c             a QP that names itself
 *
 * Each function here needs the device locked.
 */
#ifndef CM_BY_NUMBER_H
#define CM_BY_NUMBER_H

#include <softrnic/by_number.h>

#include "cm/id.h"
#include "cm/lost_peer.h"
#include "cm/qp_address.h"

/*
 * An MPA Request is early if it comes before the QP has named its sender, or while the QP awaits
 * the answer to its own. A QP keeps this many of them.
 */
#define EARLY_REQUESTS 4
/* A Request has 24 bits for the time that it may be early. */
#define MAX_READY_MS 0xffffffU

struct qp_listener {
	struct rnic_id *id;
	/* The events of all the ids that serve its QPs come here. */
	struct rnic_channel channel;
	struct io_task reader;
	unsigned int users;
};

struct redial {
	bool is_wanted;
	bool peer_was_in_error;
	bool peer_was_unready;
	bool is_last_try;
	uint64_t sends_wait_since; /* 0 until a request has waited for the connection */
	struct io_timer timer;	   /* when this expires, the QP dials again */
};

struct by_number {
	struct qp_listener *listener;
	struct rnic_qp *qp;

	/* The rest holds from rnic_set_qp_peer() until the QP is reset. */
	union os_address peer;
	uint32_t peer_qp_num;
	struct rnic_id *id; /* whose context is the QP; it stays after its connection has ended */
	bool is_dialling;   /* that id awaits the answer to its own Request */

	struct redial redial;

	struct rnic_id *early[EARLY_REQUESTS]; /* newest first; these outlast a reset */
};

/* by_number.c */

/* Logs why a request is about to fail for lack of a peer. */
void by_number_report_loss(const struct rnic_qp *qp);

/* by_number_handshake.c */

/* Sets what a connection by number needs, whatever the device's settings are. */
void by_number_configure(struct rnic_id *id);
/* Dials, unless the QP has dialled or admitted its peer already. */
int by_number_dial(struct rnic_qp *qp);
/* Orders the two ends, as memcmp() would. It returns 0 if the QP is its own peer. */
int by_number_compare_with_peer(const struct rnic_qp *qp);
/* Returns whether the QP's peer belongs to the same device. */
bool by_number_peer_is_on_device(const struct rnic_qp *qp);
/* Destroys the QP's id, if it has one. */
void by_number_drop_id(struct rnic_qp *qp);
/* Looks again at the early MPA Requests. */
void by_number_review_early(struct rnic_qp *qp);
/* Acts on an event from the channel of @listener. */
void by_number_handle_event(struct qp_listener *listener, const struct rnic_event *event);

/* by_number_redial.c */

void redial_init(struct rnic_qp *qp);
void redial_forget(struct rnic_qp *qp);
/* The peer has rejected the QP's Request, and is expected to send its own. */
void redial_unless_dialled(struct rnic_qp *qp);
/* The peer has rejected it for being in the error state. The second such Reject is final. */
void redial_after_error(struct rnic_qp *qp);
/* Returns how many ms the peer may keep the QP's next Request before it is ready; 0 for any. */
uint32_t redial_ready_time(struct rnic_qp *qp);
/* The peer has rejected it for not being ready by then. That fails a request which has waited. */
void redial_after_unready(struct rnic_qp *qp);
/* Starts the timer, if there has been such a Reject and the send queue is not empty. */
void redial_if_sends_wait(struct rnic_qp *qp);

/* own_peer.c */

/* Connects @qp to itself through a new @id, whose events then follow as for any other. */
int own_peer_connect(struct rnic_id *id, struct rnic_qp *qp);

/* by_number_listener.c */

/* Gives @qp a listener, and a number that leads to it. */
int by_number_join_listener(struct rnic_qp *qp);
void by_number_leave_listener(struct rnic_qp *qp);

#endif
