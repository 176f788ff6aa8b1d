/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The iWARP port mapper's datagrams. No RFC defines them, so they are what Linux's iwpmd sends.
 *
 *   | version: 2 bits, type: 2 bits, IP version: 4 bits | time: 1 | dialler's real port: 2 |
 *   | listener's port: 2 | dialler's port: 2 | handle: 8 |
 *   | dialler's host: 16 | listener's host: 16 | dialler's real host: 16 |
 *
 * Only a Request says where the dialler really is. Other messages end before the last field.
 */
#ifndef PORTMAP_MESSAGE_H
#define PORTMAP_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PORTMAP_UDP_PORT 3935
#define PORTMAP_HOST_SIZE 16
#define PORTMAP_MESSAGE_SIZE 48
#define PORTMAP_REQUEST_SIZE 64
#define PORTMAP_TIME_OFFSET 1

enum portmap_type {
	PORTMAP_REQUEST,
	PORTMAP_ACCEPT,
	PORTMAP_ACK,
	PORTMAP_REJECT,
};

struct portmap_endpoint {
	uint8_t host[PORTMAP_HOST_SIZE]; /* An IPv4 address has the first 4 bytes, then zeros. */
	uint16_t port;
};

struct portmap_message {
	enum portmap_type type;
	uint8_t ip_version; /* This is 4 or 6. */
	uint8_t time;	    /* An answer echoes this. iwpmd always sends 0. */
	uint64_t handle;    /* The dialler chooses this, and every later message echoes it. */
	/* This is the nominal address in a Request or Reject, and the real one in the others. */
	struct portmap_endpoint listener;
	struct portmap_endpoint dialler;
	/* This is all zeros, except in a Request of PORTMAP_REQUEST_SIZE bytes. */
	struct portmap_endpoint real_dialler;
};

/* Writes at most PORTMAP_REQUEST_SIZE bytes, and returns their number. */
size_t portmap_encode(const struct portmap_message *message, uint8_t *out);

/*
 * Parses a whole datagram. Like iwpmd, it takes either size for any type. Returns NULL, or a
 * sentence that says what is wrong.
 */
const char *portmap_parse(const uint8_t *data, size_t length, struct portmap_message *message);

/* Returns whether @answer is an Accept or a Reject of @request, and names no other host. */
bool portmap_answers(const struct portmap_message *answer, const struct portmap_message *request);

#endif
