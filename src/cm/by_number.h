/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These QPs are connected by number, as <softrnic/by_number.h> describes. A QP's number is the TCP
 * port of a listener at the device's "qp-address", followed by 8 bits that pick one of its QPs. The
 * private data of the MPA Request names both QPs. The library makes the ids, and reads their
 * events.
 *
 *   by_number.c            the type of QP, its calls, and what a lost peer does to it
 *   by_number_handshake.c  dialling the peer, and admitting it
 *   by_number_listener.c   the listeners behind the numbers
 *   by_number_failed_peer.c  a peer that was flushed before it was connected
 *   own_peer.c             a QP that names itself
 *
 * Each function here needs the device locked.
 */
#ifndef CM_BY_NUMBER_H
#define CM_BY_NUMBER_H

#include <softrnic/by_number.h>

#include "cm/id.h"

#define NUMBERS_PER_LISTENER 256
/* A QP keeps so many requests that have to wait, either for its next peer or for its own dial. */
#define EARLY_REQUESTS 4

struct qp_listener {
	struct rnic_id *id;
	/* The events of all the ids that serve its QPs come here. */
	struct rnic_channel channel;
	struct io_task reader;
	unsigned int issued; /* no number is issued twice, so a stale peer cannot reach a new QP */
	unsigned int users;
};

struct failed_peer {
	bool has_refused;
	bool is_last_try;
	struct io_timer timer; /* when this expires, the QP dials for the last time */
};

struct by_number {
	struct qp_listener *listener;
	struct rnic_qp *qp;
	struct rnic_qp_retries retries;

	/* The rest holds from rnic_set_qp_peer() until the QP is reset. */
	union os_address peer;
	uint32_t peer_qp_num;
	bool may_dial;
	struct rnic_id *id; /* whose context is the QP; it stays after its connection has ended */
	bool is_dialling;   /* that id awaits the answer to its own Request */

	struct failed_peer failed_peer;
	bool peer_is_lost;
	struct io_timer
		retry_timer; /* while this runs, a request to a lost peer does not fail yet */

	struct rnic_id *early[EARLY_REQUESTS]; /* newest first; these outlast a reset */
};

static inline uint16_t port_of_qp_num(uint32_t qp_num)
{
	return (uint16_t)(qp_num / NUMBERS_PER_LISTENER);
}

/* by_number.c */

/* The connection has ended or could not be made. Requests fail once @retry_ms have passed. */
void by_number_lose_peer(struct rnic_qp *qp, uint32_t retry_ms);

/* by_number_handshake.c */

/* Sets what a connection by number needs, whatever the device's settings are. */
void by_number_configure(struct rnic_id *id);
/* Dials, unless the QP has dialled or admitted its peer already. */
int by_number_dial(struct rnic_qp *qp);
/* Orders the two ends, as memcmp() would. It returns 0 if the QP is its own peer. */
int by_number_compare_with_peer(const struct rnic_qp *qp);
/* Destroys the QP's id, if it has one. */
void by_number_drop_id(struct rnic_qp *qp);
/* Looks again at the requests that had to wait. */
void by_number_review_early(struct rnic_qp *qp);
/* Acts on an event from the channel of @listener. */
void by_number_handle_event(struct qp_listener *listener, const struct rnic_event *event);

/* by_number_failed_peer.c */

void failed_peer_init(struct rnic_qp *qp);
void failed_peer_forget(struct rnic_qp *qp);
/* The peer has rejected the QP's Request, because it is in the error state. */
void failed_peer_refused(struct rnic_qp *qp);
/* If the peer has done that and a request waits, this starts the time that the peer has left. */
void failed_peer_await(struct rnic_qp *qp);

/* own_peer.c */

/* Connects @qp to itself through a new @id, whose events then follow as for any other. */
int own_peer_connect(struct rnic_id *id, struct rnic_qp *qp);

/* by_number_listener.c */

/* Gives the device's "qp-address", which the first call looks up. */
int by_number_address(struct rnic_device *device, union os_address *address);
/* Gives @qp a listener, and a number that leads to it. */
int by_number_join_listener(struct rnic_qp *qp);
void by_number_leave_listener(struct rnic_qp *qp);

#endif
