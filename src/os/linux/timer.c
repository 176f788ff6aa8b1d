/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/timer.h"

#include <sys/timerfd.h>

#include "os/linux/clock.h"
#include "os/linux/descriptor.h"

int os_timer_open(struct os_timer *timer)
{
	timer->handle =
		DESCRIPTOR_OPEN(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	return timer->handle < 0 ? timer->handle : 0;
}

void os_timer_close(struct os_timer *timer)
{
	descriptor_close(&timer->handle);
}

void os_timer_set(struct os_timer *timer, uint64_t deadline)
{
	struct itimerspec setting = { .it_value =
					      to_timespec(deadline == OS_NEVER ? 0 : deadline) };

	timerfd_settime(timer->handle, TFD_TIMER_ABSTIME, &setting, NULL);
}
