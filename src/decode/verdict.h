/* SPDX-License-Identifier: BSD-2-Clause */
/* What to tell the user about a capture as a whole. */
#ifndef DECODE_VERDICT_H
#define DECODE_VERDICT_H

#include "decode/capture.h"
#include "decode/tcp.h"
#include "util/text.h"

/* Adds a line for each thing that kept the capture from being decoded in full. */
void verdict_write(const struct capture *capture, const struct tcp_table *table,
		   struct text *notes);

#endif
