/* SPDX-License-Identifier: BSD-2-Clause */
/* A watch has the loop call back while a socket is ready. Only io/ uses watches. */
#ifndef IO_WATCH_H
#define IO_WATCH_H

#include "os/poller.h"
#include "util/list.h"

struct io_loop;

struct io_watch {
	struct list link;
	os_handle socket;    /* A forked child closes this, and sets it to OS_NO_HANDLE. */
	unsigned int events; /* The watch waits for these bits of enum os_readiness. */
	void (*ready)(struct io_watch *watch, unsigned int events);
};

/* Adds a watch that waits for nothing yet, and starts the loop's thread. */
int io_watch_add(struct io_loop *loop, struct io_watch *watch, os_handle socket,
		 void (*ready)(struct io_watch *watch, unsigned int events));
/* Makes the watch wait for @events. It cannot fail if @events is 0. */
int io_watch_want(struct io_loop *loop, struct io_watch *watch, unsigned int events);
/* Removes the watch, and leaves its socket open. */
void io_watch_remove(struct io_loop *loop, struct io_watch *watch);

#endif
