/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connection joins a QP's RDMAP stream to a pipe, from the start of full operation until either
 * ends. It knows nothing of how the two were found for each other, which is its owner's business.
 *
 *   connection.c  the start, and the moving of bytes   closing.c  every way in which it ends
 *   late_recv.c   the wait of a Send for its receive      first_fpdu.c  when the first FPDU may go
 */
#ifndef CM_CONNECTION_H
#define CM_CONNECTION_H

#include "fault/hooks.h"
#include "io/pipe.h"
#include "verbs/qp.h"

/* docs/architecture.md has a diagram of these. */
enum connection_state {
	CONNECTION_UNUSED,
	CONNECTION_STARTING, /* it awaits the peer's RTR, or the end of the first-FPDU delay */
	CONNECTION_OPEN,
	CONNECTION_CLOSING,	/* one end has begun an orderly close */
	CONNECTION_TERMINATING, /* it has sent a Terminate, and the peer's may cross that */
	CONNECTION_ENDED,
};

struct connection_owner {
	/* This comes before any completion of the connection. */
	void (*established)(struct connection *connection);
	/* The QP has been dealt with. @in_error says that this end or the peer broke a rule. */
	void (*ended)(struct connection *connection, int status, const char *why, bool in_error);
};

struct late_recv {
	uint64_t deadline, step_end; /* of the whole wait, and of the step that @limit times */
	bool is_waiting;
	struct io_timer look_ahead; /* when this expires, the stream reads on behind the Send */
	struct io_timer limit;	    /* when this expires, the Send draws a Terminate */
	struct io_timer close;	    /* when this expires, the peer's close is acted on */
};

struct connection {
	struct rnic_qp *qp;   /* NULL once it has ended */
	struct io_pipe *pipe; /* likewise */
	const struct connection_settings *settings;
	enum connection_state state;
	uint32_t mulpdu;
	uint64_t mulpdu_age; /* the bytes that had been sent when the MULPDU was last worked out */

	const struct connection_owner *owner;
	struct mpa_mode mode;
	bool acked;
	bool is_loop; /* its pipe leads back to itself */
	bool was_established;
	bool may_hide_siw; /* our Request gave Linux's siw no way to show itself */
	bool holds_rtr;	   /* the program has yet to say that its QP is ready */
	bool closed_here;  /* this end began the orderly close */
	/* The pipe's input has ended in this way. */
	int input_error;
	bool input_cut; /* it ended within an FPDU */

	struct io_timer rtr_timer;	  /* limits the wait for the peer's RTR */
	struct io_timer first_fpdu_timer; /* times each step of first_fpdu.c */
	struct late_recv late_recv;
	struct injection injection;
};

/* The connection's timers run on this loop, wherever its pipe is. */
static inline struct io_loop *connection_loop(const struct connection *connection)
{
	return &connection->qp->device->loop;
}

/* connection.c */

/* Starts full operation, and takes over @pipe. rdmap_reserve() must have been called for @mode. */
void connection_start(struct connection *connection, const struct connection_owner *owner,
		      struct rnic_qp *qp, struct io_pipe *pipe,
		      const struct connection_settings *settings, const struct mpa_mode *mode);
/* These are the pipe's callbacks, whose owner is the connection. Injected faults wrap them. */
extern const struct io_pipe_ops connection_ops;

/* Gives the pipe up to about @budget bytes of FPDUs. They are at *@start; returns their size. */
size_t connection_frame(struct connection *connection, size_t budget, uint8_t **start);
/* Acts on what has changed in the stream. Returns false if the connection carries no more. */
bool connection_advance(struct connection *connection);
/* Does the same, and then asks to write if the stream has anything to send. */
void connection_advance_and_send(struct connection *connection);
/* Tries again the Send that awaits a receive, and the input behind it. */
void connection_retry_input(struct connection *connection);
/* Reads the input now, so that the peer's last message is acknowledged before an abrupt close. */
void connection_read_before_close(struct connection *connection);

/* closing.c */

/* Begins an orderly close at the program's wish. The connection must be open. */
void connection_close(struct connection *connection);
/* Closes at once at the program's wish. What TCP has taken still arrives. */
void connection_give_up(struct connection *connection);
/* Ends the connection because of the peer or the network, and says why. */
void connection_end(struct connection *connection, int status, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Takes the next step of an orderly close. Returns false if the connection has ended. */
bool closing_advance(struct connection *connection);
/* The stream has ended. This sends the Terminate that it owes, if any, and closes. */
void closing_after_error(struct connection *connection);
/* Acts on the end of the pipe's input, which input_error and input_cut describe. */
void closing_after_input(struct connection *connection);

/* first_fpdu.c */

/* Applies "send-first" or "first-fpdu-delay" to a connection that awaits no RTR. */
void first_fpdu_start(struct connection *connection);
/*
 * An initiator calls this right after connection_start(), with the RTRs (enum mpa_rtr) of its
 * Request and of the Reply. It sends nothing more unless they suggest that @peer is Linux's siw.
 */
void first_fpdu_allow_for_siw(struct connection *connection, uint8_t offered, uint8_t accepted,
			      const union os_address *peer);
/* An initiator sends nothing between these two calls. The first comes right after its start. */
void first_fpdu_hold_rtr(struct connection *connection);
void first_fpdu_release_rtr(struct connection *connection);
/* Watches for a first request that goes unanswered, if the peer may be siw unrecognised. */
void first_fpdu_established(struct connection *connection);

/* late_recv.c */

void late_recv_init(struct connection *connection);
void late_recv_stop(struct connection *connection);
/*
 * Starts or stops the timers after input. With @is_new, another Send has begun to wait. Returns
 * false if that has ended the connection.
 */
bool late_recv_update(struct connection *connection, bool is_new);
/* The input has ended. Returns true if closing_after_input() is to come later, behind a Send. */
bool late_recv_delays_end(struct connection *connection);

#endif
