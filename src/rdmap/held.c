/* SPDX-License-Identifier: BSD-2-Clause */
#include "rdmap/held.h"

#include <stdlib.h>
#include <string.h>

/* The allocator's own header counts too, or a flood of empty segments could exceed the limits. */
#define ALLOCATOR_OVERHEAD 24

static size_t size_of(size_t ulpdu_length)
{
	return ALLOCATOR_OVERHEAD + sizeof(struct rdmap_held_segment) + ulpdu_length;
}

static bool fits(const struct rdmap_held *held, const struct rdmap_hold_budget *budget, size_t size,
		 bool awaits_response)
{
	if (held->size + size <= RDMAP_LEAST_HELD)
		return true;
	return budget->used + size <= budget->limit &&
	       (awaits_response || held->size + size <= RDMAP_MOST_HELD_UNASKED);
}

bool rdmap_held_add(struct rdmap_held *held, struct rdmap_hold_budget *budget,
		    const struct mpa_fpdu *fpdu, bool awaits_response)
{
	size_t size = size_of(fpdu->ulpdu.length);
	struct rdmap_held_segment *segment;

	if (!budget || !fits(held, budget, size, awaits_response))
		return false;
	segment = malloc(sizeof(*segment) + fpdu->ulpdu.length);
	if (!segment)
		return false;
	segment->next = NULL;
	segment->fpdu_size = (uint32_t)fpdu->size;
	segment->length = (uint32_t)fpdu->ulpdu.length;
	memcpy(segment->ulpdu, fpdu->ulpdu.data, fpdu->ulpdu.length);

	if (held->first)
		held->last->next = segment;
	else
		held->first = segment;
	held->last = segment;
	held->size += size;
	budget->used += size;
	return true;
}

void rdmap_held_drop_first(struct rdmap_held *held, struct rdmap_hold_budget *budget)
{
	struct rdmap_held_segment *segment = held->first;

	held->first = segment->next;
	held->size -= size_of(segment->length);
	budget->used -= size_of(segment->length);
	free(segment);
}

void rdmap_held_drop_all(struct rdmap_held *held, struct rdmap_hold_budget *budget)
{
	while (held->first)
		rdmap_held_drop_first(held, budget);
}
