/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A thread can wait for a wake-up's descriptor in the way that read(2) waits. poll(2) will not do
 * for that, since it fails after every signal handler, even one that asks for SA_RESTART.
 */
#ifndef OS_READERS_H
#define OS_READERS_H

#include "os/platform.h"

/*
 * Sleeps until @handle may be readable, and returns 0. Returns -EAGAIN if it is non-blocking,
 * -EBADF if it is not open, and -EINTR after a handler that does not ask for a restart. On
 * OS_NO_HANDLE only a signal or cancellation ends the sleep. The caller must hold no lock.
 */
int os_readers_wait(os_handle handle);
/* Wakes those that wait for @handle, which has become readable. With none, it costs no call. */
void os_readers_wake(os_handle handle);

#endif
