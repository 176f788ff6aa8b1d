/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What becomes of the TCP segments of one connection, between the tester's kernel and the device.
 *
 * The kernel's TCP opens the connection, acknowledges, retransmits and closes. A case may send
 * segments of its own ahead of it, with bytes that the kernel is given only later. Until then the
 * kernel sees no ACK for those bytes, and afterwards it sends only those that still lack one. So
 * it has no timer running while a case holds a hole open.
 *
 * Neither end sees the other's timestamps or window scale. All sequence numbers here are those on
 * the wire.
 */
#ifndef CONFORM_FLOW_H
#define CONFORM_FLOW_H

#include "tcp.h"

/* A segment as it was on the wire. */
struct packet {
	struct packet *next;
	uint64_t microseconds;
	bool sent;
	struct tcp_segment segment;
	size_t len;
	uint8_t bytes[];
};

/* Zero leaves each of these to the kernel. */
struct flow_options {
	uint32_t wrap_after; /* the tester's byte at this offset has the sequence number 0 */
	uint16_t window;     /* the most that the tester offers */
};

struct flow {
	struct flow *next;
	union endpoint local, remote; /* the two ends, as the device sees them */
	/* The kernel's socket is at the first of these, and takes the second for the device. */
	uint16_t socket_port, stand_in_port;
	struct flow_options options;
	size_t mss;
	struct packet *packets, **packets_end;
	size_t captured;

	struct {
		bool started;
		uint32_t first;	      /* the number of the stream's first byte */
		uint32_t shift;	      /* what is added to the kernel's numbers */
		uint32_t written;     /* how many bytes the kernel has been given */
		uint32_t kernel_next; /* the end of what the kernel has sent */
		uint32_t next;	      /* the end of what has gone out */
		uint32_t whole;	      /* the end of what has gone out with no hole */
		struct island *islands;
		uint32_t ack;
		uint16_t window;
	} ours;

	struct {
		bool started, reset;
		uint32_t first, next, ack;
		uint16_t window;
		uint32_t acked_unsent; /* the most by which an ACK has exceeded ours.whole */
		uint64_t segments, segments_awaited;
		uint32_t lose_from, lose_to; /* the kernel does not get these bytes */
		bool lost;		     /* some of them have come */
	} theirs;
};

enum oddity {
	SOUND,
	WRONG_CHECKSUM,
	OUT_OF_WINDOW
};

void flow_from_kernel(struct flow *flow, struct tcp_segment s);
/* `bytes` are those from which `s` was parsed. */
void flow_from_device(struct flow *flow, struct tcp_segment s, const uint8_t *bytes, size_t len);
/* Sends a segment of the case's own. Returns false, with errno set, if it cannot. */
bool flow_send(struct flow *flow, struct tcp_segment s, enum oddity oddity);

#endif
