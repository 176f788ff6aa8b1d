/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A loop watches a device's sockets and runs its timers, under one lock that also guards every
 * object of the device. Whoever holds the lock does the work: a thread of the program's while it
 * posts or polls, and otherwise the loop's own thread.
 *
 * A call on a pipe only marks it as having work. That work and the scheduled tasks are done as the
 * lock is about to be released, so no callback ever runs inside another.
 *
 * Every call in io/ needs the lock held, unless it says otherwise. workers.h says how a device
 * comes to have more loops than one.
 */
#ifndef IO_LOOP_H
#define IO_LOOP_H

#include "io/lock.h"
#include "io/policy.h"
#include "io/pool.h"
#include "io/task.h"
#include "io/timer.h"
#include "os/engine.h"
#include "os/poller.h"
#include "trace/trace.h"
#include "util/assert.h"

/* Other layers may read @inherited, even without the lock. All other fields belong to io/. */
struct io_loop {
	struct io_lock lock;
	struct os_engine *engine;
	struct io_pool pool;
	struct io_timers timers;
	struct os_poller poller;
	struct list watches;
	unsigned int waiting_writers; /* So many watches wait for room to send. */

	/* These lists hold the work that is to be done before the lock is released. */
	struct list readable;
	struct list writable;
	struct list dead; /* These pipes are only waiting to be freed. */
	struct list tasks;
	unsigned int callback_depth; /* While this is not 0, the work has to wait. */

	atomic_uint owing; /* This count is odd while an acknowledgement may be deferred. */
	/* These pipes defer posts for the rest of a burst, until @defer_timer at the latest. */
	struct list deferring;
	struct io_timer defer_timer;

	/* The owners of these pipes have closed them, but the connections have yet to end. */
	struct list closing;
	struct os_condition closing_ended;

	struct io_policy policy;
	struct io_timer review_timer; /* This timer decides whether a busy poll goes on. */
	struct list
		polled; /* The transports of these pipes are asked for input, and wake no one. */
	bool is_awake;	/* The loop's thread will look at the sockets again before it sleeps. */
	unsigned int splicers; /* So many pipes have the transport of splice.c. */
	bool reading_directly; /* Polls read the policy's last pipe, so its input is not watched. */

	struct trace *trace; /* This is NULL if nothing is traced. */
	void (*trace_failed)(struct io_loop *loop, int err);
	void (*forked)(struct io_loop *loop);
	void (*started)(struct io_loop *loop);

	struct os_thread thread;
	bool running;
	bool stopping;
	bool inherited;	  /* This is a forked child's copy, which has no sockets and no thread. */
	struct list link; /* This is its place among the main loops of the process. */

	struct io_loop *main;		/* This is NULL unless the loop is a worker. */
	_Atomic(struct io_loop *) next; /* The workers follow their main loop in a list. */

	struct io_lock shared; /* The worker that is in a shared section holds its main loop's. */
	struct io_lock gate;   /* An exclusive section holds every worker's. */
	unsigned int shared_depth, exclusive_depth;
	bool left_main_work; /* A shared section has marked pipes or scheduled tasks there. */
};

/* Prepares an unlocked loop. It takes over @engine, even if it fails. */
int io_loop_init(struct io_loop *loop, struct os_engine *engine);
/*
 * Ends the loop and its thread. Call it unlocked, once no listener is left and no pipe has an
 * owner.
 */
void io_loop_destroy(struct io_loop *loop);
/* Starts the loop's thread, unless it is running. It fails with -ENODEV in an inherited loop. */
int io_loop_start(struct io_loop *loop);
/* Calls @started, with the lock held, when that thread starts, or now if it is running. */
void io_loop_when_started(struct io_loop *loop, void (*started)(struct io_loop *loop));

/*
 * Records the bytes of every pipe in @trace, which may be NULL. If writing fails, the loop stops
 * tracing and calls @failed. A loop that has no thread yet need not be locked for this.
 */
void io_loop_set_trace(struct io_loop *loop, struct trace *trace,
		       void (*failed)(struct io_loop *loop, int err));
/*
 * Has every forked child, and each of its own children, call @forked before fork() returns. The
 * lock is then held, and the loop is inherited. Tasks that it schedules wait for the next release
 * of the lock. A loop that has no thread yet need not be locked for this.
 */
