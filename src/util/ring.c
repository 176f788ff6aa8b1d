/* SPDX-License-Identifier: BSD-2-Clause */
#include "util/ring.h"

#include <stdlib.h>
#include <string.h>

bool ring_init(struct ring *ring, uint32_t depth, size_t entry_size)
{
	uint32_t slots = 1;
	uint8_t *entries;

	while (slots < depth)
		slots *= 2;
	entry_size = (entry_size + 7) / 8 * 8;
	entries = slots <= SIZE_MAX / entry_size ? malloc(slots * entry_size) : NULL;
	if (!entries)
		return false;
	*ring = (struct ring){
		.entries = entries,
		.entry_size = entry_size,
		.depth = depth,
		.mask = slots - 1,
	};
	return true;
}

bool ring_resize(struct ring *ring, uint32_t depth)
{
	struct ring resized;

	if (!ring_init(&resized, depth, ring->entry_size))
		return false;
	resized.head = ring->head;
	resized.tail = ring->tail;
	for (uint64_t at = ring->head; at < ring->tail; at++)
		memcpy(ring_at(&resized, at), ring_at(ring, at), ring->entry_size);
	free(ring->entries);
	*ring = resized;
	return true;
}

void ring_free(struct ring *ring)
{
	free(ring->entries);
	*ring = (struct ring){ 0 };
}
