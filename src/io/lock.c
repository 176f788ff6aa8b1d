/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/lock.h"

#include "util/assert.h"

/* This counts the locks that the thread has entered. Its address also identifies the thread. */
static OS_THREAD_LOCAL atomic_int entered;

/* Only a signal handler on this very thread looks, so the compiler's order is all that matters. */
static void count_entered(int change)
{
	int count = atomic_load_explicit(&entered, memory_order_relaxed);

	atomic_signal_fence(memory_order_seq_cst);
	atomic_store_explicit(&entered, count + change, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
}

static void record_holder(struct io_lock *lock, const void *holder)
{
#ifdef SOFTRNIC_ASSERTIONS
	atomic_store_explicit(&lock->holder, holder, memory_order_relaxed);
#endif
}

bool io_lock_entered(void)
{
	return atomic_load_explicit(&entered, memory_order_relaxed);
}

bool io_lock_held(const struct io_lock *lock)
{
	return lock->holder == &entered;
}

void io_lock_init(struct io_lock *lock)
{
	os_mutex_init(&lock->mutex);
	os_mutex_init(&lock->next_in_line);
	atomic_init(&lock->waiters, 0);
	atomic_init(&lock->holder, NULL);
}

void io_lock_destroy(struct io_lock *lock)
{
	ASSERT(!lock->holder);
	os_mutex_destroy(&lock->mutex);
	os_mutex_destroy(&lock->next_in_line);
}

static bool take_if_unwanted(struct io_lock *lock)
{
	return !io_lock_wanted(lock) && os_mutex_try(&lock->mutex);
}

static void become_holder(struct io_lock *lock)
{
	os_thread_forbid_cancel(&lock->cancel_state);
	record_holder(lock, &entered);
}

bool io_lock_try(struct io_lock *lock)
{
	count_entered(1);
	if (!take_if_unwanted(lock)) {
		count_entered(-1);
		return false;
	}
	become_holder(lock);
	return true;
}

void io_lock_take(struct io_lock *lock)
{
	ASSERT(!io_lock_held(lock));
	count_entered(1);
	if (!take_if_unwanted(lock)) {
		atomic_fetch_add(&lock->waiters, 1);
		os_mutex_lock(&lock->next_in_line);
		os_mutex_lock(&lock->mutex);
		os_mutex_unlock(&lock->next_in_line);
		atomic_fetch_sub(&lock->waiters, 1);
	}
	become_holder(lock);
}

void io_lock_release(struct io_lock *lock)
{
	int cancel_state = lock->cancel_state;

	ASSERT(io_lock_held(lock));
	record_holder(lock, NULL);
	os_mutex_unlock(&lock->mutex);
	count_entered(-1);
	os_thread_restore_cancel(cancel_state);
}

bool io_lock_wait(struct io_lock *lock, struct os_condition *condition, uint64_t deadline)
{
	/* Other holders overwrite the state while this thread sleeps. */
	int cancel_state = lock->cancel_state;
	bool in_time;

	ASSERT(io_lock_held(lock));
	record_holder(lock, NULL);
	in_time = os_condition_wait(condition, &lock->mutex, deadline);
	record_holder(lock, &entered);
	lock->cancel_state = cancel_state;
	return in_time;
}
