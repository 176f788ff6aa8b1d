/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * UD and UC QPs, as <softrnic/datagram.h> describes them. Such a QP never starts its RDMAP stream.
 * It uses only that stream's queues and counters, so posting and flushing are as for any other QP.
 *
 *   qp.c         the type of QP, and its calls     ah.c      address handles
 *   send.c       carries out the send queue        report.c  counts and logs what is lost
 *   receive.c    places and completes messages     drain.c   what is unsent at the end
 *   holding.c    holds packets for a program that is behind with its receives
 *
 * Beneath them are link.h, flow.h and port.h. Each function here needs the device locked.
 */
#ifndef DATAGRAM_QP_H
#define DATAGRAM_QP_H

#include "datagram/link.h"

struct rnic_ah {
	struct rnic_pd *pd;
	struct gid gid;
	struct route route;
};

/* A request of a UD QP has one of these, since its address handle may not last. */
struct destination {
	struct remote_qp qp;
	struct route route;
	uint32_t qkey;
	bool is_of_other_pd;
};

struct holding {
	struct list held; /* the first packet needs a receive, and the others came behind it */
	struct io_timer timer;
	uint32_t ticks_left;
	uint32_t most_posted; /* the QP's own queue has had so many receives at once */
	bool has_helped;      /* the latest wait ended with a receive */
	uint64_t given_up;    /* the receive queue's tail when a wait last ended with none */
};

struct datagram_qp {
	struct rnic_qp *qp;
	struct port *port;
	struct list links;
	uint32_t qkey;
	struct remote_qp peer; /* of a UC QP */
	bool has_peer;
	uint32_t drops_reported; /* a bit for each enum drop_reason */

	struct ring destinations; /* of a UD QP, at the positions of the send queue */
	uint32_t send_message;
	uint32_t send_offset; /* so much of the oldest request has been sent */
	struct io_task send_task;
	struct io_timer memory_timer;

	/* The "reorder" fault keeps this packet back, for the next one to pass. */
	struct packet *postponed;
	struct remote_qp postponed_for;
	struct io_timer postpone_timer;

	/* If @is_within_message is set, a UC segment must match this one to continue it. */
	struct segment awaited;
	bool is_within_message;
	struct holding holding;
};

enum drop_reason {
	DROP_NO_RECV,
	DROP_BAD_CRC,
	DROP_BAD_QKEY,
	DROP_INVALID,
	DROP_MISUSE, /* it counts as invalid, but shows a mistake that no completion reports */
};

static inline bool remote_qp_equal(const struct remote_qp *a, const struct remote_qp *b)
{
	return a->qp_num == b->qp_num && gid_equal(&a->gid, &b->gid);
}

static inline bool qp_is_ud(const struct rnic_qp *qp)
{
	return qp->attr.flags & RNIC_QP_UD;
}

static inline bool segment_needs_receive(const struct segment *segment)
{
	return segment->opcode != SEGMENT_UC_WRITE ||
	       (segment->flags & SEGMENT_IMMEDIATE && segment_is_last(segment));
}

/* qp.c */

/* Gives a completion. If its queue has overflowed, this puts the QP in the error state. */
void datagram_complete(struct rnic_qp *qp, const struct rnic_wc *wc);

/* ah.c */

/* Checks @attr, and finds the host that it names. */
int ah_attr_resolve(struct rnic_device *device, const struct rnic_ah_attr *attr, struct gid *gid);

/* send.c */

void datagram_send_init(struct datagram_qp *own);
bool datagram_can_run(const struct rnic_qp *qp, enum rnic_wr_opcode opcode);
/* Carries out requests until one has to wait. For @hurry, see link_room(). */
void datagram_send(struct rnic_qp *qp, bool hurry);
/* Sends all that can be copied now, since the QP or the process is about to end. */
void datagram_send_all(struct rnic_qp *qp);
/* Has the QP try its send queue again, once the present callback is over. */
void datagram_resume(struct rnic_qp *qp);

/* receive.c */

/*
 * Delivers or drops a segment. It returns false, and does neither, if that needs a receive and has
 * none. Unless it @may_take one, it ignores those that are posted.
 */
bool datagram_deliver(struct link *link, const struct segment *segment, bool may_take);
/* Drops the message of a segment that has found no receive. */
void datagram_drop_unreceived(struct rnic_qp *qp);

/* holding.c */

void holding_init(struct holding *holding);
/* The QP is about to take a receive, so its queue is as deep as it gets. */
void holding_note_depth(struct rnic_qp *qp);
/* Takes the next DATA of a link. It returns false if that has to wait, and cannot be kept. */
bool datagram_arrive(struct link *link, const struct arrival *arrival);
/* Offers the receives that have just been posted to the packets that are held. */
void holding_resume(struct rnic_qp *qp);
/* Forgets the packets that are held. */
void holding_cancel(struct rnic_qp *qp);

/* report.c */

/* Counts a message that the QP drops. The first for each @reason is logged. */
void datagram_drop(struct rnic_qp *qp, enum drop_reason reason, const char *why);
void datagram_report_missing_peer(const struct link *link, enum absence absence);
/* Counts a segment that has been sent or delivered. */
void datagram_count(struct rnic_qp *qp, enum tally_direction direction,
		    const struct segment *segment);
/* Adds @amount to the QP's counter called @field, and to the port's @counter. */
#define DATAGRAM_NOTE(qp, field, counter, amount) \
	((qp)->stream.counters.field += (amount), \
	 tally_add((qp)->device->member.tally, counter, amount))

#endif
