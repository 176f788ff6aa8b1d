/* SPDX-License-Identifier: BSD-2-Clause */
/* A background thread that stays out of the program's way. */
#ifndef IO_THREAD_H
#define IO_THREAD_H

#include <pthread.h>

/* Starts it with every signal blocked. Returns 0 or a negative errno. */
int io_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Runs @run on such a thread, and returns its result: 0 or a negative errno, as a pointer. */
int io_thread_call(void *(*run)(void *), void *argument);

/* The new thread calls this first. */
void io_thread_prepare(void);

#endif
