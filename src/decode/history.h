/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the headers of the latest FPDUs, so that the one that a Terminate quotes can be found. */
#ifndef DECODE_HISTORY_H
#define DECODE_HISTORY_H

#include <stdint.h>

#include "rdmap/header.h"

#ifdef FUZZING /* so that a short input fills it */
#define HISTORY_SIZE 16
#else
/* This is more small FPDUs than a connection's socket buffers can hold. */
#define HISTORY_SIZE (1 << 18)
#endif

struct past_fpdu {
	uint64_t frame, packet;
	uint64_t previous; /* the frame that the same end sent before this one, or 0 */
	struct ddp_header header;
	uint32_t sink_stag, source_stag; /* set only for a Read Request */
	uint16_t ulpdu_length;
};

struct history {
	struct past_fpdu ring[HISTORY_SIZE];
};

static inline struct past_fpdu *history_slot(struct history *history, uint64_t frame)
{
	return &history->ring[frame % HISTORY_SIZE];
}

/* Returns the FPDU with this frame number, or NULL if a later one has taken its slot. */
static inline const struct past_fpdu *history_find(struct history *history, uint64_t frame)
{
	const struct past_fpdu *past = history_slot(history, frame);

	return frame && past->frame == frame ? past : NULL;
}

#endif
