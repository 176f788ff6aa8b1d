/* SPDX-License-Identifier: BSD-2-Clause */
/* A listener accepts the connections that come to a bound socket. */
#ifndef IO_LISTENER_H
#define IO_LISTENER_H

#include "io/loop.h"
#include "io/watch.h"

struct io_listener;

struct io_listener_ops {
	/* Takes over the @socket of a new connection. */
	void (*accepted)(struct io_listener *listener, os_handle socket);
	/* Descriptors have run out. The owner may close one, and returns whether it has. */
	bool (*make_room)(struct io_listener *listener);
	/* It could close none, so a connection has to wait, or is reset. */
	void (*ran_out)(struct io_listener *listener, int err);
};

struct io_listener {
	struct io_watch watch;
	struct io_loop *loop;
	const struct io_listener_ops *ops;
	struct io_timer retry; /* While this is armed, the listener waits out a failure. */
	bool paused;
};

/* Listens on the bound @socket, which it takes over unless it fails. */
int io_listener_open(struct io_listener *listener, struct io_loop *loop, os_handle socket,
		     const struct io_listener_ops *ops);
/* Closes the socket, which resets the connections that it has not accepted. */
void io_listener_close(struct io_listener *listener);

/* While the listener is @paused, new connections wait in the kernel's queue. */
void io_listener_pause(struct io_listener *listener, bool paused);

#endif
