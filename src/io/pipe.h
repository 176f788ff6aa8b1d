/* SPDX-License-Identifier: BSD-2-Clause */
/* A TCP connection as a buffered stream of bytes. It knows nothing of what they mean. */
#ifndef IO_PIPE_H
#define IO_PIPE_H

#include "io/loop.h"

struct io_pipe_ops {
	/* Optional: input is about to come, in a batch for many pipes. */
	void (*prefetch)(void *owner);
	/* Returns the bytes it has used. The rest come again, in front of those that follow. */
	size_t (*received)(void *owner, uint8_t *data, size_t length);
	/* No more input will come: @err is 0 after a FIN. If a send fails later, it comes again. */
	void (*ended)(void *owner, int err);
	/* Optional: the pipe was kicked and has no backlog, so the owner may write a chunk. */
	void (*writable)(void *owner);
	/*
	 * Optional: how much of the backlog may go now, as a segment. After 0 it waits for a kick.
	 */
	size_t (*allow)(void *owner, size_t length);
	/* Optional: TCP has taken all that was written. Returns whether the owner has more. */
	bool (*sent)(void *owner);
};

/* A run of posts, each right after the one before. */
struct io_burst {
	uint64_t latest; /* when the last post or send ended */
	uint32_t posts;
	uint32_t previous_posts; /* in the burst before */
	uint32_t held_posts;
	size_t held_bytes;
};

struct io_pipe {
	struct io_watch watch;
	struct io_loop *loop;
	const struct io_pipe_ops *ops;
	void *owner; /* NULL once it has let go */
	bool active; /* this end connected */
	/* Set by the owner. */
	bool align;	    /* each write starts a TCP segment */
	bool more_to_write; /* more follows, so TCP may keep back a short segment */
	bool more_to_read;  /* the peer is within a message */

	struct io_buffer in, out;
	struct list read_link;	 /* on the loop's readable list */
	struct list write_link;	 /* on its writable, deferred or dead list */
	struct list orphan_link; /* on its orphans */
	struct io_burst burst;
	size_t turn_bytes; /* sent since it last gave way to other pipes */
	uint64_t bytes_sent, bytes_received;
	uint64_t drain_mark; /* a drain waits until so many are acknowledged */

	bool paused;
	bool resumed; /* the owner is to see the staged input again */
	bool discarding;
	bool input_ended;
	bool wants_room; /* it waits for EPOLLOUT */
	bool fin_wanted;
	bool fin_sent;
	bool dead;
	int error; /* sending has failed */

	struct io_timer linger;
	uint64_t linger_time, linger_progress;
	struct trace_flow *flow;
};

/* Takes over @fd, which may still be connecting, unless it fails. */
int io_pipe_open(struct io_loop *loop, int fd, bool active, const struct io_pipe_ops *ops,
		 void *owner, struct io_pipe **pipe);

/*
 * Gives room for IO_BUFFER_SIZE bytes less the backlog, or NULL after a failure that the owner
 * will hear of. Then commit what was written there, even if that is nothing.
 */
uint8_t *io_pipe_room(struct io_pipe *pipe);
void io_pipe_commit(struct io_pipe *pipe, size_t length);
/* How much to write in one turn. A record that begins within this may run IO_CHUNK_SLACK over. */
size_t io_pipe_budget(const struct io_pipe *pipe);

/* The owner has something to write. */
void io_pipe_kick(struct io_pipe *pipe);
/* The same for a post by the program, which may wait briefly for the rest of its burst. */
void io_pipe_post(struct io_pipe *pipe, size_t length);

/* The owner cannot use its input yet. TCP's window then holds the peer back. */
void io_pipe_pause(struct io_pipe *pipe);
void io_pipe_resume(struct io_pipe *pipe);
/* Looks for input without waiting to be told of it. */
void io_pipe_read_now(struct io_pipe *pipe);
/* The owner wants no more input, but still wants to hear when it ends. */
void io_pipe_discard(struct io_pipe *pipe);

/* From now on, @time with no progress ends the pipe with -ETIMEDOUT. */
void io_pipe_linger(struct io_pipe *pipe, uint64_t time);
/* Sends a FIN behind the backlog. */
void io_pipe_shutdown(struct io_pipe *pipe);

/*
 * The owner lets go. The backlog and a FIN are sent, and input is read to its end, since closing
 * a socket with unread input resets the connection and can destroy what was sent.
 */
void io_pipe_close(struct io_pipe *pipe, uint64_t linger);
/* The owner lets go, and nothing needs to arrive. */
void io_pipe_abort(struct io_pipe *pipe);
/* The same, and the peer sees a reset. */
void io_pipe_reset(struct io_pipe *pipe);

/* Waits until the peers have acknowledged all that closed pipes sent, or their time is up. */
void io_drain_orphans(struct io_loop *loop);
/* The same for what open pipes have sent so far, for @time at most. */
void io_drain_open_pipes(struct io_loop *loop, uint64_t time);

#endif
