/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's signal handlers and cancellation wait until a call of ours has ended. */
#ifndef PRELOAD_CALL_H
#define PRELOAD_CALL_H

#include <errno.h>
#include <pthread.h>
#include <softrnic/process.h>

#include "util/macros.h"

static inline void end_call_if_begun(const int *err)
{
	if (!*err)
		rnic_end_call();
}

/*
 * Protects the rest of the function, as rnic_begin_call() does with @flags. If the handler of a
 * crash has called it from within another call, it sets errno to EDEADLK and returns @failure.
 */
#define BEGIN_CALL_WITH(flags, failure)                                             \
	const int call_error ON_RETURN(end_call_if_begun) = rnic_begin_call(flags); \
	do {                                                                        \
		if (call_error) {                                                   \
			errno = -call_error;                                        \
			return failure;                                             \
		}                                                                   \
	} while (0)

/* Every entry point that allocates, frees or takes nic_lock() begins with this. */
#define BEGIN_CALL(failure) BEGIN_CALL_WITH(RNIC_CALL_BLOCK_SIGNALS, failure)

/*
 * The program holds such a mutex from one call to another, as from ibv_start_poll() to
 * ibv_end_poll(). Its own code runs in between, so a thread may end with the mutex held.
 */
static inline void span_mutex_init(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	/* An emulator may have no robust mutexes. */
	if (pthread_mutex_init(mutex, &attr))
		pthread_mutex_init(mutex, NULL);
	pthread_mutexattr_destroy(&attr);
}

/* Returns 0, or EDEADLK if the thread holds the mutex already. */
static inline int span_mutex_lock(pthread_mutex_t *mutex)
{
	int err = pthread_mutex_lock(mutex);

	return err == EOWNERDEAD ? pthread_mutex_consistent(mutex) : err;
}

#endif
