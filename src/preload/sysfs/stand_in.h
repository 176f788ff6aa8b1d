/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A program that opens one of our files or folders gets a stand-in: a sealed file in memory, which
 * holds the text. Its time of modification says which node it stands for. So we keep no table of
 * descriptors, and they stay good through dup(), fork() and exec().
 */
#ifndef PRELOAD_SYSFS_STAND_IN_H
#define PRELOAD_SYSFS_STAND_IN_H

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

#endif
