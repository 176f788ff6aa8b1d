/* SPDX-License-Identifier: BSD-2-Clause */
/* The library takes its threads, mutexes and condition variables from here. */
#ifndef OS_THREAD_H
#define OS_THREAD_H

#include <stdbool.h>
#include <stdint.h>

#include "os/platform.h"

/* Prepares a mutex that is held only briefly. A static one can use OS_MUTEX_INITIALIZER instead. */
void os_mutex_init(struct os_mutex *mutex);
/* Frees what an unlocked mutex holds. */
void os_mutex_destroy(struct os_mutex *mutex);
/* Waits for the mutex, which the caller must not hold already. */
void os_mutex_lock(struct os_mutex *mutex);
/* Takes the mutex if it is free, and returns whether it was. */
bool os_mutex_try(struct os_mutex *mutex);
/* Releases a mutex that the caller holds. */
void os_mutex_unlock(struct os_mutex *mutex);

/*
 * Prepares a condition variable whose deadlines are readings of os_now(). One lock of the caller's
 * guards it. A sleeper holds nothing of it, so a signal handler may use it or leave the sleep.
 */
void os_condition_init(struct os_condition *condition);
/* Ends the waits for which there are tickets, and returns whether a thread needs waking. */
bool os_condition_broadcast(struct os_condition *condition);
/* Wakes those threads. It needs no lock, and the condition may have been freed meanwhile. */
void os_condition_wake(struct os_condition *condition);
/* Returns a ticket for os_condition_wait(). The caller holds the lock. */
uint32_t os_condition_prepare(struct os_condition *condition);
/*
 * Sleeps, without the lock, unless there has been a broadcast since @ticket was given. Returns
 * false if @deadline, which may be OS_NEVER, has come. A thread may also wake for no reason.
 */
bool os_condition_wait(struct os_condition *condition, uint32_t ticket, uint64_t deadline);

/*
 * Runs @run on a new thread, which receives none of the program's signals, and does not keep
 * the process alive. @thread must stay in place until it has been joined.
 */
int os_thread_start(struct os_thread *thread, void (*run)(void *argument), void *argument);
/* Waits until the thread has ended. */
void os_thread_join(struct os_thread *thread);
/* Returns whether the caller is @thread. One that is all zeros is no thread. */
bool os_thread_is_current(const struct os_thread *thread);
/* Lets another thread have this core. */
void os_thread_yield(void);

#endif
