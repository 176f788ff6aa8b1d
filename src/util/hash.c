/* SPDX-License-Identifier: BSD-2-Clause */
#include "util/hash.h"

#include <stdlib.h>

static void link_node(struct hash *hash, struct hash_node *node)
{
	struct hash_node **bucket = &hash->buckets[node->key & (hash->size - 1)];

	node->next = *bucket;
	*bucket = node;
}

static bool grow(struct hash *hash)
{
	struct hash larger = { .size = hash->size ? 2 * hash->size : 64, .count = hash->count };

	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	larger.buckets = calloc(larger.size, sizeof(*larger.buckets));
	if (!larger.buckets)
		return false;
	for (uint32_t i = 0; i < hash->size; i++) {
		for (struct hash_node *node = hash->buckets[i], *next; node; node = next) {
			next = node->next;
			link_node(&larger, node);
		}
	}
	free(hash->buckets);
	*hash = larger;
	return true;
}

bool hash_add(struct hash *hash, struct hash_node *node, uint32_t key)
{
	if (hash->count == hash->size && !grow(hash))
		return false;
	node->key = key;
	link_node(hash, node);
	hash->count++;
	return true;
}

void hash_remove(struct hash *hash, struct hash_node *node)
{
	struct hash_node **link = &hash->buckets[node->key & (hash->size - 1)];

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	hash->count--;
}

void hash_free(struct hash *hash)
{
	free(hash->buckets);
	*hash = (struct hash){ 0 };
}
