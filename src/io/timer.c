/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/timer.h"

#include <errno.h>
#include <sys/timerfd.h>

static uint64_t deadline_of(struct list *link)
{
	return container_of(link, struct io_timer, link)->deadline;
}

/* This also makes the descriptor unreadable until then. */
static void set_alarm(struct io_timers *timers, uint64_t alarm)
{
	struct itimerspec setting = { .it_value = io_timespec(alarm == IO_NEVER ? 0 : alarm) };

	timers->alarm = alarm;
	timerfd_settime(timers->fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

int io_timers_init(struct io_timers *timers)
{
	list_init(&timers->armed);
	timers->alarm = IO_NEVER;
	timers->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return timers->fd < 0 ? -errno : 0;
}

void io_timers_run(struct io_timers *timers)
{
	uint64_t now = io_now();

	if (now < timers->alarm)
		return;
	while (!list_empty(&timers->armed) && deadline_of(timers->armed.next) <= now) {
		struct io_timer *timer =
			container_of(list_pop(&timers->armed), struct io_timer, link);

		timer->expired(timer);
	}
	set_alarm(timers, list_empty(&timers->armed) ? IO_NEVER : deadline_of(timers->armed.next));
}

void io_timer_init(struct io_timer *timer, void (*expired)(struct io_timer *timer))
{
	list_init(&timer->link);
	timer->expired = expired;
}

/* A new timer is nearly always among the soonest or the latest, so search from both ends. */
static struct list *first_later(struct list *armed, uint64_t deadline)
{
	struct list *early = armed->next, *late = armed->prev;

	for (; early != armed && deadline_of(early) <= deadline; early = early->next) {
		if (deadline_of(late) <= deadline)
			return late->next;
		late = late->prev;
	}
	return early;
}

void io_timer_start(struct io_timers *timers, struct io_timer *timer, uint64_t delay)
{
	list_remove(&timer->link);
	timer->deadline = io_now() + delay;
	list_append(first_later(&timers->armed, timer->deadline), &timer->link);
	if (timer->deadline < timers->alarm)
		set_alarm(timers, timer->deadline);
}

void io_timer_stop(struct io_timers *timers, struct io_timer *timer)
{
	if (!io_timer_armed(timer))
		return;
	list_remove(&timer->link);
	/* An early alarm is harmless, but an idle device must not wake at all. */
	if (list_empty(&timers->armed))
		set_alarm(timers, IO_NEVER);
}
