/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The processes of a run share a table of slots. Each device counts in a slot of its own, so that
 * none waits for another, and a reader adds them up. A run within a run has a slot too, which those
 * of its devices name as their parent.
 */
#ifndef VERBS_RUN_H
#define VERBS_RUN_H

#include "os/shared.h"
#include "util/tally.h"

/* A run is known by the name of its table, and by its own slot. The outermost has slot 0. */
struct run {
	char table[OS_SHARED_NAME_MAX];
	uint32_t slot;
};

/* This is a device's place in a run. */
struct run_member {
	struct tally *tally; /* it is in the slot, or else it is @alone */
	struct tally alone;
	struct run run;
	struct run_slot *first, *slot; /* these are mapped, or are NULL outside a run */
	uint32_t number;
};

/* Gives @member a slot if the process is in a run. It counts alone if that cannot be done. */
void run_join(struct run_member *member);
/* Does the same in the run of @other, for a worker loop of that device. */
void run_join_beside(struct run_member *member, const struct run_member *other);
/* The counts stay in the run. If the device is @inherited, the slot is the parent process's. */
void run_leave(struct run_member *member, bool inherited);

#endif
