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

/* Prepares a condition variable whose deadlines are readings of os_now(). */
void os_condition_init(struct os_condition *condition);
/* Frees a condition variable on which no thread waits. */
void os_condition_destroy(struct os_condition *condition);
/* Wakes every thread that waits on @condition. */
void os_condition_broadcast(struct os_condition *condition);
/*
 * Releases @mutex, sleeps, and takes it again. Returns false if @deadline, which may be OS_NEVER,
 * has come. A thread may also wake for no reason.
 */
bool os_condition_wait(struct os_condition *condition, struct os_mutex *mutex, uint64_t deadline);

/*
 * Runs @run on a new thread, which receives none of the program's signals. @thread must stay in
 * place until it has been joined.
 */
int os_thread_start(struct os_thread *thread, void (*run)(void *argument), void *argument);
/* Waits until the thread has ended. */
void os_thread_join(struct os_thread *thread);
/* Returns whether the caller is @thread. One that is all zeros is no thread. */
bool os_thread_is_current(const struct os_thread *thread);
/* Lets another thread have this core. */
void os_thread_yield(void);

/* Keeps the program from cancelling the calling thread, and stores its former state in *@saved. */
void os_thread_forbid_cancel(int *saved);
/* Puts back a state that os_thread_forbid_cancel() has stored. */
void os_thread_restore_cancel(int saved);

#endif
