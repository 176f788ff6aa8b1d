/* SPDX-License-Identifier: BSD-2-Clause */
/* A hash table whose nodes live inside their objects. Keys must be spread in their low bits. */
#ifndef UTIL_HASH_H
#define UTIL_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_node {
	struct hash_node *next;
	uint32_t key;
};

/* A struct of all zeros is an empty table. */
struct hash {
	struct hash_node **buckets;
	uint32_t size; /* 0, or a power of two */
	uint32_t count;
};

static inline struct hash_node *hash_find(const struct hash *hash, uint32_t key)
{
	struct hash_node *node = hash->size ? hash->buckets[key & (hash->size - 1)] : NULL;

	while (node && node->key != key)
		node = node->next;
	return node;
}

/* Adds @node under @key. It fails only for lack of memory, and never right after a removal. */
bool hash_add(struct hash *hash, struct hash_node *node, uint32_t key);
/* Removes @node, which must be in the table. */
void hash_remove(struct hash *hash, struct hash_node *node);
/* Frees the buckets and leaves an empty table. The nodes belong to the caller. */
void hash_free(struct hash *hash);

#endif
