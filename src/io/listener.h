/* SPDX-License-Identifier: BSD-2-Clause */
/* A listening socket. */
#ifndef IO_LISTENER_H
#define IO_LISTENER_H

#include "io/loop.h"

struct io_listener;

struct io_listener_ops {
	/* Takes over @fd. */
	void (*accepted)(struct io_listener *listener, int fd);
	/* Descriptors have run out. Returns whether it has closed one. */
	bool (*make_room)(struct io_listener *listener);
};

struct io_listener {
	struct io_watch watch;
	struct io_loop *loop;
	const struct io_listener_ops *ops;
	struct io_timer rest;
	bool held;
};

/* Takes over the bound socket @fd, unless it fails. */
int io_listener_open(struct io_listener *listener, struct io_loop *loop, int fd,
		     const struct io_listener_ops *ops);
void io_listener_close(struct io_listener *listener);

/* While it is held, new connections wait in the kernel's queue. */
void io_listener_hold(struct io_listener *listener, bool held);

#endif
