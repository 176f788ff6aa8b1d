/* SPDX-License-Identifier: BSD-2-Clause */
/* DDP at the Data Source, which cuts a message into segments (RFC 5041 5.2). */
#ifndef DDP_SEGMENTER_H
#define DDP_SEGMENTER_H

#include "ddp/buffer.h"
#include "ddp/header.h"
#include "mpa/framer.h"

struct ddp_message {
	struct ddp_header header; /* the next segment's; `last` is set once all are sent */
	struct ddp_buffer source;
	uint32_t sent;
};

/*
 * Frames the message's next segment into @out, and sets *@size to the FPDU's size. After a denial
 * nothing in @out counts, and the message and the framer are as they were.
 */
enum ddp_denial ddp_send_segment(struct ddp_message *message, struct mpa_framer *framer,
				 uint8_t *out, size_t *size);

#endif
