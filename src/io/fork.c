/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/fork.h"

#include <unistd.h>

static pthread_mutex_t loops_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list loops = { &loops, &loops };
static bool hooked;

static void close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void io_close_descriptors(struct io_loop *loop)
{
	list_for_each(link, &loop->watches)
		close_once(&container_of(link, struct io_watch, link)->fd);
	close_once(&loop->sleep_fd);
	close_once(&loop->sockets_fd);
	close_once(&loop->timers.fd);
	loop->engine->close(loop->engine);
	loop->engine = &io_epoll_engine;
}

static void before_fork(void)
{
	pthread_mutex_lock(&loops_lock);
	list_for_each(link, &loops)
		io_lock_take(&container_of(link, struct io_loop, link)->lock);
}

/* In the reverse order, so that the thread gets its own cancellation state back last. */
static void in_parent(void)
{
	for (struct list *link = loops.prev; link != &loops; link = link->prev)
		io_lock_release(&container_of(link, struct io_loop, link)->lock);
	pthread_mutex_unlock(&loops_lock);
}

static void in_child(void)
{
	for (struct list *link = loops.prev; link != &loops; link = link->prev) {
		struct io_loop *loop = container_of(link, struct io_loop, link);

		io_close_descriptors(loop);
		loop->trace = NULL;
		loop->running = false;
		loop->inherited = true;
		io_lock_release(&loop->lock);
		/* Threads that the child does not have may have been waiting for it. */
		io_lock_init(&loop->lock);
	}
	pthread_mutex_unlock(&loops_lock);
}

int io_fork_register(struct io_loop *loop)
{
	int err = 0;

	pthread_mutex_lock(&loops_lock);
	if (!hooked)
		err = pthread_atfork(before_fork, in_parent, in_child);
	hooked = !err;
	if (!err)
		list_append(&loops, &loop->link);
	pthread_mutex_unlock(&loops_lock);
	return -err;
}

void io_fork_unregister(struct io_loop *loop)
{
	pthread_mutex_lock(&loops_lock);
	list_remove(&loop->link);
	pthread_mutex_unlock(&loops_lock);
}
