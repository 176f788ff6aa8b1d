/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds where frames end in one direction of a connection, so that each can have a packet of its
 * own: Wireshark follows markers in no other way. A wrong guess only moves a cut; no byte changes.
 */
#ifndef TRACE_CUT_H
#define TRACE_CUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_STARTUP_HEADER 20

/* Starts as zeros. */
struct trace_cutter {
	enum {
		TRACE_CUT_STARTUP,
		TRACE_CUT_FPDUS,
		TRACE_CUT_NOT_MPA,
	} phase;
	bool wants_markers; /* this direction's startup frame asked for them in the other */
	uint8_t head[TRACE_STARTUP_HEADER];
	size_t seen;	/* bytes of the current frame */
	size_t size;	/* of the current frame, or 0 until its length field has passed */
	uint64_t start; /* of the current FPDU, counted from the first */
};

/* Consumes and counts the bytes at the start of @data that belong to one frame: at least one. */
size_t trace_cut(struct trace_cutter *cutter, bool markers, const uint8_t *data, size_t length);

#endif
