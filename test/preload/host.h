/* SPDX-License-Identifier: BSD-2-Clause */
/* The tests of threads, signals and memory share these. */
#ifndef TEST_PRELOAD_HOST_H
#define TEST_PRELOAD_HOST_H

#include "fixture.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Connects a and b, and sends one message. */
void start_traffic(void);

/* Runs @body in a child that leaves no core, and returns its wait status. */
int status_of(void (*body)(int row), int row);
/* Returns once the thread @tid sleeps. */
void await_sleep(pid_t tid);

/* Has a post a Write, and runs @action as the handler of a fault while the device is locked. */
void interrupt_a_post(void (*action)(void));
/* Creates and destroys one object of each kind. */
void churn_objects(void);

enum blocking_call {
	CQ_EVENT,
	ASYNC_EVENT,
	CM_EVENT,
	CM_REQUEST,
	BLOCKING_CALLS
};
/* Prepares a, and a listener for the calls of rdma_cm. */
void prepare_to_block(enum blocking_call call);
/* Makes the call, for which no event waits, and returns 0 or its errno. */
int block_in(enum blocking_call call);
/* Brings about the event that the call waits for. */
void unblock(enum blocking_call call);

#endif
