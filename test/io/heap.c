/* SPDX-License-Identifier: BSD-2-Clause */
/* The heap gives timers back in order, and no change to it costs as much as a walk through them. */
#include "io/heap.h"

#include "support/data.h"

#define MANY 50000

static struct io_heap_node *pop_first(struct io_heap *heap)
{
	struct io_heap_node *node = heap->first;

	expect(node && io_heap_holds(node));
	io_heap_remove(heap, node);
	expect(!io_heap_holds(node));
	return node;
}

TEST(equal_deadlines_keep_their_order)
{
	struct io_heap_node nodes[300] = { 0 };
	struct io_heap heap = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		io_heap_add(&heap, &nodes[i], 2 - i % 3);
	for (size_t deadline = 0; deadline < 3; deadline++)
		for (size_t i = 2 - deadline; i < ARRAY_SIZE(nodes); i += 3)
			expect(pop_first(&heap) == &nodes[i]);
	expect(!heap.first);
}

struct entry {
	struct io_heap_node node;
	bool added;
	uint64_t deadline, step;
};

static const struct io_heap_node *search_first(const struct entry *entries, size_t count)
{
	const struct entry *first = NULL;

	for (const struct entry *at = entries; at < entries + count; at++)
		if (at->added && (!first || at->deadline < first->deadline ||
				  (at->deadline == first->deadline && at->step < first->step)))
			first = at;
	return first ? &first->node : NULL;
}

TEST(random_changes_agree_with_a_search)
{
	struct entry entries[200] = { 0 };
	struct io_heap heap = { 0 };
	uint64_t random = choose_seed();

	for (uint64_t step = 0; step < 100000; step++) {
		struct entry *entry = &entries[random_in(&random, 0, ARRAY_SIZE(entries) - 1)];

		if (heap.first && !random_in(&random, 0, 3))
			entry = container_of(heap.first, struct entry, node);
		entry->added = !entry->added;
		entry->step = step;
		entry->deadline = step / 16 + random_in(&random, 0, 40);
		if (entry->added)
			io_heap_add(&heap, &entry->node, entry->deadline);
		else
			io_heap_remove(&heap, &entry->node);
		expect_eq(io_heap_holds(&entry->node), entry->added);
		expect(heap.first == search_first(entries, ARRAY_SIZE(entries)));
	}
}

/*
 * A removal joins the node's children, so their number is its cost, whatever the machine's speed.
 */
static uint64_t count_children(const struct io_heap_node *node)
{
	uint64_t count = 0;

	for (node = node->child; node; node = node->next)
		count++;
	return count;
}

TEST(mixed_durations_cost_logarithmic_time)
{
	static const uint64_t durations[] = { 250, 1000, 2000000, 5000000, 10000000 };
	struct io_heap_node *nodes = scratch(MANY * sizeof(*nodes));
	struct io_heap heap = { 0 };
	uint64_t random = choose_seed(), now = 0, cost = 0, removals = 0;

	for (size_t i = 0; i < MANY; i++)
		io_heap_add(&heap, &nodes[i], now++ + durations[i % ARRAY_SIZE(durations)]);
	for (size_t i = 0; i < MANY; i++, removals++) {
		struct io_heap_node *node =
			i % 2 ? heap.first : &nodes[random_in(&random, 0, MANY - 1)];

		cost += count_children(node);
		io_heap_remove(&heap, node);
		io_heap_add(&heap, node, now++ + durations[random_in(&random, 0, 4)]);
	}
	for (uint64_t previous = 0; heap.first; removals++) {
		expect(heap.first->deadline >= previous);
		previous = heap.first->deadline;
		cost += count_children(heap.first);
		pop_first(&heap);
	}
	expect_eq(removals, 2 * MANY);
	/* The logarithm of MANY is 16. */
	expect(cost < removals * 2 * 16);
}
