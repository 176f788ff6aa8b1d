/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/heap.h"

#include <stddef.h>

#include "util/assert.h"

static bool comes_before(const struct io_heap_node *a, const struct io_heap_node *b)
{
	return a->deadline != b->deadline ? a->deadline < b->deadline : a->serial < b->serial;
}

/* Joins two trees, of which either may be NULL. The later root becomes the other's first child. */
static struct io_heap_node *join(struct io_heap_node *a, struct io_heap_node *b)
{
	struct io_heap_node *root, *child;

	if (!a || !b)
		return a ? a : b;
	root = comes_before(a, b) ? a : b;
	child = root == a ? b : a;
	child->previous = root;
	child->next = root->child;
	if (child->next)
		child->next->previous = child;
	root->child = child;
	return root;
}

/* Takes the first tree off a list of siblings, or returns NULL if the list is empty. */
static struct io_heap_node *pop(struct io_heap_node **siblings)
{
	struct io_heap_node *tree = *siblings;

	if (tree) {
		*siblings = tree->next;
		tree->next = tree->previous = NULL;
	}
	return tree;
}

/* Joining in pairs, and then from the last pair back, is what keeps later removals cheap. */
static struct io_heap_node *join_siblings(struct io_heap_node *siblings)
{
	struct io_heap_node *pairs = NULL, *root = NULL;

	while (siblings) {
		struct io_heap_node *pair = pop(&siblings);

		pair = join(pair, pop(&siblings));
		pair->next = pairs;
		pairs = pair;
	}
	while (pairs)
		root = join(root, pop(&pairs));
	return root;
}

static void cut_from_parent(struct io_heap_node *node)
{
	if (node->previous->child == node)
		node->previous->child = node->next;
	else
		node->previous->next = node->next;
	if (node->next)
		node->next->previous = node->previous;
}

void io_heap_add(struct io_heap *heap, struct io_heap_node *node, uint64_t deadline)
{
	ASSERT(!io_heap_holds(node));
	*node = (struct io_heap_node){ .deadline = deadline, .serial = ++heap->last_serial };
	heap->first = join(heap->first, node);
}

void io_heap_remove(struct io_heap *heap, struct io_heap_node *node)
{
	ASSERT(io_heap_holds(node));
	if (node == heap->first)
		heap->first = NULL;
	else
		cut_from_parent(node);
	heap->first = join(heap->first, join_siblings(node->child));
	*node = (struct io_heap_node){ 0 };
}
