/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An RDMAP stream (RFC 5040, RFC 7306), with the DDP and MPA state beneath it. The caller gives it
 * received bytes and room for bytes to send; it places data, and reports completions.
 *
 *   transmit.c   chooses the next message       receive.c    checks each segment, and routes it
 *   operations.c posted operations as messages  delivery.c   Sends and Immediate Data
 *   requester.c  our Reads and atomics          responder.c  the peer's Reads and atomics
 *   completion.c completing and flushing        blame.c      which operation a Terminate means
 */
#ifndef RDMAP_STREAM_H
#define RDMAP_STREAM_H

#include <softrnic/qp.h>

#include "ddp/segmenter.h"
#include "ddp/untagged.h"
#include "mpa/deframer.h"
#include "mpa/negotiate.h"
#include "rdmap/recv_queue.h"
#include "rdmap/send_queue.h"
#include "rdmap/terminate.h"

/* How far rdmap_transmit() and then rdmap_frame_terminate() may write beyond the budget. */
#define RDMAP_TRANSMIT_SLACK (MPA_MAX_FPDU + 256)

struct rdmap_stream;

/* Returns false if there is no room for the completion, which ends the stream. */
typedef bool rdmap_complete_fn(struct rdmap_stream *stream, const struct rnic_wc *wc);

struct rdmap_config {
	struct ddp_scope scope;
	struct rdmap_recv_queue *receives;
	rdmap_complete_fn *complete;
	uint32_t send_depth;
	size_t op_data_size; /* room in each operation for SGEs or inline data */
	/* enum ddp_right: what a Read needs of its sink, beyond local write. */
	uint32_t sink_rights;
	bool rfc7306;
	bool send_with_imm;
};

enum rdmap_state {
	RDMAP_IDLE,
	RDMAP_AWAITING_FIRST, /* a responder, until it has validated an FPDU */
	RDMAP_OPEN,
	RDMAP_ENDED,
};

enum rdmap_origin {
	RDMAP_FROM_NOWHERE, /* no message is being sent */
	RDMAP_FROM_SEND_QUEUE,
	RDMAP_FROM_INBOUND,
	RDMAP_FROM_STREAM, /* an RTR, or the Read that serves as an acknowledgement */
};

struct rdmap_tx {
	struct mpa_framer framer;
	uint32_t msn[RDMAP_QUEUES];
	enum rdmap_origin origin;
	struct ddp_message message;
	uint8_t header[RDMAP_ATOMIC_REQUEST_SIZE]; /* the message, if it is only a header */
	struct ddp_sge response_source;
	bool held;	    /* the caller wants nothing sent yet */
	uint8_t rtr;	    /* enum mpa_rtr, still to be sent */
	bool response_turn; /* a Response goes before the next operation */
	bool ack_wanted;    /* a completion waits for an acknowledgement */
	uint64_t unacked;   /* the bytes of one-way messages framed since the last request */
};

struct rdmap_rx {
	struct mpa_deframer deframer;
	struct ddp_queue queues[RDMAP_QUEUES];
	uint8_t opcodes[RDMAP_QUEUES]; /* of the message begun on each */
	/* Where a message that is only a header is put together. */
	uint8_t headers[RDMAP_QUEUES][RDMAP_ATOMIC_REQUEST_SIZE];
	struct rdmap_recv *recv; /* taken from the queue, if has_recv */
	bool has_recv;
	bool has_joined; /* Immediate Data waits for the Send that it belongs to */
	uint64_t joined;
	bool in_write;
	uint64_t write_length; /* of the latest message, if it is a Write */
	bool in_response;
	uint64_t response_placed;
};

/* Why it ended. */
struct rdmap_ending {
	const char *detail; /* NULL unless this end found an error */
	bool owes_terminate;
	bool has_terminate; /* one was received, or has been framed */
	struct rnic_terminate terminate;
	/* The requests that are not merely flushed. */
	uint64_t failed_request;
	enum rnic_wc_status failed_status;
	enum rnic_wc_status recv_status;
};

struct rdmap_stream {
	struct rdmap_config config;
	enum rdmap_state state;
	struct mpa_mode mode;
	bool ready; /* no RTR is awaited */
	bool acked;
	struct rdmap_send_queue sq;
	struct ring orq; /* our requests that await a Response */
	struct ring irq; /* the peer's */
	uint32_t ops_awaiting_response;
	struct rdmap_tx tx;
	struct rdmap_rx rx;
	struct rdmap_ending ending;
	struct rnic_qp_counters counters;

	/* Set by the caller: a message with no receive is an error, not a reason to wait. */
	bool no_recv_is_error;
	/* For the caller, after rdmap_receive(). */
	bool awaits_recv; /* it stopped at a message that has no receive */
	bool one_sided;	  /* the peer's latest message reached memory with no completion */
};

/* These two fail only for lack of memory. */
bool rdmap_init(struct rdmap_stream *stream, const struct rdmap_config *config);
bool rdmap_reserve(struct rdmap_stream *stream, const struct mpa_mode *mode);
void rdmap_free(struct rdmap_stream *stream);

/*
 * Enters full operation, after rdmap_reserve(). With @acked, a one-way operation completes only
 * when a Read behind it has been answered.
 */
void rdmap_start(struct rdmap_stream *stream, const struct mpa_mode *mode, bool acked);

/* Lets a responder that awaits no RTR break RFC 5044 7.1.2 rule 4, as Linux's siw does. */
void rdmap_send_first(struct rdmap_stream *stream);

/* Returns the bytes consumed: whole FPDUs, up to an error or until it is starved. */
size_t rdmap_receive(struct rdmap_stream *stream, uint8_t *data, size_t length);

/* Whether the peer has begun a message and not finished it. */
bool rdmap_within_message(const struct rdmap_stream *stream);

/*
 * Frames FPDUs until @budget bytes are written or nothing can be sent, and returns their size.
 * A budget of 1 gives one FPDU.
 */
size_t rdmap_transmit(struct rdmap_stream *stream, uint8_t *out, size_t budget);
bool rdmap_can_transmit(const struct rdmap_stream *stream);

/* TCP has taken everything framed so far. */
void rdmap_transmitted(struct rdmap_stream *stream);

/* Operations posted from now on will not be started. */
void rdmap_close(struct rdmap_stream *stream);
/* Whether a closing stream has finished all that it can. */
bool rdmap_finished(const struct rdmap_stream *stream);

/* The peer has closed in order, which acknowledges what was sent and wants no completion. */
void rdmap_peer_closed(struct rdmap_stream *stream);

/* Ends the stream with a Terminate that returns no headers. */
void rdmap_abort(struct rdmap_stream *stream, uint16_t cause, const char *detail);
/* The same with a Terminate that returns the headers of @segment. */
void rdmap_refuse(struct rdmap_stream *stream, const struct ddp_segment *segment, uint16_t cause,
		  const char *detail);
/* An operation of ours is at fault. Call this just before the stream is ended. */
void rdmap_set_failed_request(struct rdmap_stream *stream, uint64_t position,
			      enum rnic_wc_status status);

/* For a stream that has ended: frames the Terminate that it owes, if any, and returns its size. */
size_t rdmap_frame_terminate(struct rdmap_stream *stream, uint8_t *out);

/* Ends the stream if need be, and completes in error all that is posted; @receives too, or not. */
void rdmap_flush(struct rdmap_stream *stream, bool receives);

/* Drops the operations and the receive in progress, and makes the stream idle. */
void rdmap_reset(struct rdmap_stream *stream);

#endif
