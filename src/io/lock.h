/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * This is a mutex that a busy thread cannot keep from others. With a plain one, a thread that spins
 * on a completion queue would take it again before a sleeping waiter had woken. A thread that
 * takes or holds it is within a call (os/call.h), so cancellation and signal handlers wait.
 */
#ifndef IO_LOCK_H
#define IO_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "os/thread.h"

struct io_lock {
	struct os_mutex mutex;
	struct os_mutex next_in_line; /* The waiter whose turn is next holds this. */
	atomic_uint waiters;
	struct os_condition *to_wake; /* Its sleepers are woken as the lock is released. */
	_Atomic(const void *) holder; /* Only a build with assertions records the holder. */
};

/* Prepares a lock that is free. */
void io_lock_init(struct io_lock *lock);
/* Frees a lock that no thread holds or waits for. */
void io_lock_destroy(struct io_lock *lock);

/* Returns whether another thread waits for the lock, so that a holder that spins can give way. */
static inline bool io_lock_wanted(struct io_lock *lock)
{
	return atomic_load_explicit(&lock->waiters, memory_order_relaxed);
}

/* Takes the lock and returns true, unless a thread holds it or waits for it. */
bool io_lock_try(struct io_lock *lock);
/* Waits for the lock, which the caller must not hold already. */
void io_lock_take(struct io_lock *lock);
/* Releases a lock that the caller holds. */
void io_lock_release(struct io_lock *lock);

/*
 * Sleeps on @condition with the lock released, and lets signal handlers run. @ticket is from
 * os_condition_prepare(). Returns false once @deadline has come.
 */
bool io_lock_wait(struct io_lock *lock, struct os_condition *condition, uint32_t ticket,
		  uint64_t deadline);
/* Ends the waits on @condition, by the time that the caller releases the lock. */
void io_lock_broadcast(struct io_lock *lock, struct os_condition *condition);

/* Returns whether the calling thread is taking, holding or releasing any lock of this kind. */
bool io_lock_entered(void);
/* Returns whether the calling thread holds @lock. Only ASSERT() may ask. */
bool io_lock_held(const struct io_lock *lock);

#endif
