/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A wake-up is a flag with a descriptor, which is readable while the flag is set. The program can
 * therefore wait for it in its own event loop. The caller serialises all calls but
 * os_wakeup_wait().
 */
#ifndef OS_WAKEUP_H
#define OS_WAKEUP_H

#include <stdbool.h>
#include <stdint.h>

#include "os/platform.h"

struct os_wakeup {
	os_handle handle; /* The library sets, clears and waits through this one. */
	os_handle shown;  /* The program gets this one. It is @handle unless that is kept high. */
	bool is_set;
};

/* A wake-up with this value is closed. Setting, clearing, renewing or closing it does nothing. */
#define OS_WAKEUP_CLOSED ((struct os_wakeup){ .handle = OS_NO_HANDLE, .shown = OS_NO_HANDLE })

/* Opens a wake-up that is clear. If this fails, it is closed. */
int os_wakeup_open(struct os_wakeup *wakeup);
/* Closes the descriptor. In a forked child, that leaves the parent's flag as it is. */
void os_wakeup_close(struct os_wakeup *wakeup);

/*
 * Sets the flag. It signals even if the flag was set, so an edge-triggered waiter sees each call.
 */
void os_wakeup_set(struct os_wakeup *wakeup);
/* Clears the flag. It makes no system call if the flag is clear already. */
void os_wakeup_clear(struct os_wakeup *wakeup);

/* Returns the descriptor for the program to wait on, or OS_NO_HANDLE if the wake-up is closed. */
static inline os_handle os_wakeup_descriptor(const struct os_wakeup *wakeup)
{
	return wakeup->shown;
}

/*
 * Sleeps until the flag is set or @deadline comes, and returns 0 in both cases, so that the caller
 * looks for its event once more. Returns -EAGAIN if @deadline had passed before the call, and
 * -EINTR if a signal handler has run.
 */
int os_wakeup_wait(const struct os_wakeup *wakeup, uint64_t deadline);

/*
 * A forked child shares the flag with its parent. This gives the child a clear flag of its own,
 * whose descriptor has the same number and blocking mode. If that fails, or if the program has
 * closed that number, the wake-up is closed.
 */
int os_wakeup_renew(struct os_wakeup *wakeup);

#endif
