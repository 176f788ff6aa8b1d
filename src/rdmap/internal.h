/* SPDX-License-Identifier: BSD-2-Clause */
/* These declarations are for the files of rdmap/ alone. */
#ifndef RDMAP_INTERNAL_H
#define RDMAP_INTERNAL_H

#include "rdmap/stream.h"

/* Zero-length messages carry this. It is not checked (RFC 5041 5.2), yet some cards refuse 0. */
#define RDMAP_PLACEHOLDER_STAG 1

#define RDMAP_NO_POSITION UINT64_MAX

/* This is one of our requests that awaits its Response. */
struct rdmap_outbound_request {
	/* It is the operation just before @covers. Otherwise it is an RTR or asks for an ack. */
	bool is_op;
	uint64_t covers; /* its Response shows that the operations before this position are done */
};

/* One of the peer's requests is kept as it came, since a Terminate may have to return it. */
struct rdmap_inbound_request {
	uint8_t opcode;
	uint16_t segment_length;
	uint8_t ddp_header[DDP_UNTAGGED_HEADER_SIZE];
	uint8_t header[RDMAP_ATOMIC_REQUEST_SIZE];
};

/* stream.c */

/* Ends the stream with @error, unless it has ended: the first error wins (RFC 5040 7.1 rule 4). */
void rdmap_fail(struct rdmap_stream *stream, const struct rdmap_error *error);
/* Counts an FPDU. @has_data is as struct rnic_port_traffic defines it. */
void rdmap_count(struct rdmap_stream *stream, enum tally_direction direction,
		 const struct ddp_header *header, size_t fpdu_size, bool has_data);

/* Returns whether a segment that is no RTR has a program's data, given if its message @is_empty. */
static inline bool rdmap_has_data(const struct ddp_header *header, bool is_empty)
{
	if (header->tagged)
		return !is_empty;
	return rdmap_opcode(header) != RDMAP_READ_REQUEST &&
	       rdmap_opcode(header) != RDMAP_TERMINATE;
}

/* transmit.c */

/* Makes a new message the one being sent, and returns it for the caller to fill in. */
struct ddp_message *rdmap_begin(struct rdmap_stream *stream, enum rdmap_origin origin,
				enum rdmap_opcode opcode);
/* Does the same for a message that is only a header, and returns the room for that header. */
uint8_t *rdmap_begin_header(struct rdmap_stream *stream, enum rdmap_origin origin,
			    enum rdmap_opcode opcode);

/* operations.c */

struct ddp_buffer rdmap_op_buffer(const struct rdmap_stream *stream, struct rdmap_op *op);
/* Returns whether the next operation of the send queue can start now. */
bool rdmap_op_ready(const struct rdmap_stream *stream);
void rdmap_op_start(struct rdmap_stream *stream);
void rdmap_op_message_framed(struct rdmap_stream *stream);

/* outbound.c */

/* Returns whether ORD allows one more Read or atomic. */
bool rdmap_may_request(const struct rdmap_stream *stream);
void rdmap_request_op(struct rdmap_stream *stream, const struct rdmap_op *op);
void rdmap_request_empty_read(struct rdmap_stream *stream);
void rdmap_receive_read_response(struct rdmap_stream *stream, const struct ddp_segment *segment);
void rdmap_receive_atomic_response(struct rdmap_stream *stream, const struct ddp_segment *segment);

/* inbound.c */

void rdmap_receive_request(struct rdmap_stream *stream, const struct ddp_segment *segment);
/* Begins the Response to the peer's oldest request. */
void rdmap_response_start(struct rdmap_stream *stream);
/* Ends the stream, because the source of the Response that is being sent has been revoked. */
void rdmap_response_revoked(struct rdmap_stream *stream, enum ddp_denial denial);

/* delivery.c */

void rdmap_receive_send(struct rdmap_stream *stream, const struct ddp_segment *segment);
void rdmap_receive_immediate(struct rdmap_stream *stream, const struct ddp_segment *segment);

/* receive.c */

/*
 * Adds a segment to a message that is only a header, without advancing its queue. Returns the
 * header so far, or NULL after refusing the segment.
 */
const uint8_t *rdmap_assemble(struct rdmap_stream *stream, const struct ddp_segment *segment);

/* completion.c */

void rdmap_complete(struct rdmap_stream *stream, const struct rnic_wc *wc);
/* Completes the oldest operations, for as far as they are done. */
void rdmap_complete_ops(struct rdmap_stream *stream);

/* failed_request.c */

void rdmap_find_failed_request(struct rdmap_stream *stream, const struct rnic_terminate *terminate);

static inline bool rdmap_may_send(const struct rdmap_stream *stream)
{
	return stream->state == RDMAP_OPEN && stream->ready && !stream->tx.paused;
}

/* The peer asks for @right. Returns whether the stream allows it, if the STag does too. */
static inline bool rdmap_admits(struct rdmap_stream *stream, enum ddp_right right)
{
	stream->rx.rights_used |= right;
	return !(stream->rx.rights_refused & right);
}

static inline struct rdmap_op *rdmap_op_at(const struct rdmap_stream *stream, uint64_t position)
{
	return ring_at(&stream->sq.ring, position);
}

static inline bool rdmap_op_is_atomic(const struct rdmap_op *op)
{
	return op->opcode == RNIC_WR_ATOMIC_FETCH_ADD || op->opcode == RNIC_WR_ATOMIC_CMP_SWAP;
}

#endif
