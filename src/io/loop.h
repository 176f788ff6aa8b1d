/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A loop watches a device's sockets and runs its timers, under one lock that also guards every
 * object of the device. Whoever holds the lock does the work: a thread of the program's while it
 * posts or polls, and otherwise the loop's own thread.
 *
 * Calls on a pipe only mark it. The work, and so every callback, happens as the lock is about to
 * be released, so no callback ever runs inside another.
 */
#ifndef IO_LOOP_H
#define IO_LOOP_H

#include "io/engine.h"
#include "io/lock.h"
#include "io/pool.h"
#include "io/timer.h"
#include "trace/trace.h"

struct io_pipe;

/* A descriptor that the loop owns. */
struct io_watch {
	struct list link;
	int fd;
	uint32_t events; /* EPOLLIN, EPOLLOUT */
	void (*ready)(struct io_watch *watch, uint32_t events);
};

struct io_loop {
	struct io_lock lock;
	struct io_engine *engine;
	struct io_pool pool;
	struct io_timers timers;
	struct list watches;
	int sockets_fd; /* epoll: the watches */
	int sleep_fd;	/* epoll: the timers and, unless a poller has the lease, sockets_fd */

	/* Pipes with work to do. */
	struct list readable;
	struct list writable;
	struct list deferred; /* to be written once more has been posted */
	struct list dead;
	struct io_timer deferral;

	/* Pipes whose owners have gone, and that are still closing. */
	struct list orphans;
	pthread_cond_t orphan_gone;

	/* For pollers. */
	bool leased;
	struct io_timer lease;
	unsigned int spins, posts;    /* since the lease was given up or renewed */
	unsigned int visits;	      /* since the last poll */
	unsigned int idle_polls;      /* since bytes last moved */
	unsigned int waiting_writers; /* watches that want EPOLLOUT */
	struct io_pipe *last_mover;   /* the pipe that sent or received last */
	uint64_t moves_in_a_row;
	bool detached; /* pollers read that pipe directly, so epoll need not watch its input */

	uint64_t bulk_until; /* the rest of a large message is due by then */

	struct trace *trace; /* or NULL */
	void (*trace_failed)(struct io_loop *loop, int err);

	pthread_t thread;
	bool running;
	bool stopping;
	bool inherited; /* this is a child's copy, cut off from the parent's descriptors */
	struct list link;
};

/* Takes over @engine, even if it fails. */
int io_loop_init(struct io_loop *loop, struct io_engine *engine);
/* Call this unlocked, once the loop has no pipes with owners, and no other watches. */
void io_loop_destroy(struct io_loop *loop);

void io_loop_lock(struct io_loop *loop);
bool io_loop_trylock(struct io_loop *loop);
void io_loop_unlock(struct io_loop *loop);

/*
 * Does what work there is, without blocking. A thread that keeps @spinning gets the lease: the
 * loop's thread then leaves the sockets to it, until it has not polled for a millisecond or two.
 */
void io_loop_poll(struct io_loop *loop, bool spinning);

/* A spinning thread has found results waiting, so it needs no work done. That counts too. */
void io_loop_visit(struct io_loop *loop);

/* Takes the lease at once. */
void io_loop_lease(struct io_loop *loop);

/* Whether pollers have found nothing for so long that they should let other threads run. */
bool io_loop_stale(const struct io_loop *loop);

/* Does the work of marked pipes now, and sends what was deferred. */
void io_loop_flush(struct io_loop *loop);

/* The program may stop calling: flushes, and ends the lease. */
void io_loop_step_back(struct io_loop *loop);

/*
 * Waits until @done holds for @subject, or until @deadline, and returns whether it holds. It polls
 * for a moment, and then sleeps on @cond, which must be signalled when the answer may have changed.
 */
bool io_loop_wait(struct io_loop *loop, pthread_cond_t *cond, uint64_t deadline,
		  bool (*done)(void *subject), void *subject);
void io_loop_destroy_cond(struct io_loop *loop, pthread_cond_t *cond);

/* Starts the loop's thread, unless it is running. Until then no timer expires. */
int io_loop_start(struct io_loop *loop);

/* Takes over @fd, unless it fails. Starts the loop's thread. */
int io_watch_open(struct io_loop *loop, struct io_watch *watch, int fd,
		  void (*ready)(struct io_watch *watch, uint32_t events));
int io_watch_want(struct io_loop *loop, struct io_watch *watch, uint32_t events);
void io_watch_close(struct io_loop *loop, struct io_watch *watch);

#endif
