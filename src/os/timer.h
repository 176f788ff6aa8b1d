/* SPDX-License-Identifier: BSD-2-Clause */
/* A system timer ends a poller's sleep at a deadline. One is enough for all of a loop's timers. */
#ifndef OS_TIMER_H
#define OS_TIMER_H

#include <stdint.h>

#include "os/platform.h"

struct os_timer {
	os_handle handle;
};

/* Opens a timer that is not set. It may be closed even if this fails. */
int os_timer_open(struct os_timer *timer);
/* Closes the timer. Setting or closing it again then does nothing. */
void os_timer_close(struct os_timer *timer);
/* Makes the timer quiet until @deadline, which may be OS_NEVER, and due from then on. */
void os_timer_set(struct os_timer *timer, uint64_t deadline);

#endif
