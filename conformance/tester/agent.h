/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The control connection to softrnic-agent. Each trial has a session, and so a process, of its own.
 */
#ifndef CONFORM_AGENT_H
#define CONFORM_AGENT_H

#include "link.h"

enum {
	AGENT_OBJECTS = 64 /* the numbers that the protocol has for each kind of object */
};

struct agent {
	struct link *link;
	const char *device, *greeting;
	unsigned int port; /* the port of the RNIC's listener */
	uint64_t base;	   /* the address of the agent's memory */
	unsigned int max_ird, max_ord;
	unsigned int depth; /* the requests that each work queue holds */
	bool atomics;
	size_t memory_used;
	unsigned int objects_used;
	struct conn *conns;
};

struct answer {
	bool ok, none; /* if neither is set, the call failed, and "text" says why */
	const char *line;
};

/* Returns the session, which starts on first use. Without an agent, this skips the case. */
struct agent *agent(void);
/*
 * Does the same, but returns NULL if the listener closes the connection, as an MPA responder would.
 */
struct agent *agent_if_any(void);
void agent_leave(void);

/* Sends one command to the agent, and returns its answer. */
FORMATS(1) struct answer agent_try(const char *format, ...);
/* Does the same, but ends the case if the command fails. */
FORMATS(1) struct answer agent_do(const char *format, ...);
/* Does the same for a command that waits. It adds `wait=`, and answers `none` after `ms`. */
FORMATS(2) struct answer agent_wait(unsigned int ms, const char *format, ...);

/* These read the key=value pairs of an answer. */
bool answer_has(struct answer answer, const char *key);
uint64_t answer_number(struct answer answer, const char *key);
const char *answer_word(struct answer answer, const char *key);
const char *answer_text(struct answer answer);
size_t answer_bytes(struct answer answer, uint8_t *bytes, size_t room);
/* Reads the device's memory. It ends the case unless every byte comes. */
void agent_peek(size_t offset, uint8_t *bytes, size_t len);
const char *as_hex(const uint8_t *bytes, size_t len);

#endif
