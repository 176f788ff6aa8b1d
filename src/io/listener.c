/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/listener.h"

#include <errno.h>

#include "os/socket.h"

/* The socket stays readable while accepting fails, so trying again at once would spin. */
#define RETRY_DELAY (50 * OS_MS)

static void retry_later(struct io_listener *listener)
{
	io_watch_want(listener->loop, &listener->watch, 0);
	io_timer_start(listener->loop, &listener->retry, RETRY_DELAY);
}

void io_listener_pause(struct io_listener *listener, bool paused)
{
	io_loop_assert_locked(listener->loop);
	listener->paused = paused;
	if (!io_timer_armed(&listener->retry) &&
	    io_watch_want(listener->loop, &listener->watch, paused ? 0 : OS_READABLE))
		retry_later(listener);
}

static void retry(struct io_timer *timer)
{
	struct io_listener *listener = container_of(timer, struct io_listener, retry);

	io_listener_pause(listener, listener->paused);
}

/* A peer may be ready to wait for ever, so it is better turned away than left in the queue. */
static void lack_descriptor(struct io_listener *listener, int err)
{
	if (listener->ops->make_room(listener))
		return;
	listener->ops->ran_out(listener, err);
	if (err != -EMFILE || !os_socket_refuse(listener->watch.socket))
		retry_later(listener);
}

/* This takes one connection at a time, so that established ones get their turns in between. */
static void socket_ready(struct io_watch *watch, unsigned int events)
{
	struct io_listener *listener = container_of(watch, struct io_listener, watch);
	os_handle socket = os_socket_accept(watch->socket);

	if (socket >= 0)
		listener->ops->accepted(listener, socket);
	else if (socket == -EMFILE || socket == -ENFILE)
		lack_descriptor(listener, socket);
	else if (socket != -EAGAIN)
		retry_later(listener);
}

int io_listener_open(struct io_listener *listener, struct io_loop *loop, os_handle socket,
		     const struct io_listener_ops *ops)
{
	int err = os_socket_listen(socket);

	if (!err)
		err = io_watch_add(loop, &listener->watch, socket, socket_ready);
	if (err)
		return err;
	listener->loop = loop;
	listener->ops = ops;
	io_timer_init(&listener->retry, retry);
	io_listener_pause(listener, false);
	return 0;
}

void io_listener_close(struct io_listener *listener)
{
	io_timer_stop(listener->loop, &listener->retry);
	io_watch_remove(listener->loop, &listener->watch);
	os_socket_close(listener->watch.socket);
	listener->watch.socket = OS_NO_HANDLE;
}
