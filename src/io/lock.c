/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/lock.h"

#include "io/timer.h"

void io_lock_init(struct io_lock *lock)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
#ifdef __GLIBC__
	/* Most holds are shorter than a sleep and a wake-up. */
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_ADAPTIVE_NP);
#endif
	pthread_mutex_init(&lock->mutex, &attr);
	pthread_mutex_init(&lock->turnstile, &attr);
	pthread_mutexattr_destroy(&attr);
	atomic_init(&lock->waiters, 0);
}

void io_lock_destroy(struct io_lock *lock)
{
	pthread_mutex_destroy(&lock->mutex);
	pthread_mutex_destroy(&lock->turnstile);
}

bool io_lock_try(struct io_lock *lock)
{
	if (io_lock_wanted(lock) || pthread_mutex_trylock(&lock->mutex))
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock->cancel_state);
	return true;
}

void io_lock_take(struct io_lock *lock)
{
	if (io_lock_try(lock))
		return;
	atomic_fetch_add(&lock->waiters, 1);
	pthread_mutex_lock(&lock->turnstile);
	pthread_mutex_lock(&lock->mutex);
	pthread_mutex_unlock(&lock->turnstile);
	atomic_fetch_sub(&lock->waiters, 1);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock->cancel_state);
}

void io_lock_release(struct io_lock *lock)
{
	int cancel_state = lock->cancel_state;

	pthread_mutex_unlock(&lock->mutex);
	pthread_setcancelstate(cancel_state, NULL);
}

void io_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t attr;

	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attr);
	pthread_condattr_destroy(&attr);
}

bool io_lock_wait(struct io_lock *lock, pthread_cond_t *cond, uint64_t deadline)
{
	struct timespec until = io_timespec(deadline);
	int cancel_state = lock->cancel_state;
	int err = deadline == IO_NEVER ? pthread_cond_wait(cond, &lock->mutex)
				       : pthread_cond_timedwait(cond, &lock->mutex, &until);

	lock->cancel_state = cancel_state;
	return !err;
}
