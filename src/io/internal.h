/* SPDX-License-Identifier: BSD-2-Clause */
/* The files of io/ share these functions, which no other layer calls. */
#ifndef IO_INTERNAL_H
#define IO_INTERNAL_H

#include "io/pipe.h"
#include "os/datagram.h"

/* Does the work of marked pipes and scheduled tasks until none is left, unless a callback runs. */
void io_run_work(struct io_loop *loop);
/* Runs the tasks that are scheduled now, but not those that they schedule. */
void io_run_tasks(struct io_loop *loop);
/* Calls back the timers that are due. */
void io_run_timers(struct io_loop *loop);
/* Calls back one batch of the watches that are ready, and returns their number. */
unsigned int io_run_watches(struct io_loop *loop);

/* Reviews a busy poll. It is the callback of the loop's review_timer. */
void io_review_busy_poll(struct io_timer *timer);
/* Marks every pipe that defers posts as writable. */
void io_send_deferred_posts(struct io_loop *loop);
/* Stops or resumes watching the input of the policy's last pipe, which polls then read unasked. */
void io_set_reading_directly(struct io_loop *loop, bool directly);

/* These two put a pipe on the loop's list for a receive or a send, unless it is dead. */
void io_mark_readable(struct io_pipe *pipe);
void io_mark_writable(struct io_pipe *pipe);
/* Ends the output with @err. The owner hears of it once the input has been read. */
void io_pipe_fail(struct io_pipe *pipe, int err);
/* Acts on a change in the pipe's state: it sends a due FIN, adjusts the watch, or ends the pipe. */
void io_pipe_update(struct io_pipe *pipe);
/* Returns whether a closed pipe has nothing left that could still reach its peer. */
bool io_pipe_is_delivered(const struct io_pipe *pipe);
/* Returns the pipe that @watch belongs to, or NULL if it is a listener's. */
struct io_pipe *io_pipe_of(struct io_watch *watch);

/* Adds bytes that the transport has moved to the loop's trace, if there is one. */
void io_trace_data(struct io_pipe *pipe, enum trace_direction direction, const uint8_t *data,
		   size_t length);
/* Adds a FIN, or a @reset, to the loop's trace, if there is one. */
void io_trace_end(struct io_pipe *pipe, enum trace_direction direction, bool reset);
/* Adds a datagram to the loop's trace, if there is one. */
void io_trace_datagram(struct io_loop *loop, enum trace_direction direction,
		       const struct os_datagram *datagram);
/* Ends the pipe's part in the trace. */
void io_trace_close(struct io_pipe *pipe);

/* These two add a loop to those that a fork takes care of, and remove it. Call them unlocked. */
int io_fork_register(struct io_loop *loop);
void io_fork_unregister(struct io_loop *loop);
/* Closes the loop's engine, poller and timer, and the sockets of its watches. */
void io_close_handles(struct io_loop *loop);

#endif
