/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A flow is the packets that one QP sends to another. The kernel drops what a socket has no room
 * for, so a flow numbers its packets, keeps within a window, and after a gap sends them all again
 * from the oldest. Each such pass is a round. This is pure: link.c has the timer and the socket.
 */
#ifndef DATAGRAM_FLOW_H
#define DATAGRAM_FLOW_H

#include "datagram/packet.h"

struct flow_sender {
	uint32_t session; /* it is never 0, and tells this sender from an earlier one */
	uint8_t round;
	struct list queue;   /* the packets that are not acknowledged, oldest first */
	struct list *unsent; /* the first of them that this round has not sent, or &queue */
	size_t queued_bytes;
	/* These are the sequences of the first packet, of @unsent, and of the next to join. */
	uint32_t oldest, next, end;
	uint32_t never_sent; /* no round has reached this sequence */
	/* These count what the packets take up in a socket's buffer. */
	uint32_t window, in_flight;
	uint32_t unasked; /* so much has been sent since a packet last had PACKET_ACK_NOW */
	bool has_lost;
};

struct flow_receiver {
	uint32_t session, former_session;
	uint8_t round;
	uint32_t expected; /* the sequence of the next packet to be accepted */
	uint32_t taken;	   /* those before this one are done with, and so can be acknowledged */
	bool has_gap;
	bool gap_is_known; /* the sender has been told, in this round */
};

/* This says what a receiver is to do with a packet. */
enum flow_answer {
	FLOW_IGNORE,
	FLOW_ACCEPT,
	FLOW_ACK, /* ignore it, but send an ACK */
};

void flow_sender_init(struct flow_sender *sender, uint32_t session);
void flow_enqueue(struct flow_sender *sender, struct packet *packet);

static inline bool flow_is_empty(const struct flow_sender *sender)
{
	return sender->oldest == sender->end;
}

/* Returns whether a packet that joined the queue now would be sent at once. */
static inline bool flow_has_room(const struct flow_sender *sender)
{
	return sender->next == sender->end && sender->in_flight < sender->window;
}

/* Returns whether @a comes before @b, in numbers that wrap. */
static inline bool sequence_before(uint32_t a, uint32_t b)
{
	return a - b > INT32_MAX;
}

/* Returns the packet to send now, or NULL. It says whether that needs PACKET_ACK_NOW. */
struct packet *flow_next_packet(struct flow_sender *sender);
/* Records that this packet has been sent, and returns whether it had been before. */
bool flow_note_sent(struct flow_sender *sender);
/* Acts on the acknowledgement in @header, and returns the number of packets that it has freed. */
uint32_t flow_take_ack(struct flow_sender *sender, const struct link_header *header,
		       struct packet_pool *pool);
/* Frees every packet, and returns their number. The receiver will skip them. */
uint32_t flow_abandon(struct flow_sender *sender, struct packet_pool *pool);

/* Judges a DATA or a PROBE. The caller follows FLOW_ACCEPT with one of the next two. */
enum flow_answer flow_receive(struct flow_receiver *receiver, const struct link_header *header);
/* The packet that was just accepted cannot be kept, so the sender's next probe will find a gap. */
void flow_refuse(struct flow_receiver *receiver);
/* The packet with this @session and @sequence has been delivered, or dropped for good. */
void flow_note_taken(struct flow_receiver *receiver, uint32_t session, uint32_t sequence);

/* Returns a header that gives the state of both flows. The caller adds the QP numbers. */
struct link_header flow_header(const struct flow_sender *sender,
			       const struct flow_receiver *receiver, enum packet_kind kind);

#endif
