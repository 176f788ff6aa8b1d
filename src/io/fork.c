/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * After fork() a child closes its copies of every loop's descriptors. It can then neither disturb
 * the parent's connections nor keep them open once the parent has gone. The thread that forks holds
 * every loop's lock meanwhile, so the child finds each loop in a consistent state.
 */
#include "os/fork.h"

#include "io/internal.h"

static struct os_mutex loops_lock = OS_MUTEX_INITIALIZER;
static struct list loops = { &loops, &loops };
static bool hooked;

static void before_fork(void)
{
	os_mutex_lock(&loops_lock);
	list_for_each(link, &loops)
		io_lock_take(&container_of(link, struct io_loop, link)->lock);
}

/* The locks are released in reverse, so the thread gets its own cancellation state back last. */
static void in_parent(void)
{
	for (struct list *link = loops.prev; link != &loops; link = link->prev)
		io_lock_release(&container_of(link, struct io_loop, link)->lock);
	os_mutex_unlock(&loops_lock);
}

static void in_child(void)
{
	for (struct list *link = loops.prev; link != &loops; link = link->prev) {
		struct io_loop *loop = container_of(link, struct io_loop, link);

		io_close_handles(loop);
		loop->trace = NULL;
		loop->running = false;
		loop->inherited = true;
		loop->callback_depth++;
		if (loop->forked)
			loop->forked(loop);
		loop->callback_depth--;
		io_lock_release(&loop->lock);
		/* Threads that the child does not have may have been waiting for it. */
		io_lock_init(&loop->lock);
	}
	os_mutex_unlock(&loops_lock);
}

int io_fork_register(struct io_loop *loop)
{
	int err = 0;

	os_mutex_lock(&loops_lock);
	if (!hooked)
		err = os_fork_hook(before_fork, in_parent, in_child);
	hooked = !err;
	if (!err)
		list_append(&loops, &loop->link);
	os_mutex_unlock(&loops_lock);
	return err;
}

void io_fork_unregister(struct io_loop *loop)
{
	os_mutex_lock(&loops_lock);
	list_remove(&loop->link);
	os_mutex_unlock(&loops_lock);
}
