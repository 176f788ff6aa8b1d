/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/loop.h"

#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "io/fork.h"
#include "io/thread.h"
#include "io/transfer.h"

#define LEASE_TIME IO_MS
/* Fewer polls than this in a row are a program that is on its way to sleep. */
#define SPINS_TO_LEASE 8
#define SPINS_TO_RENEW 2
/* Answering one poll's results can take longer than a lease. So many posts show that it does. */
#define POSTS_TO_RENEW 16
#define VISITS_PER_POLL 16
/* A poller that reads one socket directly asks about the others this often. */
#define DIRECT_READS 16
#define MOVES_TO_READ_DIRECTLY 3
#define STALE_POLLS 128
/* About what it costs to sleep, and to be woken by way of the loop's thread. */
#define WAIT_SPIN_TIME (60 * IO_US)

/* No thread wakes for this, unless there is work for it. */
static void set_leased(struct io_loop *loop, bool leased)
{
	struct epoll_event event = { .events = leased ? 0 : EPOLLIN };

	loop->spins = loop->posts = 0;
	if (loop->leased != leased)
		epoll_ctl(loop->sleep_fd, EPOLL_CTL_MOD, loop->sockets_fd, &event);
	loop->leased = leased;
	if (!leased)
		io_set_detached(loop, false);
	if (leased && !io_timer_armed(&loop->lease))
		io_timer_start(&loop->timers, &loop->lease, LEASE_TIME);
}

static bool one_pipe_busy(const struct io_loop *loop)
{
	return loop->moves_in_a_row > MOVES_TO_READ_DIRECTLY;
}

static void deferral_expired(struct io_timer *timer)
{
	io_release_deferred(container_of(timer, struct io_loop, deferral));
}

static void gather(struct io_loop *loop)
{
	struct epoll_event events[IO_MAX_BATCH];
	int count = epoll_wait(loop->sockets_fd, events, IO_MAX_BATCH, 0);

	for (int i = 0; i < count; i++) {
		struct io_watch *watch = events[i].data.ptr;

		watch->ready(watch, events[i].events);
	}
}

static void lease_expired(struct io_timer *timer)
{
	struct io_loop *loop = container_of(timer, struct io_loop, lease);
	bool polling = loop->spins >= SPINS_TO_RENEW;

	set_leased(loop, loop->leased && (polling || loop->posts >= POSTS_TO_RENEW));
	io_set_detached(loop, loop->leased && polling && one_pipe_busy(loop));
	/* A program that only posts keeps its lease, but reads no input. */
	if (loop->leased && !polling)
		gather(loop);
}

static void *serve(void *argument)
{
	struct io_loop *loop = argument;
	uint64_t bulk_until = 0;
	bool stopping = false;

	io_thread_prepare();
	while (!stopping) {
		struct epoll_event event;

		/*
		 * Within a large message it does not sleep, since the sender would pay to wake it.
		 */
		if (!epoll_wait(loop->sleep_fd, &event, 1, bulk_until ? 0 : -1) &&
		    io_now() < bulk_until)
			continue;
		io_loop_lock(loop);
		stopping = loop->stopping;
		/* Input first: after a long pause, what a timer waits for may be there already. */
		if (!loop->leased)
			gather(loop);
		io_run_transfers(loop);
		io_timers_run(&loop->timers);
		bulk_until = !loop->leased && io_now() < loop->bulk_until ? loop->bulk_until : 0;
		io_loop_unlock(loop);
	}
	return NULL;
}

static int open_descriptors(struct io_loop *loop)
{
	struct epoll_event event = { .events = EPOLLIN };
	int err = io_timers_init(&loop->timers);

	if (err)
		return err;
	loop->sockets_fd = epoll_create1(EPOLL_CLOEXEC);
	if (loop->sockets_fd < 0)
		return -errno;
	loop->sleep_fd = epoll_create1(EPOLL_CLOEXEC);
	if (loop->sleep_fd < 0 ||
	    epoll_ctl(loop->sleep_fd, EPOLL_CTL_ADD, loop->timers.fd, &event) ||
	    epoll_ctl(loop->sleep_fd, EPOLL_CTL_ADD, loop->sockets_fd, &event))
		return -errno;
	return 0;
}

int io_loop_init(struct io_loop *loop, struct io_engine *engine)
{
	int err;

	*loop = (struct io_loop){ .engine = engine, .sockets_fd = -1, .sleep_fd = -1 };
	io_lock_init(&loop->lock);
	io_cond_init(&loop->orphan_gone);
	list_init(&loop->watches);
	list_init(&loop->readable);
	list_init(&loop->writable);
	list_init(&loop->deferred);
	list_init(&loop->dead);
	list_init(&loop->orphans);
	list_init(&loop->link);
	io_timer_init(&loop->lease, lease_expired);
	io_timer_init(&loop->deferral, deferral_expired);

	err = open_descriptors(loop);
	if (!err)
		err = io_fork_register(loop);
	if (err)
		io_loop_destroy(loop);
	return err;
}

