/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/lock.h"

#include "os/call.h"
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
	lock->to_wake = NULL;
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

static void enter(void)
{
	os_call_begin(false);
	count_entered(1);
}

static void leave(void)
{
	count_entered(-1);
	os_call_end();
}

bool io_lock_try(struct io_lock *lock)
{
	enter();
	if (!take_if_unwanted(lock)) {
		leave();
		return false;
	}
	record_holder(lock, &entered);
	return true;
}

void io_lock_take(struct io_lock *lock)
{
	ASSERT(!io_lock_held(lock));
	enter();
	if (!take_if_unwanted(lock)) {
		atomic_fetch_add(&lock->waiters, 1);
		os_mutex_lock(&lock->next_in_line);
		os_mutex_lock(&lock->mutex);
		os_mutex_unlock(&lock->next_in_line);
		atomic_fetch_sub(&lock->waiters, 1);
	}
	record_holder(lock, &entered);
}

void io_lock_release(struct io_lock *lock)
{
	struct os_condition *to_wake = lock->to_wake;

	ASSERT(io_lock_held(lock));
	record_holder(lock, NULL);
	lock->to_wake = NULL;
	os_mutex_unlock(&lock->mutex);
	if (to_wake)
		os_condition_wake(to_wake);
	leave();
}

/* A thread that was woken at once would only go back to sleep on the lock. */
void io_lock_broadcast(struct io_lock *lock, struct os_condition *condition)
{
	if (!os_condition_broadcast(condition))
		return;
	if (lock->to_wake)
		os_condition_wake(lock->to_wake);
	lock->to_wake = condition;
}

struct wait {
	struct os_condition *condition;
	uint32_t ticket;
	uint64_t deadline;
};

static int sleep_on_condition(void *argument)
{
	const struct wait *wait = argument;

	return os_condition_wait(wait->condition, wait->ticket, wait->deadline);
}

bool io_lock_wait(struct io_lock *lock, struct os_condition *condition, uint32_t ticket,
		  uint64_t deadline)
{
	struct wait wait = { condition, ticket, deadline };
	bool in_time;

	/* The caller has work to finish, so the thread cannot be cancelled while it is unlocked. */
	os_call_begin(false);
	io_lock_release(lock);
	in_time = os_call_sleep(sleep_on_condition, &wait, false);
	io_lock_take(lock);
	os_call_end();
	return in_time;
}
