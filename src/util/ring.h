/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A first-in, first-out queue of entries of one size. Each entry has a position, which counts up
 * for ever and is never reused.
 */
#ifndef UTIL_RING_H
#define UTIL_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
	uint8_t *entries;
	size_t entry_size;
	uint32_t depth; /* how many entries it may hold */
	uint32_t mask;
	uint64_t head; /* the position of the oldest entry */
	uint64_t tail; /* the position of the next to be added */
};

/*
 * These return false only for lack of memory, and then change nothing. Resizing keeps the entries
 * and their positions, so @depth must be enough for them.
 */
bool ring_init(struct ring *ring, uint32_t depth, size_t entry_size);
bool ring_resize(struct ring *ring, uint32_t depth);
void ring_free(struct ring *ring);

static inline uint32_t ring_count(const struct ring *ring)
{
	return (uint32_t)(ring->tail - ring->head);
}

static inline bool ring_empty(const struct ring *ring)
{
	return ring->head == ring->tail;
}

static inline bool ring_full(const struct ring *ring)
{
	return ring_count(ring) >= ring->depth;
}

static inline void *ring_at(const struct ring *ring, uint64_t position)
{
	return ring->entries + (position & ring->mask) * ring->entry_size;
}

static inline void *ring_first(const struct ring *ring)
{
	return ring_at(ring, ring->head);
}

/* Adds an entry to a ring that is not full, and returns it for the caller to fill. */
static inline void *ring_push(struct ring *ring)
{
	return ring_at(ring, ring->tail++);
}

/* Removes the oldest entry and returns it. It stays intact until the next push. */
static inline void *ring_pop(struct ring *ring)
{
	return ring_at(ring, ring->head++);
}

#endif
