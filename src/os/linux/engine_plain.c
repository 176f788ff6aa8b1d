/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>

#include "os/linux/engine.h"

static void transfer(struct os_engine *engine, struct os_transfer *batch, unsigned int count)
{
	for (struct os_transfer *t = batch; t < batch + count; t++) {
		if (t->kind == OS_RECEIVE)
			t->result = recv(t->socket, t->data, t->length, transfer_flags(t));
		else
			t->result = send(t->socket, t->data, t->length, transfer_flags(t));
		if (t->result < 0)
			t->result = -errno;
	}
}

static void close_engine(struct os_engine *engine)
{
}

/* Users know this engine by the name of the poller, which is all that it needs besides sockets. */
struct os_engine os_plain_engine = { "epoll", transfer, close_engine };
