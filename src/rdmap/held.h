/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A Send that finds no receive waits for one, and the peer's later messages must wait behind it.
 * But Responses and Terminates need not, and they come in the same TCP connection. To reach them,
 * the stream reads on, and holds a copy of each segment that has to wait.
 *
 * Copying costs time, and most receives are only microseconds late. So a stream reads on only if
 * it awaits a Response, or if its caller asks with rdmap_look_ahead().
 */
#ifndef RDMAP_HELD_H
#define RDMAP_HELD_H

#include "mpa/deframer.h"

/* A stream may always hold this much, even if other streams have used up the budget. */
#define RDMAP_LEAST_HELD ((size_t)4 << 10)
/* A stream that awaits no Response holds this much at most. Then TCP holds the sender back. */
#define RDMAP_MOST_HELD_WITH_NO_RESPONSE_DUE ((size_t)1 << 20)

/* The streams of one device share this, on any core. Both figures are in bytes. */
struct rdmap_hold_budget {
	_Atomic size_t used;
	size_t limit;
};

/* The held segments are in a list of blocks, oldest first. All zeros is an empty one. */
struct rdmap_held {
	struct rdmap_held_block *first, *last;
	size_t size; /* the memory that the blocks take */
};

/* Adds a copy of @fpdu's segment. It fails if that would pass a limit, or if memory has run out. */
bool rdmap_held_add(struct rdmap_held *held, struct rdmap_hold_budget *budget,
		    const struct mpa_fpdu *fpdu, bool awaits_response);
/* Gives the oldest segment, which stays held. Returns false if there is none. */
bool rdmap_held_peek(const struct rdmap_held *held, struct mpa_fpdu *fpdu);
void rdmap_held_drop_first(struct rdmap_held *held, struct rdmap_hold_budget *budget);
void rdmap_held_drop_all(struct rdmap_held *held, struct rdmap_hold_budget *budget);

#endif
