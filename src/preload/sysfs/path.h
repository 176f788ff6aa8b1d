/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows a path, which may enter the tree and leave it again. */
#ifndef PRELOAD_SYSFS_PATH_H
#define PRELOAD_SYSFS_PATH_H

#include "preload/sysfs/tree.h"

/* A path leads to an error, or else to a node, or else out of the tree to a real file. */
struct place {
	int err;	 /* 0 or a negative errno */
	bool lacks_last; /* the error is only that the last name does not exist */
	const struct node *node;
	char real[PATH_MAX]; /* this is absolute */
};

/*
 * Returns false if @path, starting at @dirfd, never touches the tree. Of the @flags, only
 * AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH count. It leaves errno as it is, unless that
 * is how the real call failed to find one of our paths.
 */
bool path_find(int dirfd, const char *path, int flags, struct place *place);

/* Returns the host that @path names, starting at @dirfd, or NULL. It leaves errno as it is. */
const struct node *path_host(int dirfd, const char *path);

#endif
