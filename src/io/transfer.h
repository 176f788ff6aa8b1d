/* SPDX-License-Identifier: BSD-2-Clause */
/* Between the loop and its pipes: the work that marked pipes have to do. */
#ifndef IO_TRANSFER_H
#define IO_TRANSFER_H

#include "io/pipe.h"

static inline bool io_has_transfers(const struct io_loop *loop)
{
	return !list_empty(&loop->readable) || !list_empty(&loop->writable) ||
	       !list_empty(&loop->dead);
}

/* transfer.c */
void io_run_transfers(struct io_loop *loop);
void io_mark_readable(struct io_pipe *pipe);
void io_mark_writable(struct io_pipe *pipe);
void io_pipe_fail(struct io_pipe *pipe, int err);

/* pipe.c: after its state has changed, this asks epoll for what it now needs, or ends it. */
void io_pipe_update(struct io_pipe *pipe);
void io_set_detached(struct io_loop *loop, bool detached);
/* NULL if the watch is not a pipe's. */
struct io_pipe *io_pipe_of(struct io_watch *watch);

/* drain.c */
void io_drop_orphans(struct io_loop *loop);

/* burst.c */
void io_release_deferred(struct io_loop *loop);

/* tap.c: these do nothing unless the loop has a trace. */
void io_tap_data(struct io_pipe *pipe, enum trace_direction direction, const uint8_t *data,
		 size_t length);
void io_tap_end(struct io_pipe *pipe, enum trace_direction direction, bool reset);

#endif