void io_loop_destroy(struct io_loop *loop)
{
	io_fork_unregister(loop);
	io_loop_lock(loop);
	io_drop_orphans(loop);
	loop->stopping = true;
	if (loop->running)
		io_timer_start(&loop->timers, &loop->deferral, 0);
	io_loop_unlock(loop);
	if (loop->running)
		pthread_join(loop->thread, NULL);

	io_close_descriptors(loop);
	io_pool_free(&loop->pool);
	io_loop_destroy_cond(loop, &loop->orphan_gone);
	io_lock_destroy(&loop->lock);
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
	io_run_transfers(loop);
	io_lock_release(&loop->lock);
}

/* While one connection has all the traffic, a bare receive is quicker than epoll and a receive. */
static void look_for_work(struct io_loop *loop)
{
	bool ask_epoll = !one_pipe_busy(loop) || loop->waiting_writers ||
			 loop->idle_polls % DIRECT_READS == 1;

	if (!ask_epoll || loop->detached)
		io_mark_readable(loop->last_mover);
	if (ask_epoll)
		gather(loop);
}

static void count_spin(struct io_loop *loop)
{
	if (++loop->spins >= SPINS_TO_LEASE && !loop->leased)
		io_loop_lease(loop);
}

void io_loop_poll(struct io_loop *loop, bool spinning)
{
	if (!loop->running)
		return;
	if (spinning)
		count_spin(loop);
	loop->visits = 0;
	loop->idle_polls++;

	/* Both, or a program that posts a burst before each poll would starve its input. */
	io_release_deferred(loop);
	look_for_work(loop);
	io_run_transfers(loop);
}

void io_loop_visit(struct io_loop *loop)
{
	count_spin(loop);
	/* With the lease comes the duty to serve the sockets, even if results never run out. */
	if (loop->leased && ++loop->visits >= VISITS_PER_POLL)
		io_loop_poll(loop, false);
}

void io_loop_lease(struct io_loop *loop)
{
	if (loop->running)
		set_leased(loop, true);
}

bool io_loop_stale(const struct io_loop *loop)
{
	return loop->idle_polls > STALE_POLLS;
}

void io_loop_flush(struct io_loop *loop)
{
	io_release_deferred(loop);
	io_run_transfers(loop);
}

void io_loop_step_back(struct io_loop *loop)
{
	io_loop_flush(loop);
	set_leased(loop, false);
}

static void spin_until(struct io_loop *loop, uint64_t deadline, bool (*done)(void *subject),
		       void *subject)
{
	io_loop_lease(loop);
	do {
		io_loop_poll(loop, true);
		if (loop->idle_polls && !done(subject)) {
			/* The peer may need this very core in order to answer. */
			io_loop_unlock(loop);
			sched_yield();
			io_loop_lock(loop);
		}
	} while (!done(subject) && io_now() < deadline);
}

bool io_loop_wait(struct io_loop *loop, pthread_cond_t *cond, uint64_t deadline,
		  bool (*done)(void *subject), void *subject)
{
	uint64_t spin_deadline = io_now() + WAIT_SPIN_TIME;

	io_loop_flush(loop);
	if (done(subject))
		return true;
	spin_until(loop, min(deadline, spin_deadline), done, subject);
	io_loop_step_back(loop);
	/* Nothing is to wake a device whose program sleeps. */
	if (!done(subject))
		io_timer_stop(&loop->timers, &loop->lease);
	while (!done(subject) && io_lock_wait(&loop->lock, cond, deadline))
		continue;
	return done(subject);
}

void io_loop_destroy_cond(struct io_loop *loop, pthread_cond_t *cond)
{
	/* A child's copy may count waiters that only the parent has, and would wait for them. */
	if (!loop->inherited)
		pthread_cond_destroy(cond);
}

int io_loop_start(struct io_loop *loop)
{
	int err = loop->inherited ? -ENODEV : 0;

	if (!err && !loop->running)
		err = io_thread_start(&loop->thread, serve, loop);
	if (!err)
		loop->running = true;
	return err;
}

int io_watch_open(struct io_loop *loop, struct io_watch *watch, int fd,
		  void (*ready)(struct io_watch *watch, uint32_t events))
{
	int err = io_loop_start(loop);

	if (err)
		return err;
	*watch = (struct io_watch){ .fd = fd, .ready = ready };
	list_append(&loop->watches, &watch->link);
	return 0;
}

int io_watch_want(struct io_loop *loop, struct io_watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };
	/*
	 * epoll reports errors and hang-ups unasked, so a watch that wants nothing must leave it.
	 */
	int op = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (events == watch->events)
		return 0;
	if (epoll_ctl(loop->sockets_fd, op, watch->fd, &event) && events)
		return -errno;
	loop->waiting_writers += !!(events & EPOLLOUT) - !!(watch->events & EPOLLOUT);
	watch->events = events;
	return 0;
}

void io_watch_close(struct io_loop *loop, struct io_watch *watch)
{
	io_watch_want(loop, watch, 0);
	list_remove(&watch->link);
	if (watch->fd >= 0)
		close(watch->fd);
	watch->fd = -1;
}
