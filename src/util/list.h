/* SPDX-License-Identifier: BSD-2-Clause */
/* A circular list whose nodes live inside their objects. A node on no list is an empty list. */
#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include <stdbool.h>

#include "util/macros.h"

struct list {
	struct list *prev, *next;
};

#define list_first(head, type, member) container_of((head)->next, type, member)

/* The body may remove @node, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @node */
#define list_for_each(node, head)                                                       \
	for (struct list *node = (head)->next, *after = (node)->next; (node) != (head); \
	     (node) = after, after = after->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void list_init(struct list *list)
{
	list->prev = list;
	list->next = list;
}

static inline bool list_empty(const struct list *list)
{
	return list->next == list;
}

static inline bool list_linked(const struct list *node)
{
	return !list_empty(node);
}

/* Puts @node just before @place. If @place is a list's head, @node becomes the last node. */
static inline void list_append(struct list *place, struct list *node)
{
	node->prev = place->prev;
	node->next = place;
	place->prev->next = node;
	place->prev = node;
}

/* Makes one list of the two that @one and @other are on. */
static inline void list_join(struct list *one, struct list *other)
{
	struct list *before = one->prev;

	one->prev = other->prev;
	one->prev->next = one;
	other->prev = before;
	before->next = other;
}

/* Takes @node off its list. It does nothing if @node is on no list. */
static inline void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

/* Takes the first node off a list that is not empty. */
static inline struct list *list_pop(struct list *head)
{
	struct list *node = head->next;

	head->next = node->next;
	head->next->prev = head;
	list_init(node);
	return node;
}

#endif
