/* SPDX-License-Identifier: BSD-2-Clause */
/* This file holds a loop's life and its own thread. poll.c has what the program's threads do. */
#include "io/loop.h"

#include <errno.h>

#include "io/internal.h"

static void defer_expired(struct io_timer *timer)
{
	io_send_deferred_posts(container_of(timer, struct io_loop, defer_timer));
}

/* Returns whether the thread must come again at once, since polled pipes would not wake it. */
static bool serve_once(struct io_loop *loop, uint64_t *awake_until)
{
	/* Input comes first: after a long pause, what a timer waits for may be there. */
	if (!loop->policy.busy_polling)
		io_run_watches(loop);
	io_run_work(loop);
	io_run_timers(loop);
	io_run_work(loop);
	*awake_until = io_policy_awake_until(&loop->policy, os_now());
	if (loop->policy.busy_polling)
		return false;
	if (!*awake_until)
		io_rest_polled(loop, false);
	return !list_empty(&loop->polled);
}

static void serve(void *argument)
{
	struct io_loop *loop = argument;
	uint64_t awake_until = 0;
	bool stopping = false, comes_again = false;

	while (!stopping) {
		if (!comes_again && !os_poller_wait(&loop->poller, !awake_until) &&
		    os_now() < awake_until)
			continue;
		io_loop_lock(loop);
		stopping = loop->stopping;
		comes_again = serve_once(loop, &awake_until);
		loop->is_awake = comes_again;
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
		struct io_pipe *pipe = io_pipe_of(watch);

		if (pipe)
			io_pipe_leave_parent(pipe);
		os_socket_close(watch->socket);
		watch->socket = OS_NO_HANDLE;
	}
	os_poller_close(&loop->poller);
	os_timer_close(&loop->timers.system);
	loop->engine->close(loop->engine);
	loop->engine = &os_plain_engine;
}

int io_loop_prepare(struct io_loop *loop, struct os_engine *engine)
{
	int err;

	*loop = (struct io_loop){ .engine = engine, .timers.alarm = OS_NEVER };
	err = open_handles(loop);
	if (err) {
		engine->close(engine);
		return err;
	}
	io_lock_init(&loop->lock);
	io_lock_init(&loop->shared);
	io_lock_init(&loop->gate);
	os_condition_init(&loop->closing_ended);
	list_init(&loop->watches);
	list_init(&loop->readable);
	list_init(&loop->writable);
	list_init(&loop->dead);
	list_init(&loop->tasks);
	list_init(&loop->deferring);
	list_init(&loop->closing);
	list_init(&loop->polled);
	list_init(&loop->link);
	io_timer_init(&loop->review_timer, io_review_busy_poll);
	io_timer_init(&loop->defer_timer, defer_expired);
	return 0;
}

void io_loop_free(struct io_loop *loop)
{
	io_close_handles(loop);
	io_pool_free(&loop->pool);
	io_lock_destroy(&loop->lock);
	io_lock_destroy(&loop->shared);
	io_lock_destroy(&loop->gate);
}

int io_loop_init(struct io_loop *loop, struct os_engine *engine)
{
	int err = io_loop_prepare(loop, engine);

	if (err)
		return err;
	err = io_fork_register(loop);
	if (err)
		io_loop_free(loop);
	return err;
}

/* Any timer that is due wakes the thread, and this one does no harm when it is early. */
static void wake_thread(struct io_loop *loop)
{
	if (loop->running)
		io_timer_start(loop, &loop->defer_timer, 0);
}

void io_loop_destroy(struct io_loop *loop)
{
	io_fork_unregister(loop);
	io_loop_lock(loop);
	io_for_each_loop(each, loop) {
		while (!list_empty(&each->closing))
			io_pipe_abort(list_first(&each->closing, struct io_pipe, closing_link));
		ASSERT(list_empty(&each->watches));
		each->stopping = true;
		wake_thread(each);
	}
	io_loop_unlock(loop);
	/* Each thread may take the locks of the others until it has ended. */
	io_for_each_loop(each, loop)
		if (each->running)
			os_thread_join(&each->thread);
	io_for_each_loop(each, loop)
		io_loop_free(each);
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

static void after_locking(struct io_loop *loop)
{
	if (loop->main) {
		io_enter_worker(loop);
	} else if (loop->next) {
		io_lock_workers(loop);
		/* A worker may have left tasks, which no later call is to overtake. */
		io_run_work(loop);
	}
}

static void before_unlocking(struct io_loop *loop)
{
	io_for_each_loop(each, loop) {
		if (list_empty(&each->deferring))
			io_set_owing(each, false);
		/* Polled pipes wake no one, so they may stay so only if a thread will ask them. */
		if (list_empty(&each->polled) || each->policy.busy_polling || each->is_awake)
			continue;
		io_rest_polled(each, false);
		each->is_awake = !list_empty(&each->polled);
		if (each->is_awake)
			wake_thread(each);
	}
	if (loop->main)
		io_leave_worker(loop);
	else if (loop->next)
		io_unlock_workers(loop);
}

void io_loop_lock(struct io_loop *loop)
{
	io_lock_take(&loop->lock);
	after_locking(loop);
}

bool io_loop_trylock(struct io_loop *loop)
{
	if (!io_lock_try(&loop->lock))
		return false;
	after_locking(loop);
	return true;
}

/* Returns whether the loop is a worker that has left work for its main loop. */
static bool release(struct io_loop *loop)
{
	bool left_main_work;

	ASSERT(!loop->callback_depth);
	io_run_work(loop);
	left_main_work = loop->left_main_work;
	loop->left_main_work = false;
	before_unlocking(loop);
	io_lock_release(&loop->lock);
	return left_main_work;
}

void io_loop_unlock(struct io_loop *loop)
{
	if (!release(loop))
		return;
	io_loop_lock(loop->main);
	release(loop->main);
}

bool io_loop_sleep(struct io_loop *loop, struct os_condition *condition, uint64_t deadline)
{
	bool in_time = true;

	if (loop->left_main_work) {
		io_loop_unlock(loop);
		io_loop_lock(loop);
	} else {
		/* A worker can broadcast from a shared section as soon as its own lock is free. */
		uint32_t ticket = os_condition_prepare(condition);

		before_unlocking(loop);
		in_time = io_lock_wait(&loop->lock, condition, ticket, deadline);
		after_locking(loop);
	}
	return in_time;
}

static bool defers_output(struct io_loop *loop)
{
	io_for_each_loop(each, loop)
		if (!list_empty(&each->deferring))
			return true;
	return false;
}

/* The work may read a message, and defer its acknowledgement in turn. */
void io_loop_flush(struct io_loop *loop)
{
	ASSERT(io_lock_held(&loop->lock));
	do {
		io_for_each_loop(each, loop)
			io_send_deferred_posts(each);
		io_run_work(loop);
	} while (defers_output(loop));
}

void io_loop_wake(struct io_loop *loop, struct os_condition *condition)
{
	io_loop_assert_locked(loop);
	io_lock_broadcast(io_guarding_lock(loop), condition);
}
