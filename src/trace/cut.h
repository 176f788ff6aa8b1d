/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A cutter finds where frames end in one direction of a connection, so that each can have a packet
 * of its own. Wireshark follows markers in no other way. A wrong guess only moves a cut, and
 * changes no byte.
 */
#ifndef TRACE_CUT_H
#define TRACE_CUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_STARTUP_HEADER 20

/* A cutter that is all zeros stands at the start of a connection. */
struct trace_cutter {
	enum {
		TRACE_CUT_STARTUP,
		TRACE_CUT_FPDUS,
		TRACE_CUT_NOT_MPA,
	} phase;
	bool wants_markers; /* This direction's startup frame asked the other for markers. */
	uint8_t head[TRACE_STARTUP_HEADER];
	size_t seen;	/* So many bytes of the current frame have passed. */
	size_t size;	/* This is the current frame's size, or 0 until its length has passed. */
	uint64_t start; /* The current FPDU starts so many bytes after the first. */
};

/*
 * Consumes the bytes at the start of @data that belong to one frame, and returns their number,
 * which is at least 1. @markers says whether this direction carries markers.
 */
size_t trace_cut(struct trace_cutter *cutter, bool markers, const uint8_t *data, size_t length);

#endif
