/* SPDX-License-Identifier: BSD-2-Clause */
/* Linux's calls take a time as a struct timespec. */
#ifndef OS_LINUX_CLOCK_H
#define OS_LINUX_CLOCK_H

#include "os/clock.h"

/* Converts @time, which is in nanoseconds. */
static inline struct timespec to_timespec(uint64_t time)
{
	return (struct timespec){ (time_t)(time / OS_SECOND), (long)(time % OS_SECOND) };
}

#endif
