/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/clock.h"

uint64_t os_wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * OS_SECOND + (uint64_t)now.tv_nsec;
}
