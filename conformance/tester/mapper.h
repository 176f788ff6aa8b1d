/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The protocol of Linux's port mapper, iwpmd. An RNIC's listener may be at another TCP port than
 * the nominal one that its program chose, so a dialler first asks the listener's host, over UDP.
 */
#ifndef CONFORM_MAPPER_H
#define CONFORM_MAPPER_H

#include "endpoint.h"

enum {
	MAPPER_PORT = 3935
};

/*
 * Returns the TCP port at which `dialler` is to reach `listener`, which is the nominal one unless
 * a mapper names another. Returns 0 if neither an answer nor an ICMP error comes within `ms`.
 */
unsigned int mapper_ask(const union endpoint *dialler, const union endpoint *listener,
			unsigned int ms);

/* Between these two calls the tester answers the Requests for `listener`. */
void mapper_start(const union endpoint *listener);
void mapper_stop(void);
/*
 * Answers what has come, and returns the socket on which more may come, or -1. Every wait calls
 * this, at least once in MAPPER_RETRY_MS for as long as mapper_started() holds.
 */
int mapper_answer(void);
bool mapper_started(void);

enum {
	MAPPER_RETRY_MS = 50
};

#endif
