/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads along with the stream, and finds the holes in messages by keeping every segment's place. */
#ifndef FUZZ_HOLES_H
#define FUZZ_HOLES_H

#include "rdmap/stream.h"

struct watched_message {
	size_t count; /* beyond the room in @parts, the message is not judged */
	struct part {
		uint64_t offset, length;
	} parts[128];
};

struct holes {
	struct mpa_deframer deframer;
	uint8_t input[2 * MPA_MAX_FPDU];
	size_t length;
	bool lost; /* an FPDU was bad, so no more can be found */
	/* There is one for each queue, then one for the Write and one for the Read Response. */
	struct watched_message messages[RDMAP_QUEUES + 2];
	/* These are positions in the input. @first_hole is the end of the FPDU that shows one. */
	uint64_t watched, consumed, first_hole;
	uint64_t response_bytes; /* the distinct bytes of the Read Responses that have no hole */
};

void holes_init(struct holes *holes, const struct mpa_mode *mode);
/* Takes the next bytes of the stream's input. */
void holes_watch(struct holes *holes, const uint8_t *data, size_t length);

#endif
