/* SPDX-License-Identifier: BSD-2-Clause */
/* The "fault" setting: a list such as "reset:messages=10-20:nth=2,seed=7". */
#ifndef SETTINGS_FAULT_SPEC_H
#define SETTINGS_FAULT_SPEC_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_FAULTS 16

enum fault_kind {
	/* These act on a connection in full operation. */
	FAULT_RESET,
	FAULT_STALL,
	FAULT_BAD_CRC,
	FAULT_BAD_MARKER,
	FAULT_TERMINATE,
	FAULT_TINY_WRITES,
	FAULT_LAST_IN_STREAM = FAULT_TINY_WRITES,
	FAULT_REJECT,
	FAULT_TIMEOUT,
	FAULT_FAIL_MR,
	FAULT_FAIL_QP,
	FAULT_DELAY,
	/* These act on the packets of UD and UC QPs. */
	FAULT_DROP,
	FAULT_REPEAT,
	FAULT_REORDER,
	FAULT_KINDS,
};

enum fault_key {
	/* These three say when a fault strikes, and it has one of them at most. */
	FAULT_MESSAGES,
	FAULT_BYTES,
	FAULT_RECEIVED,

	FAULT_NTH,
	FAULT_MS,
	FAULT_SIZE,
	FAULT_CAUSE,
	FAULT_EVERY,
	FAULT_PERCENT,
	FAULT_KEYS,
};

struct fault_range {
	uint64_t least, most;
};

struct fault {
	enum fault_kind kind;
	uint32_t keys; /* those that were given, a bit each */
	struct fault_range values[FAULT_KEYS];
};

struct fault_plan {
	uint64_t seed;
	uint32_t count;
	struct fault faults[MAX_FAULTS];
};

static inline bool fault_has(const struct fault *fault, enum fault_key key)
{
	return fault->keys & 1U << key;
}

const char *fault_name(enum fault_kind kind);

/* Fills @plan, or leaves it alone and returns false. */
bool fault_plan_parse(const char *text, struct fault_plan *plan);

/* This lists the valid forms, for an error message. */
extern const char fault_forms[];

#endif
