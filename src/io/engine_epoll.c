/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <sys/socket.h>

#include "io/engine.h"

static void transfer(struct io_engine *engine, struct io_transfer *batch, unsigned int count)
{
	for (struct io_transfer *t = batch; t < batch + count; t++) {
		t->result = t->send ? send(t->fd, t->data, t->length, t->flags)
				    : recv(t->fd, t->data, t->length, t->flags);
		if (t->result < 0)
			t->result = -errno;
	}
}

static void close_engine(struct io_engine *engine)
{
}

struct io_engine io_epoll_engine = { "epoll", transfer, close_engine };
