/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The messages that find a UD QP, as docs/datagrams.md lays them out. All have one size, so no
 * answer is longer than what it answers. This is pure.
 */
#ifndef CM_SIDR_MESSAGE_H
#define CM_SIDR_MESSAGE_H

#include <softrnic/ud_service.h>

#define SIDR_MESSAGE_SIZE 228
/* The directories of a host share this UDP port, and the byte at that offset chooses among them. */
#define SIDR_DIRECTORY_PORT 14791
#define SIDR_TURN_OFFSET 5
#define SIDR_GID_SIZE 16

enum sidr_type {
	SIDR_REQUEST,
	SIDR_REDIRECT, /* a directory names the listener's real port */
	SIDR_NO_LISTENER,
	SIDR_PENDING, /* the listener has the request, and its program has yet to answer */
	SIDR_ACCEPT,
	SIDR_REJECT,
	SIDR_TYPES,
};

struct sidr_message {
	enum sidr_type type;
	uint8_t turn;
	uint64_t handle; /* the initiator chooses it at random, and each answer echoes it */
	uint16_t port;	 /* the listener's nominal port */
	/* This is the initiator's nominal port in a REQUEST, and the real port in a REDIRECT. */
	uint16_t other_port;
	/* Only an ACCEPT has these three. */
	uint32_t qp_num, qkey;
	uint8_t gid[SIDR_GID_SIZE];
	uint8_t private_data_length;
	uint8_t private_data[RNIC_UD_REQUEST_DATA];
};

static inline uint32_t sidr_max_private_data(enum sidr_type type)
{
	return type == SIDR_REQUEST ? RNIC_UD_REQUEST_DATA : RNIC_UD_ANSWER_DATA;
}

void sidr_encode(const struct sidr_message *message, uint8_t out[static SIDR_MESSAGE_SIZE]);
/* Returns whether the bytes are a valid message. */
bool sidr_parse(const uint8_t *in, size_t length, struct sidr_message *message);

#endif
