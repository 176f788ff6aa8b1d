/* SPDX-License-Identifier: BSD-2-Clause */
/* One connection to the device, as the tester sees it on the wire and through the agent. */
#ifndef CONFORM_CONN_H
#define CONFORM_CONN_H

#include "agent.h"

/* RFC 5044 7.1.1 and RFC 6581 6. */
enum {
	FLAG_M = 0x80,
	FLAG_C = 0x40,
	FLAG_R = 0x20,
	FLAG_S = 0x10,
	FLAGS_RESERVED = 0x0f
};
/* RFC 6581 9: the flags B, C and D. */
enum {
	RTR_SEND = 1,
	RTR_WRITE = 2,
	RTR_READ = 4,
	RTR_ANY = 7
};
enum {
	DEPTH_UNMANAGED = 0x3fff
};

/* An MPA Request or Reply. */
struct frame {
	const char *key;
	uint8_t flags, revision;
	/* These count only if FLAG_S is set. */
	bool peer_to_peer;
	unsigned int rtr, ird, ord;
	/* This is the application's private data, which follows the four bytes that FLAG_S adds. */
	const uint8_t *data;
	size_t len;
	/*
	 * When the tester sends the frame, it leaves `withhold` bytes off the end, and sends
	 * `piece` bytes at a time.
	 */
	size_t withhold, piece;
	uint16_t length_error; /* added to PD_Length */
};

/*
 * What the device's application asks for. All zero gives the first PD, and depths of 4 or as many
 * as the device has.
 */
struct application {
	unsigned int ird, ord, pd, receive_cq_size;
	const uint8_t *data;
	size_t len;
	bool rejects;
	struct link_options tcp; /* for the tester's socket, when it connects */
};

/* What the connection manager has told the device's application. */
enum cm_news {
	CM_ROUTED,
	CM_REQUESTED,
	CM_ESTABLISHED,
	CM_ENDED,
	CM_NEWS
};

enum {
	DEFAULT_DEPTH = 4,
	QUEUES = 4
};

struct conn {
	struct conn *next;
	struct link *link, *listener;
	struct frame ours, theirs;

	unsigned int q; /* the agent's number for it */
	struct application app;
	struct answer news[CM_NEWS];
	uint64_t requests_posted;
	unsigned int unreaped[2]; /* on the send queue and on the receive queue */
	bool terminated;	  /* the device has sent a Terminate */

	bool crc, markers_out, markers_in;
	uint64_t position_out, position_in;	  /* bytes since the first of Full Operation */
	uint32_t msn_out[QUEUES], msn_in[QUEUES]; /* the MSNs of the last whole messages */
	uint8_t *out;				  /* the bytes that are framed and not yet sent */
	size_t out_len;
};

#endif
