/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A program that opens one of our files or folders gets a stand-in: a sealed file in memory, which
 * holds the text. Its time of modification says which node it stands for. So we keep no table of
 * descriptors, and they stay good through dup(), fork() and exec().
 */
#ifndef PRELOAD_SYSFS_STAND_IN_H
#define PRELOAD_SYSFS_STAND_IN_H

#include <stdatomic.h>
#include <stdint.h>

#include "preload/sysfs/tree.h"

/* A stand-in was modified in this second of 1971. The nanoseconds are its node's number. */
#define STAND_IN_SECOND 0x2736f66

/* Does as open() with @flags would, but returns a negative errno if it fails. */
int stand_in_open(const struct node *node, int flags);

/* Returns the node that a file with these attributes stands for, or NULL. */
static inline const struct node *stand_in_recognise(uint64_t links, int64_t second, uint64_t nano)
{
	return !links && second == STAND_IN_SECOND ? tree_node(nano) : NULL;
}

/* Returns the node that @fd stands for, or NULL. It leaves errno as it is. */
const struct node *stand_in_node(int fd);

/* A flag is set for each number that a folder or a live file has been opened at. */
#define STAND_IN_NUMBERS 65536
extern atomic_bool stand_in_numbers[STAND_IN_NUMBERS];

static inline bool stand_in_may_be_at(int fd)
{
	return (unsigned int)fd < STAND_IN_NUMBERS &&
	       atomic_load_explicit(&stand_in_numbers[fd], memory_order_relaxed);
}

/* Does as stand_in_node() for a number that has its flag set, and clears a flag that is stale. */
const struct node *stand_in_recall(int fd);
/* Gives @fd, which stands for the file @node, its present text. It leaves errno as it is. */
void stand_in_renew(int fd, const struct node *node);

#endif
