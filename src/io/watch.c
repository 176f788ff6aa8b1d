/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/watch.h"

#include "io/internal.h"

int io_watch_add(struct io_loop *loop, struct io_watch *watch, os_handle socket,
		 void (*ready)(struct io_watch *watch, unsigned int events))
{
	int err = io_loop_start(loop);

	if (err)
		return err;
	*watch = (struct io_watch){ .socket = socket, .ready = ready };
	list_append(&loop->watches, &watch->link);
	return 0;
}

int io_watch_want(struct io_loop *loop, struct io_watch *watch, unsigned int events)
{
	int err;

	io_loop_assert_locked(loop);
	if (events == watch->events)
		return 0;
	err = os_poller_watch(&loop->poller, watch->socket, watch->events, events, watch);
	if (err)
		return err;
	loop->waiting_writers += !!(events & OS_WRITABLE) - !!(watch->events & OS_WRITABLE);
	watch->events = events;
	return 0;
}

void io_watch_remove(struct io_loop *loop, struct io_watch *watch)
{
	io_watch_want(loop, watch, 0);
	list_remove(&watch->link);
}

unsigned int io_run_watches(struct io_loop *loop)
{
	struct os_ready ready[OS_MAX_READY];
	unsigned int count = os_poller_gather(&loop->poller, ready);

	io_loop_assert_locked(loop);
	loop->callback_depth++;
	for (unsigned int i = 0; i < count; i++) {
		struct io_watch *watch = ready[i].context;

		watch->ready(watch, ready[i].events);
	}
	loop->callback_depth--;
	io_check_polled(loop);
	return count;
}
