/* SPDX-License-Identifier: BSD-2-Clause */
/* The library measures every time and every duration in nanoseconds. */
#ifndef OS_CLOCK_H
#define OS_CLOCK_H

#include <stdint.h>

#include "os/platform.h"

#define OS_US UINT64_C(1000)
#define OS_MS UINT64_C(1000000)
#define OS_SECOND UINT64_C(1000000000)
#define OS_NEVER UINT64_MAX

/* Reads a clock that never goes back. Every deadline is a reading of this clock. */
static inline uint64_t os_now(void)
{
	return os_platform_now();
}

/* Returns the deadline that is @timeout_ms from now, or OS_NEVER if @timeout_ms is negative. */
static inline uint64_t os_deadline(int timeout_ms)
{
	return timeout_ms < 0 ? OS_NEVER : os_now() + (uint64_t)timeout_ms * OS_MS;
}

/* Returns the time since 1970. It can jump, so it serves only for timestamps. */
uint64_t os_wall_time(void);

#endif
