/* SPDX-License-Identifier: BSD-2-Clause */
/* This file holds a loop's life and its own thread. poll.c has what the program's threads do. */
#include "io/loop.h"

#include <errno.h>

#include "io/internal.h"

static void defer_expired(struct io_timer *timer)
{
	io_send_deferred_posts(container_of(timer, struct io_loop, defer_timer));
}

static void serve(void *argument)
{
	struct io_loop *loop = argument;
	uint64_t awake_until = 0;
	bool stopping = false;

	while (!stopping) {
		if (!os_poller_wait(&loop->poller, !awake_until) && os_now() < awake_until)
			continue;
		io_loop_lock(loop);
		stopping = loop->stopping;
		/* Input comes first: after a long pause, what a timer waits for may be there. */
		if (!loop->policy.busy_polling)
			io_run_watches(loop);
		io_run_work(loop);
		io_run_timers(loop);
		awake_until = io_policy_awake_until(&loop->policy, os_now());
		io_loop_unlock(loop);
	}
}

static int open_handles(struct io_loop *loop)
{
	int err = os_timer_open(&loop->timers.system);

	if (err)
		return err;
	err = os_poller_open(&loop->poller, &loop->timers.system);
	if (err) {
		os_poller_close(&loop->poller);
		os_timer_close(&loop->timers.system);
	}
	return err;
}

void io_close_handles(struct io_loop *loop)
{
	list_for_each(link, &loop->watches) {
		struct io_watch *watch = container_of(link, struct io_watch, link);

		os_socket_close(watch->socket);
		watch->socket = OS_NO_HANDLE;
	}
	os_poller_close(&loop->poller);
	os_timer_close(&loop->timers.system);
	loop->engine->close(loop->engine);
	loop->engine = &os_plain_engine;
}

int io_loop_init(struct io_loop *loop, struct os_engine *engine)
{
	int err;

	*loop = (struct io_loop){ .engine = engine, .timers.alarm = OS_NEVER };
	err = open_handles(loop);
	if (err) {
		engine->close(engine);
		return err;
	}
	io_lock_init(&loop->lock);
	os_condition_init(&loop->closing_ended);
	list_init(&loop->watches);
	list_init(&loop->readable);
	list_init(&loop->writable);
	list_init(&loop->dead);
	list_init(&loop->tasks);
	list_init(&loop->deferring);
	list_init(&loop->closing);
	list_init(&loop->link);
	io_timer_init(&loop->review_timer, io_review_busy_poll);
	io_timer_init(&loop->defer_timer, defer_expired);

	err = io_fork_register(loop);
	if (err)
		io_loop_destroy(loop);
	return err;
}

void io_loop_destroy(struct io_loop *loop)
{
	io_fork_unregister(loop);
	io_loop_lock(loop);
	while (!list_empty(&loop->closing))
		io_pipe_abort(list_first(&loop->closing, struct io_pipe, closing_link));
	ASSERT(list_empty(&loop->watches));
	loop->stopping = true;
	/* Any timer that is due wakes the thread, and this one has nothing left to do. */
	if (loop->running)
		io_timer_start(loop, &loop->defer_timer, 0);
	io_loop_unlock(loop);
	if (loop->running)
		os_thread_join(&loop->thread);

	io_close_handles(loop);
	io_pool_free(&loop->pool);
	io_lock_destroy(&loop->lock);
}

int io_loop_start(struct io_loop *loop)
{
	int err = loop->inherited ? -ENODEV : 0;

	io_loop_assert_locked(loop);
	if (err || loop->running)
		return err;
	err = os_thread_start(&loop->thread, serve, loop);
	loop->running = !err;
	if (loop->running && loop->started)
		loop->started(loop);
	return err;
}

void io_loop_when_started(struct io_loop *loop, void (*started)(struct io_loop *loop))
{
	io_loop_assert_locked(loop);
	loop->started = started;
	if (loop->running)
		started(loop);
}

void io_loop_set_trace(struct io_loop *loop, struct trace *trace,
		       void (*failed)(struct io_loop *loop, int err))
{
	loop->trace = trace;
	loop->trace_failed = failed;
}

void io_loop_set_forked(struct io_loop *loop, void (*forked)(struct io_loop *loop))
{
	loop->forked = forked;
}

const char *io_loop_engine_name(const struct io_loop *loop)
{
	return loop->engine->name;
}

void io_loop_lock(struct io_loop *loop)
{
	io_lock_take(&loop->lock);
}

bool io_loop_trylock(struct io_loop *loop)
{
	return io_lock_try(&loop->lock);
}

void io_loop_unlock(struct io_loop *loop)
{
	ASSERT(!loop->callback_depth);
	io_run_work(loop);
	io_lock_release(&loop->lock);
}

void io_loop_flush(struct io_loop *loop)
{
	io_send_deferred_posts(loop);
	io_run_work(loop);
}

void io_loop_wake(struct io_loop *loop, struct os_condition *condition)
{
	io_loop_assert_locked(loop);
	io_lock_broadcast(&loop->lock, condition);
}
