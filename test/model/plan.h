/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A random run of requests from one end to the other, and the reference model of what it does.
 *
 * The target's memory has an arena, which the requests use at overlapping places. Each request
 * also has a slot of its own at either end: for its source or sink here, and its receive there.
 * The model carries the requests out one by one, with memcpy().
 */
#ifndef MODEL_PLAN_H
#define MODEL_PLAN_H

#include "support/work.h"

#define STEPS 300
#define MAX_PIECES 4
#define ARENA_SIZE (160 * KIB)

struct step {
	enum rnic_wr_opcode opcode;
	uint32_t flags;
	uint32_t length;
	uint32_t pieces;     /* elements in its list */
	size_t slot;	     /* where its slot starts, among the slots */
	size_t target;	     /* where in the arena */
	bool through_window; /* in place of the region's STag */
	uint64_t imm;
	struct rnic_atomic atomic;
	struct rnic_wc received; /* the target's completion, if its opcode is a receive's */
};

struct plan {
	struct step steps[STEPS];
	size_t slots_size;
	/* The memory before the run, and then what the model expects after it. */
	uint8_t *arena, *slots;
	uint8_t *final_arena, *final_slots, *final_receives;
};

/* Lasts until the test ends. */
struct plan *make_plan(uint64_t seed);

/* Reads and atomics */
bool is_answered(enum rnic_wr_opcode opcode);

#endif
