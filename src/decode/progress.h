/* SPDX-License-Identifier: BSD-2-Clause */
/* A line on a terminal's standard error that says how much of the capture is read. */
#ifndef DECODE_PROGRESS_H
#define DECODE_PROGRESS_H

#include "decode/capture.h"

struct progress {
	bool enabled, shown;
	bool shares_terminal; /* with standard output */
	int64_t next_ms;
};

void progress_init(struct progress *progress);
void progress_update(struct progress *progress, const struct capture *capture);
void progress_clear(struct progress *progress);

#endif
