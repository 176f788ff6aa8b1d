/* SPDX-License-Identifier: BSD-2-Clause */
/* The Terminate message that ended a connection (RFC 5040 4.8). */
#ifndef SOFTRNIC_TERMINATE_H
#define SOFTRNIC_TERMINATE_H

#include <softrnic/base.h>

enum rnic_terminate_layer {
	RNIC_LAYER_RDMAP = 0,
	RNIC_LAYER_DDP = 1,
	RNIC_LAYER_LLP = 2,
};

/* As on the wire. */
enum rnic_terminate_bits {
	RNIC_TERMINATE_M = 0x80, /* segment_length is valid */
	RNIC_TERMINATE_D = 0x40, /* segment is valid */
	RNIC_TERMINATE_R = 0x20, /* read is valid */
};

/* The DDP header of the segment that caused the error. */
struct rnic_terminated_segment {
	bool tagged;
	bool last;
	uint8_t opcode; /* RDMAP's */
	uint32_t stag;	/* if untagged, the Invalidate STag */
	uint64_t to;	/* if tagged */
	uint32_t qn;	/* if untagged */
	uint32_t msn;
	uint32_t mo;
};

/* The Read Request that caused the error, advanced by as much of its Response as was sent. */
struct rnic_terminated_read {
	uint32_t sink_stag;
	uint64_t sink_to;
	uint32_t size;
	uint32_t source_stag;
	uint64_t source_to;
};

struct rnic_terminate {
	bool sent;	 /* by this end; otherwise it was received */
	bool siw_layout; /* it came in the layout of Linux's siw, and was read that way */
	bool malformed;	 /* it was cut short or misnumbered; bits shows only what was there */
	uint8_t layer;	 /* enum rnic_terminate_layer */
	uint8_t etype;
	uint8_t code;
	uint8_t bits; /* enum rnic_terminate_bits */
	uint16_t segment_length;
	struct rnic_terminated_segment segment;
	struct rnic_terminated_read read;
	uint32_t raw_len;
	uint8_t raw[96]; /* the message as on the wire, from its Terminate Control field on */
	uint64_t reserved[8];
};

/* -ENOENT: the QP's connection has not ended in a Terminate. */
RNIC_API int rnic_query_terminate(struct rnic_qp *qp, struct rnic_terminate *terminate);

/*
 * Writes the same as a sentence. Returns the whole length, like snprintf(); RNIC_SENTENCE_MAX
 * bytes always suffice. -ENOENT as above.
 */
RNIC_API int rnic_describe_terminate(struct rnic_qp *qp, char *text, size_t size);

#endif