void io_loop_set_forked(struct io_loop *loop, void (*forked)(struct io_loop *loop));
/* Returns the name of the engine in use, which changes if the system withdraws io_uring. */
const char *io_loop_engine_name(const struct io_loop *loop);

/* Waits for the lock, which the caller must not hold already. */
void io_loop_lock(struct io_loop *loop);
/* Takes the lock and returns true, unless a thread holds it or waits for it. */
bool io_loop_trylock(struct io_loop *loop);
/* Does the work of marked pipes and scheduled tasks, and then releases the lock. */
void io_loop_unlock(struct io_loop *loop);

/* Asserts that the calling thread, and not just any thread, holds the lock of @loop. */
#define io_loop_assert_locked(loop) ASSERT(io_loop_is_locked(loop))

/* Only ASSERT() may ask. A shared section counts as holding the main loop's lock. */
static inline bool io_loop_is_locked(const struct io_loop *loop)
{
	return io_lock_held(&loop->lock) || io_lock_held(&loop->shared);
}

/*
 * Sends the posts that were deferred for a burst, and does the work of marked pipes and scheduled
 * tasks now. Inside a callback, that work still waits until the callback has returned.
 */
void io_loop_flush(struct io_loop *loop);
/*
 * Waits until the threads of a main loop and its workers have sent the acknowledgements that are
 * deferred now. It takes no lock and allocates nothing, so a signal handler may call it.
 */
void io_loop_await_acknowledgements(const struct io_loop *loop);

/*
 * Flushes, and also reads whatever input has come, without blocking. A thread that keeps @spinning
 * begins a busy poll: the loop's thread then leaves the sockets to it, until it has not polled for
 * a millisecond or two. No callback may call this.
 */
void io_loop_poll(struct io_loop *loop, bool spinning);
/* Flushes, and gives the sockets back to the loop's thread, because the program may now sleep. */
void io_loop_stop_polling(struct io_loop *loop);
/* Returns whether polls have found nothing for so long that they should let other threads run. */
bool io_loop_should_yield(const struct io_loop *loop);

/* Reports that a spinning thread found results waiting, and so did not call io_loop_poll(). */
void io_loop_note_ready_poll(struct io_loop *loop);
/*
 * Reports that a poll is about to return results. @ends_with_write says that the last of them
 * completes a Write, and that the queue is now empty. The loop may then poll briefly for the peer's
 * next Write, so callbacks may run.
 */
void io_loop_note_results(struct io_loop *loop, bool ends_with_write);

/*
 * Reports that the calling thread, which @thread stands for, polls for the sake of @group. Returns
 * whether threads keep taking turns at the lock for different groups.
 */
static inline bool io_loop_note_poller(struct io_loop *loop, const void *thread, uint64_t group)
{
	return io_policy_changes_hands(&loop->policy, thread, group) &&
	       io_policy_count_clash(&loop->policy, os_now());
}

/* Reports that the program has posted a Write. */
static inline void io_loop_note_write_posted(struct io_loop *loop)
{
	io_policy_note_write_posted(&loop->policy);
}

/*
 * Reports a piece of input. @one_sided says that the peer's latest message reached memory with no
 * completion. This input has finished so many @writes.
 */
static inline void io_loop_note_received(struct io_loop *loop, bool one_sided, uint64_t writes)
{
	io_policy_note_received(&loop->policy, one_sided, writes);
	if (io_policy_is_stream(writes))
		io_policy_expect_stream(&loop->policy, os_now());
}

/*
 * Waits until @done holds for @subject, or until @deadline, and returns whether it holds. It polls
 * for a moment and then sleeps on @condition, so whatever may change the answer must call
 * io_loop_wake(). Other threads can take the lock meanwhile. No callback may call this.
 */
bool io_loop_wait(struct io_loop *loop, struct os_condition *condition, uint64_t deadline,
		  bool (*done)(void *subject), void *subject);
/* Does the same for a step of connecting or disconnecting, for which it polls longer. */
bool io_loop_wait_for_handshake(struct io_loop *loop, struct os_condition *condition,
				uint64_t deadline, bool (*done)(void *subject), void *subject);
/* Wakes the threads that wait on @condition. */
void io_loop_wake(struct io_loop *loop, struct os_condition *condition);

#endif
