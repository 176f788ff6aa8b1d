/* SPDX-License-Identifier: BSD-2-Clause */
/* A tally is one loop's share of its port's counters. Other processes may read it at any time. */
#ifndef UTIL_TALLY_H
#define UTIL_TALLY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Processes of different releases may share a run, so a new counter goes at the end. */
enum tally_counter {
	/* Each of these is the first of a pair, which enum tally_direction chooses from. */
	TALLY_BYTES = 0,
	TALLY_PACKETS = 2,
	TALLY_DATA_PACKETS = 4,
	TALLY_TERMINATES = 6,

	TALLY_RECV_WAITS = 8,
	TALLY_DROPPED_NO_RECV,
	TALLY_DROPPED_BAD_CRC,
	TALLY_DROPPED_BAD_QKEY,
	TALLY_DROPPED_INVALID,
	TALLY_RETRANSMITS,
	TALLY_UNDELIVERED,
	TALLY_COUNTERS,
};

enum tally_direction {
	TALLY_SENT,
	TALLY_RECEIVED,
};

struct tally {
	_Atomic uint64_t counts[TALLY_COUNTERS];
};

/* Only the holder of that loop's lock writes, so this needs no locked instruction. */
static inline void tally_add(struct tally *tally, unsigned int counter, uint64_t amount)
{
	_Atomic uint64_t *count = &tally->counts[counter];

	atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

static inline void tally_add_up(uint64_t sums[TALLY_COUNTERS], const struct tally *tally)
{
	for (int i = 0; i < TALLY_COUNTERS; i++)
		sums[i] += atomic_load_explicit(&tally->counts[i], memory_order_relaxed);
}

static inline void tally_packet(struct tally *tally, enum tally_direction direction, size_t bytes,
				bool has_data)
{
	tally_add(tally, TALLY_BYTES + direction, bytes);
	tally_add(tally, TALLY_PACKETS + direction, 1);
	tally_add(tally, TALLY_DATA_PACKETS + direction, has_data);
}

#endif
