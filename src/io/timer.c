/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/timer.h"

#include "io/internal.h"

#define LATE (20 * OS_MS)

static void set_alarm(struct io_timers *timers, uint64_t alarm)
{
	timers->alarm = alarm;
	os_timer_set(&timers->system, alarm);
}

/*
 * The process has been stopped or starved, and what a timer waits for may have come long ago, on
 * any socket. The poller reports the ready ones in turn, so these rounds reach them all.
 */
static void catch_up(struct io_loop *loop, struct io_loop *locked)
{
	size_t watches = 0;

	list_for_each(link, &loop->watches)
		watches++;
	for (size_t rounds = watches / OS_MAX_READY + 1; rounds; rounds--) {
		bool was_all = io_run_watches(loop) < OS_MAX_READY;

		io_run_work(locked);
		if (was_all)
			break;
	}
}

void io_run_timers(struct io_loop *loop)
{
	struct io_timers *timers = &loop->timers;
	struct io_heap *armed = &timers->armed;
	uint64_t now = os_now();

	io_loop_assert_locked(loop);
	if (now < timers->alarm)
		return;
	if (now - timers->alarm > LATE)
		io_for_each_loop(each, loop)
			catch_up(each, loop);
	loop->callback_depth++;
	while (armed->first && armed->first->deadline <= now) {
		struct io_timer *timer = container_of(armed->first, struct io_timer, node);

		io_heap_remove(armed, &timer->node);
		timer->expired(timer);
	}
	loop->callback_depth--;
	set_alarm(timers, armed->first ? armed->first->deadline : OS_NEVER);
}

void io_timer_init(struct io_timer *timer, void (*expired)(struct io_timer *timer))
{
	*timer = (struct io_timer){ .expired = expired };
}

void io_timer_start(struct io_loop *loop, struct io_timer *timer, uint64_t delay)
{
	struct io_timers *timers = &loop->timers;
	uint64_t deadline = os_now() + delay;

	io_loop_assert_locked(loop);
	if (io_timer_armed(timer))
		io_heap_remove(&timers->armed, &timer->node);
	io_heap_add(&timers->armed, &timer->node, deadline);
	if (deadline < timers->alarm)
		set_alarm(timers, deadline);
}

void io_timer_stop(struct io_loop *loop, struct io_timer *timer)
{
	struct io_timers *timers = &loop->timers;

	io_loop_assert_locked(loop);
	if (!io_timer_armed(timer))
		return;
	io_heap_remove(&timers->armed, &timer->node);
	/* An early alarm is harmless, but an idle device must not wake at all. */
	if (!timers->armed.first)
		set_alarm(timers, OS_NEVER);
}

void io_timer_move(struct io_loop *from, struct io_loop *to, struct io_timer *timer)
{
	uint64_t now = os_now(), deadline = timer->node.deadline;

	if (!io_timer_armed(timer))
		return;
	io_timer_stop(from, timer);
	io_timer_start(to, timer, deadline - min(deadline, now));
}
