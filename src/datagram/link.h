/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A link joins one of the device's QPs to one other QP, with a flow each way. It is made for the
 * first packet, and outlives its QP until what that has sent is acknowledged. Its timer runs only
 * while a packet or an acknowledgement is due.
 *
 *   link.c        sending, acknowledging, and giving a peer up
 *   link_table.c  making, finding and freeing links
 */
#ifndef DATAGRAM_LINK_H
#define DATAGRAM_LINK_H

#include "datagram/flow.h"
#include "datagram/port.h"

struct remote_qp {
	struct gid gid;
	uint32_t qp_num;
};

/* This is a valid packet that has just been read. */
struct arrival {
	struct span bytes;
	struct link_header header;
	struct segment segment;
};

struct link {
	struct hash_node node;
	struct list use_node, qp_node;
	struct port *port;
	struct rnic_qp *qp; /* NULL once that has been destroyed */
	uint32_t qp_num;
	struct remote_qp peer;
	union os_address address;
	bool is_on_host;
	bool is_on_device; /* when the link was made, its peer was a QP of this device */

	struct flow_sender sender;
	bool has_answered;
	bool is_stalled;  /* the peer has acknowledged nothing for a while */
	bool is_given_up; /* the peer was found missing, and has not answered since */
	bool has_moved;	  /* the oldest packet has changed since the timer last expired */
	uint32_t silent_ms;
	uint32_t drain_mark;

	struct flow_receiver receiver;
	uint32_t held; /* so many of its packets await a receive */
	bool owes_ack;
	struct io_task ack_task;

	struct io_timer timer;
	uint32_t interval_ms;
};

/* This says what becomes of a packet that is to be sent now. */
enum link_room {
	LINK_HAS_ROOM,
	LINK_IS_FULL, /* it must wait, and the link will call datagram_resume() */
	LINK_IS_DEAD, /* it is lost */
};

/* This says how a link has found its peer to be missing. */
enum absence {
	ABSENT_QP,
	ABSENT_PORT,
	ABSENT_ROUTE,
	ABSENT_ANSWER,
};

/* Adds to a device's queued or retired packets. The lock makes an atomic addition needless. */
static inline void count_packets(atomic_uint *count, uint32_t packets)
{
	atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + packets,
			      memory_order_relaxed);
}

/* link_table.c */

struct link *link_find(struct port *port, uint32_t qp_num, const struct remote_qp *peer);
/* Finds or makes a link of @qp. It returns NULL for lack of memory, and may free an idle link. */
struct link *link_get(struct rnic_qp *qp, const struct remote_qp *peer);
/* Returns the link's peer if that is a QP of the same device, or else NULL. */
struct rnic_qp *link_peer_on_device(const struct link *link);
/* Frees the link, and whatever it has yet to send. No callback of a socket may call this. */
void link_free(struct link *link);

/* link.c */

void link_init(struct link *link, uint32_t session);
/* With @hurry, the packet may queue behind a full window even if the peer is keeping up. */
enum link_room link_room(const struct link *link, bool hurry);
/* Takes over a @packet that is counted as queued, and lacks only its link header and its CRC. */
void link_enqueue(struct link *link, struct packet *packet);

void link_receive(struct link *link, const struct arrival *arrival);
/* The QP has delivered or dropped a packet, which can now be acknowledged. */
void link_note_taken(struct link *link, uint32_t session, uint32_t sequence, bool ack_now);
/* Sends the acknowledgement that is due, if any. */
void link_flush_ack(struct link *link);

/* One of the link's packets found no one to take it. */
void link_bounce(struct link *link, uint32_t session, uint32_t sequence, enum absence absence);

#endif
