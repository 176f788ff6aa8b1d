/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pairing heap keeps timers in the order of their deadlines. Its nodes live inside the timers, so
 * it never allocates. Adding takes constant time, and removing takes logarithmic time on average.
 */
#ifndef IO_HEAP_H
#define IO_HEAP_H

#include <stdbool.h>
#include <stdint.h>

/* A node that is all zeros is in no heap. */
struct io_heap_node {
	uint64_t deadline;
	uint64_t serial;	       /* This orders equal deadlines. It is 0 outside a heap. */
	struct io_heap_node *child;    /* This is the first of the node's children. */
	struct io_heap_node *next;     /* This is its next sibling. */
	struct io_heap_node *previous; /* This is the sibling before, or a first child's parent. */
};

/* A heap that is all zeros is empty. */
struct io_heap {
	struct io_heap_node *first; /* This node has the earliest deadline. */
	uint64_t last_serial;
};

/* Returns whether @node is in a heap. */
static inline bool io_heap_holds(const struct io_heap_node *node)
{
	return node->serial;
}

/* Adds a @node that is in no heap. It comes after all others with the same @deadline. */
void io_heap_add(struct io_heap *heap, struct io_heap_node *node, uint64_t deadline);
/* Removes a @node that is in @heap. */
void io_heap_remove(struct io_heap *heap, struct io_heap_node *node);

#endif
