/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * For the receive target: regions and windows of every kind, and a watch on what happens to them.
 */
#ifndef FUZZ_MEMORY_H
#define FUZZ_MEMORY_H

#include "ddp/stag.h"
#include "fuzz.h"

#define REGION_SIZE 1024
#define GUARD_SIZE 64
#define OUR_STREAM 1
/* Fills all that a peer may not read. The peer never sends this byte. */
#define SECRET 0xa5

enum buffer_name {
	OPEN,	   /* grants everything */
	LOCAL,	   /* grants the peer nothing, and the program names only its first half */
	OURS,	   /* belongs to this stream, so the peer may invalidate it; ends near 2^64 */
	READ_ONLY, /* for both the program and the peer */
	WINDOWED, /* the peer reaches it only through windows, which cover its first half at most */
	WRITE_ONLY, /* for the peer */
	OTHER_PD,
	OTHER_STREAM,
	REGIONS,
	WINDOW_1 = REGIONS,
	WINDOW_2,
	BUFFERS,
};

struct memory {
	struct hash stags;
	struct ddp_tagged_buffer buffers[BUFFERS];
	struct guarded {
		_Alignas(8) uint8_t before[GUARD_SIZE];
		uint8_t bytes[REGION_SIZE];
		uint8_t after[GUARD_SIZE];
	} now[REGIONS], then[REGIONS]; /* then: at the start, or when the region was revoked */
	bool revoked[REGIONS];
};

void memory_init(struct memory *memory);
void memory_deregister(struct memory *memory, enum buffer_name name);
/* From now on, the regions that have been invalidated must not change. */
void memory_note_revoked(struct memory *memory);
/* Checks that no byte has changed which nobody had the right to change. */
void memory_finish(struct memory *memory);

#endif
