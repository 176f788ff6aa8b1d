/* SPDX-License-Identifier: BSD-2-Clause */
/* A program's whole life, from opening two devices to closing them, with a failure on the way. */
#ifndef FAILURE_STORY_H
#define FAILURE_STORY_H

#include <stdbool.h>

struct story {
	bool adopt;	   /* the connection starts on sockets that the program made */
	const char *trace; /* a path */
	int error;	   /* what a call of the library gives if it fails */
	/*
	 * After a lasting failure the program gives up. After any other, it tries the same again,
	 * and must get to the end.
	 */
	bool lasting;
};

void live(const struct story *given);

#endif
