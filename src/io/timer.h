/* SPDX-License-Identifier: BSD-2-Clause */
/* A timer calls back once after a delay, on the loop's thread and with the loop's lock held. */
#ifndef IO_TIMER_H
#define IO_TIMER_H

#include "io/heap.h"
#include "os/clock.h"
#include "os/timer.h"

struct io_loop;

struct io_timer {
	struct io_heap_node node;
	/* The owner may change this at any time. The callback may restart or free the timer. */
	void (*expired)(struct io_timer *timer);
};

/* All the timers of a loop share one timer of the system's. */
struct io_timers {
	struct io_heap armed;
	struct os_timer system;
	uint64_t alarm; /* The system's timer is set for this time. No deadline is earlier. */
};

/* Prepares a timer that is not armed. */
void io_timer_init(struct io_timer *timer, void (*expired)(struct io_timer *timer));
/*
 * Arms the timer to expire @delay nanoseconds from now, even if it was armed already. Timers with
 * one deadline expire in the order in which they were started. None expires until the loop's thread
 * has started, nor ever in an inherited loop.
 */
void io_timer_start(struct io_loop *loop, struct io_timer *timer, uint64_t delay);
/* Disarms the timer, if it is armed. */
void io_timer_stop(struct io_loop *loop, struct io_timer *timer);
/* Has a timer that is armed expire on another loop. */
void io_timer_move(struct io_loop *from, struct io_loop *to, struct io_timer *timer);

/* Returns whether the timer has been started, and has neither expired nor been stopped since. */
static inline bool io_timer_armed(const struct io_timer *timer)
{
	return io_heap_holds(&timer->node);
}

#endif
