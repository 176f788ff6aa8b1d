/* SPDX-License-Identifier: BSD-2-Clause */
#include "rdmap/held.h"

#include <stdlib.h>
#include <string.h>

#include "util/bytes.h"
#include "util/macros.h"

/* Blocks grow between these sizes, so one late Send costs little and a flood few allocations. */
#define SMALL_BLOCK ((size_t)1 << 10)
#define LARGE_BLOCK ((size_t)64 << 10)

/* A record is the size that the FPDU had, the length of its segment, and then that segment. */
#define RECORD_FPDU_SIZE 0
#define RECORD_LENGTH 4
#define RECORD_HEADER 6

struct rdmap_held_block {
	struct rdmap_held_block *next;
	size_t capacity;
	size_t start, end; /* the records that are still held lie between these */
	uint8_t records[];
};

static bool fits(const struct rdmap_held *held, const struct rdmap_hold_budget *budget, size_t size,
		 bool awaits_response)
{
	if (held->size + size <= RDMAP_LEAST_HELD)
		return true;
	return budget->used + size <= budget->limit &&
	       (awaits_response || held->size + size <= RDMAP_MOST_HELD_WITH_NO_RESPONSE_DUE);
}

/* Segments mostly come in one size, so a block has room for a whole number of the latest. */
static bool add_block(struct rdmap_held *held, struct rdmap_hold_budget *budget, size_t record_size,
		      bool awaits_response)
{
	struct rdmap_held_block *block;
	size_t room = min(max(held->size, SMALL_BLOCK), LARGE_BLOCK) - sizeof(*block);
	size_t capacity = max(room / record_size, 1U) * record_size;

	if (!fits(held, budget, sizeof(*block) + capacity, awaits_response))
		capacity = record_size;
	if (!fits(held, budget, sizeof(*block) + capacity, awaits_response))
		return false;
	block = malloc(sizeof(*block) + capacity);
	if (!block)
		return false;
	*block = (struct rdmap_held_block){ .capacity = capacity };
	if (held->first)
		held->last->next = block;
	else
		held->first = block;
	held->last = block;
	held->size += sizeof(*block) + capacity;
	budget->used += sizeof(*block) + capacity;
	return true;
}

static void drop_block(struct rdmap_held *held, struct rdmap_hold_budget *budget)
{
	struct rdmap_held_block *block = held->first;

	held->first = block->next;
	held->size -= sizeof(*block) + block->capacity;
	budget->used -= sizeof(*block) + block->capacity;
	free(block);
}

bool rdmap_held_add(struct rdmap_held *held, struct rdmap_hold_budget *budget,
		    const struct mpa_fpdu *fpdu, bool awaits_response)
{
	size_t record_size = RECORD_HEADER + fpdu->ulpdu.length;
	bool has_room = held->first && held->last->end + record_size <= held->last->capacity;
	uint8_t *record;

	if (!budget || (!has_room && !add_block(held, budget, record_size, awaits_response)))
		return false;
	record = held->last->records + held->last->end;
	held->last->end += record_size;
	store_be32(record + RECORD_FPDU_SIZE, (uint32_t)fpdu->size);
	store_be16(record + RECORD_LENGTH, (uint16_t)fpdu->ulpdu.length);
	memcpy(record + RECORD_HEADER, fpdu->ulpdu.data, fpdu->ulpdu.length);
	return true;
}

bool rdmap_held_peek(const struct rdmap_held *held, struct mpa_fpdu *fpdu)
{
	uint8_t *record;

	if (!held->first)
		return false;
	record = held->first->records + held->first->start;
	fpdu->size = load_be32(record + RECORD_FPDU_SIZE);
	fpdu->ulpdu = (struct span){ record + RECORD_HEADER, load_be16(record + RECORD_LENGTH) };
	return true;
}

void rdmap_held_drop_first(struct rdmap_held *held, struct rdmap_hold_budget *budget)
{
	struct rdmap_held_block *block = held->first;

	block->start += RECORD_HEADER + load_be16(block->records + block->start + RECORD_LENGTH);
	if (block->start == block->end)
		drop_block(held, budget);
}

void rdmap_held_drop_all(struct rdmap_held *held, struct rdmap_hold_budget *budget)
{
	while (held->first)
		drop_block(held, budget);
}
