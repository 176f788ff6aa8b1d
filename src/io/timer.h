/* SPDX-License-Identifier: BSD-2-Clause */
/* Timers, behind one descriptor that is readable when one is due. Times are in nanoseconds. */
#ifndef IO_TIMER_H
#define IO_TIMER_H

#include <stdint.h>
#include <time.h>

#include "util/list.h"

#define IO_US UINT64_C(1000)
#define IO_MS UINT64_C(1000000)
#define IO_SECOND UINT64_C(1000000000)
#define IO_NEVER UINT64_MAX

struct io_timer {
	struct list link;
	uint64_t deadline;
	void (*expired)(struct io_timer *timer);
};

struct io_timers {
	int fd;
	struct list armed; /* soonest first */
	uint64_t alarm;	   /* when @fd fires */
};

static inline uint64_t io_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * IO_SECOND + (uint64_t)now.tv_nsec;
}

/* A negative @timeout_ms means never. */
static inline uint64_t io_deadline(int timeout_ms)
{
	return timeout_ms < 0 ? IO_NEVER : io_now() + (uint64_t)timeout_ms * IO_MS;
}

static inline struct timespec io_timespec(uint64_t time)
{
	return (struct timespec){ (time_t)(time / IO_SECOND), (long)(time % IO_SECOND) };
}

int io_timers_init(struct io_timers *timers);
void io_timers_run(struct io_timers *timers);

void io_timer_init(struct io_timer *timer, void (*expired)(struct io_timer *timer));
/* Restarts a timer that is armed. */
void io_timer_start(struct io_timers *timers, struct io_timer *timer, uint64_t delay);
void io_timer_stop(struct io_timers *timers, struct io_timer *timer);

static inline bool io_timer_armed(const struct io_timer *timer)
{
	return list_linked(&timer->link);
}

#endif
