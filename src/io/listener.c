/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/listener.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/socket.h>

/* The socket stays readable while accept() fails, so trying again at once would spin. */
#define REST_TIME (50 * IO_MS)

static void rest(struct io_listener *listener)
{
	io_watch_want(listener->loop, &listener->watch, 0);
	io_timer_start(&listener->loop->timers, &listener->rest, REST_TIME);
}

void io_listener_hold(struct io_listener *listener, bool held)
{
	listener->held = held;
	if (!io_timer_armed(&listener->rest) &&
	    io_watch_want(listener->loop, &listener->watch, held ? 0 : EPOLLIN))
		rest(listener);
}

static void rested(struct io_timer *timer)
{
	struct io_listener *listener = container_of(timer, struct io_listener, rest);

	io_listener_hold(listener, listener->held);
}

/* One connection a round: epoll reports the next, and established ones get their turn between. */
static void socket_ready(struct io_watch *watch, uint32_t events)
{
	struct io_listener *listener = container_of(watch, struct io_listener, watch);
	int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	int err = errno;

	if (fd >= 0)
		listener->ops->accepted(listener, fd);
	else if (err == EAGAIN || err == ECONNABORTED || err == EINTR)
		return;
	else if ((err != EMFILE && err != ENFILE) || !listener->ops->make_room(listener))
		rest(listener);
}

int io_listener_open(struct io_listener *listener, struct io_loop *loop, int fd,
		     const struct io_listener_ops *ops)
{
	/* The kernel lowers the backlog to its own limit. */
	int err = listen(fd, INT_MAX) ? -errno
				      : io_watch_open(loop, &listener->watch, fd, socket_ready);

	if (err)
		return err;
	listener->loop = loop;
	listener->ops = ops;
	io_timer_init(&listener->rest, rested);
	io_listener_hold(listener, false);
	return 0;
}

void io_listener_close(struct io_listener *listener)
{
	io_timer_stop(&listener->loop->timers, &listener->rest);
	io_watch_close(listener->loop, &listener->watch);
}
