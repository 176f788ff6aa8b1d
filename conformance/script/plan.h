/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A round of random traffic, as a list of operations. It runs only as the script that it is
 * written out as, so a saved script does just what failed.
 *
 * The operations of a burst are in flight together, and no two of them share a byte of memory. A
 * plan therefore stays valid when any are left out or shortened, and that is how it shrinks.
 */
#ifndef CONFORM_SCRIPT_PLAN_H
#define CONFORM_SCRIPT_PLAN_H

#include "dice.h"
#include "scripts.h"

enum {
	ARENA_LEN = 96 << 10, /* of each QP's region, and of the one that data is read from */
	MAX_BURST = 96
};

enum operation_kind {
	TESTER_SENDS,
	TESTER_WRITES,
	TESTER_READS,
	DEVICE_SENDS,
	DEVICE_WRITES,
	DEVICE_READS,
	TESTER_ADDS,
	TESTER_SWAPS,
	DEVICE_ADDS,
	DEVICE_SWAPS,
	OPERATION_KINDS
};

/* What makes an operation more than plain. Zero is always valid. */
enum quirk {
	HELD,	   /* it shares a TCP segment with what follows */
	TCP_CUT,   /* this many of the held bytes go out alone */
	TCP_LOSS,  /* with --packets, this many of its first bytes come after the rest */
	SOLICITED, /* of a Send */
	FENCED,	   /* of the device's work */
	READ_BACK, /* a Read follows the Write at once */
	SLACK,	   /* the bytes by which the receive is longer than the Send */
	SPLIT,	   /* the payload of each DDP segment */
	SEED,	   /* of its data, or of an atomic's numbers */
	QUIRKS
};

struct planned {
	enum operation_kind kind;
	uint32_t burst, qp;
	uint32_t lap;	   /* counts how often its QP's region has been used up */
	uint32_t at, from; /* places in that region, and in the source */
	uint32_t len, quirks[QUIRKS];
};

struct plan {
	const char *title;
	bool device_initiates, atomics;
	unsigned int ird, ord;
	uint64_t marked; /* has a bit for each QP on which the device sends markers */
	struct planned *operations;
	size_t count;
};

/* What the device can do. A plan depends on nothing else but its dice. */
struct abilities {
	unsigned int ird, ord, queue_depth;
	bool atomics, markers;
};

/* The caller frees the plan's operations, and the script. */
struct plan plan_make(struct dice *dice, size_t count, unsigned int qps, struct abilities device);
char *plan_script(const struct plan *plan);

enum trial_result {
	STILL_FAILS,
	NO_LONGER_FAILS,
	GIVE_UP
};

/* Makes the plan as small as it can while it still fails. Returns false if it had to give up. */
bool plan_shrink(struct plan *plan, enum trial_result (*attempt)(const struct plan *candidate));

#endif
