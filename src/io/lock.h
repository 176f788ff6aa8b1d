/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mutex that a busy thread cannot keep from others. With a plain one, a thread that spins on a
 * completion queue takes it again before a sleeping waiter has woken.
 */
#ifndef IO_LOCK_H
#define IO_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct io_lock {
	pthread_mutex_t mutex;
	pthread_mutex_t turnstile; /* held by the waiter whose turn is next */
	atomic_uint waiters;
	int cancel_state; /* the holder's own, since it must not be cancelled in a system call */
};

void io_lock_init(struct io_lock *lock);
void io_lock_destroy(struct io_lock *lock);

static inline bool io_lock_wanted(struct io_lock *lock)
{
	return atomic_load_explicit(&lock->waiters, memory_order_relaxed);
}

/* Fails if the lock is held or wanted. */
bool io_lock_try(struct io_lock *lock);
void io_lock_take(struct io_lock *lock);
void io_lock_release(struct io_lock *lock);

void io_cond_init(pthread_cond_t *cond);

/* Returns false once io_now() has reached @deadline. */
bool io_lock_wait(struct io_lock *lock, pthread_cond_t *cond, uint64_t deadline);

#endif
