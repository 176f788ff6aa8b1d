/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A call of the library runs on one of the program's threads, which the program may cancel, or
 * interrupt with a signal handler. Between os_call_begin() and os_call_end() both have to wait, so
 * that neither finds a lock held or an object half made. The pairs nest.
 */
#ifndef OS_CALL_H
#define OS_CALL_H

#include <stdbool.h>

/*
 * Holds off cancellation, and the handlers that ask os_call_postpone_signal(), with no system call.
 * With @block_signals it holds off every other handler too, at the cost of two.
 */
void os_call_begin(bool block_signals);
/* Ends the innermost call. When the outermost one ends, whatever was held off takes place. */
void os_call_end(void);

/*
 * Runs @sleep as if the thread were in no call, and returns its result. The caller must hold no
 * lock. The thread can be cancelled meanwhile only if the sleep is @cancellable.
 */
int os_call_sleep(int (*sleep)(void *argument), void *argument, bool cancellable);

/*
 * A signal handler passes its three arguments. If this returns true, the handler must return at
 * once, and the signal will come again when the thread's call has ended.
 */
bool os_call_postpone_signal(int signal, void *info, void *context);

#endif
