/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/cq_entries.h"

#include <stdlib.h>

#include "util/assert.h"

bool cq_entries_init(struct cq_entries *entries, uint32_t depth)
{
	*entries = (struct cq_entries){ 0 };
	list_init(&entries->ready);
	list_init(&entries->delayed);
	return cq_entries_resize(entries, depth);
}

/* Makes the neighbours of a node that has been copied to @copy point to that copy. */
static void relink(struct list *copy)
{
	copy->prev->next = copy;
	copy->next->prev = copy;
}

static struct cq_entry *move_list(struct list *list, struct cq_entry *to)
{
	list_for_each(link, list) {
		*to = *container_of(link, struct cq_entry, link);
		relink(&to->link);
		if (to->source)
			relink(&to->source_link);
		else
			list_init(&to->source_link);
		to++;
	}
	return to;
}

bool cq_entries_resize(struct cq_entries *entries, uint32_t depth)
{
	struct cq_entry *pool = malloc((size_t)depth * sizeof(*pool));

	ASSERT(depth >= entries->count);
	if (!pool)
		return false;
	move_list(&entries->delayed, move_list(&entries->ready, pool));
	free(entries->pool);
	entries->pool = pool;
	entries->pool_used = entries->count;
	entries->depth = depth;
	list_init(&entries->spare);
	return true;
}

void cq_entries_free(struct cq_entries *entries)
{
	free(entries->pool);
}

void cq_entries_add(struct cq_entries *entries, const struct rnic_wc *wc, struct cq_source *source,
		    uint64_t due)
{
	struct cq_entry *entry =
		list_empty(&entries->spare)
			? &entries->pool[entries->pool_used++]
			: container_of(list_pop(&entries->spare), struct cq_entry, link);

	ASSERT(entries->count < entries->depth);
	entry->wc = *wc;
	entry->due = due;
	entry->source = source;
	entry->position = source->completed;
	entry->takes_place = true;
	source->places_taken++;
	list_append(&source->entries, &entry->source_link);
	list_append(due ? &entries->delayed : &entries->ready, &entry->link);
	entries->count++;
	entries->ready_count += !due;
}

const struct cq_entry *cq_entries_end_delay(struct cq_entries *entries)
{
	struct cq_entry *entry = container_of(list_pop(&entries->delayed), struct cq_entry, link);

	entry->due = 0;
	list_append(&entries->ready, &entry->link);
	entries->ready_count++;
	return entry;
}

void cq_entries_remove(struct cq_entries *entries, struct cq_entry *entry)
{
	if (entry->takes_place)
		entry->source->places_taken--;
	entries->count--;
	entries->ready_count -= !entry->due;
	list_remove(&entry->source_link);
	list_remove(&entry->link);
	/* The next entry to be added takes this one, which is still in the cache. */
	list_append(entries->spare.next, &entry->link);
}
