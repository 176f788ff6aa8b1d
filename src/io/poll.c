/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's threads do the loop's I/O here, while they poll or wait. policy.c says when. */
#include "io/internal.h"

static void set_busy_polling(struct io_loop *loop, bool busy_polling)
{
	if (loop->policy.busy_polling != busy_polling)
		os_poller_mute_sockets(&loop->poller, busy_polling);
	io_policy_set_busy_polling(&loop->policy, busy_polling);
	if (!busy_polling)
		io_set_reading_directly(loop, false);
	else if (!io_timer_armed(&loop->review_timer))
		io_timer_start(loop, &loop->review_timer, io_policy_review_interval());
}

/* Only the loop's thread can end a busy poll that the program abandons, so it must be running. */
static void begin_busy_poll(struct io_loop *loop)
{
	if (loop->running)
		set_busy_polling(loop, true);
}

void io_review_busy_poll(struct io_timer *timer)
{
	struct io_loop *loop = container_of(timer, struct io_loop, review_timer);
	struct io_review review = io_policy_review(&loop->policy);

	/* Acknowledgements and streams of posts are deferred with no timer of their own. */
	io_send_deferred_posts(loop);
	io_rest_polled(loop, true);
	set_busy_polling(loop, review.busy_polling);
	io_set_reading_directly(loop, review.read_directly);
	if (review.read_now)
		io_run_watches(loop);
}

static void count_spin(struct io_loop *loop)
{
	if (io_policy_count_spin(&loop->policy))
		begin_busy_poll(loop);
}

static void look_for_input(struct io_loop *loop)
{
	bool ask = io_policy_asks_poller(&loop->policy, loop->waiting_writers);

	if (!ask || loop->reading_directly)
		io_mark_readable(loop->policy.last_pipe);
	if (ask)
		io_run_watches(loop);
	else
		io_check_polled(loop);
}

/* A call that waits with every lock held keeps the workers' threads from their input. */
static void look_for_workers_input(struct io_loop *main)
{
	for (struct io_loop *worker = main->next; worker; worker = worker->next) {
		if (worker->reading_directly)
			io_mark_readable(worker->policy.last_pipe);
		if (!list_empty(&worker->watches))
			io_run_watches(worker);
	}
}

void io_loop_poll(struct io_loop *loop, bool spinning)
{
	io_loop_assert_locked(loop);
	ASSERT(!loop->callback_depth);
	/* A loop with no thread has no sockets either, but it may have tasks. */
	if (loop->running) {
		if (spinning)
			count_spin(loop);
		io_policy_count_poll(&loop->policy);
		/* A poll reads as well as sends, or a burst before each poll would starve input. */
		io_send_deferred_posts(loop);
		look_for_input(loop);
		if (!loop->main)
			look_for_workers_input(loop);
	}
	io_run_work(loop);
}

void io_loop_stop_polling(struct io_loop *loop)
{
	io_loop_flush(loop);
	io_for_each_loop(each, loop)
		set_busy_polling(each, false);
}

bool io_loop_should_yield(const struct io_loop *loop)
{
	io_loop_assert_locked(loop);
	return io_policy_should_yield(&loop->policy);
}

void io_loop_note_ready_poll(struct io_loop *loop)
{
	io_loop_assert_locked(loop);
	count_spin(loop);
	if (io_policy_count_ready_poll(&loop->policy))
		io_loop_poll(loop, false);
}

static void await_next_write(struct io_loop *loop)
{
	struct io_policy *policy = &loop->policy;
	uint64_t began = os_now();

	begin_busy_poll(loop);
	while (!io_lock_wanted(&loop->lock) && io_policy_ping_pong_goes_on(policy, began, os_now()))
		io_loop_poll(loop, true);
	io_policy_end_ping_pong(policy);
}

void io_loop_note_results(struct io_loop *loop, bool ends_with_write)
{
	io_loop_assert_locked(loop);
	if (!io_policy_may_spin_on_memory(&loop->policy))
		return;
	if (ends_with_write && io_policy_begin_ping_pong(&loop->policy))
		await_next_write(loop);
	/* No poll will come to place the peer's next message, so the loop's thread must. */
	if (loop->policy.busy_polling)
		io_loop_stop_polling(loop);
}

static void spin_until(struct io_loop *loop, uint64_t deadline, bool (*done)(void *subject),
		       void *subject)
{
	begin_busy_poll(loop);
	do {
		io_loop_poll(loop, true);
		if (loop->policy.idle_polls && !done(subject)) {
			/* The peer may need this very core in order to answer. */
			io_loop_unlock(loop);
			os_thread_yield();
			io_loop_lock(loop);
		}
	} while (!done(subject) && os_now() < deadline);
}

bool io_loop_wait(struct io_loop *loop, struct os_condition *condition, uint64_t deadline,
		  bool (*done)(void *subject), void *subject)
{
	uint64_t spin_deadline = io_policy_spin_deadline(os_now(), deadline);

	ASSERT(!loop->callback_depth);
	io_loop_flush(loop);
	if (done(subject))
		return true;
	spin_until(loop, spin_deadline, done, subject);
	io_loop_stop_polling(loop);
	/* No timer is to wake a device whose program sleeps. */
	if (!done(subject))
		io_timer_stop(loop, &loop->review_timer);
	while (!done(subject) && io_loop_sleep(loop, condition, deadline))
		continue;
	return done(subject);
}

bool io_loop_wait_for_handshake(struct io_loop *loop, struct os_condition *condition,
				uint64_t deadline, bool (*done)(void *subject), void *subject)
{
	io_loop_flush(loop);
	if (!done(subject))
		spin_until(loop, io_policy_handshake_spin_deadline(os_now(), deadline), done,
			   subject);
	/* A program that has connected soon calls again, so the busy poll is left to its review. */
	return done(subject) || io_loop_wait(loop, condition, deadline, done, subject);
}
