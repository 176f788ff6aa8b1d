/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One of our folders is read through a real stream whose descriptor is the stand-in. So dirfd(),
 * rewinddir() and closedir() work unchanged, and the file's offset is the position in the folder.
 */
#ifndef PRELOAD_SYSFS_LISTING_H
#define PRELOAD_SYSFS_LISTING_H

#include <dirent.h>

#include "preload/sysfs/tree.h"

/* Returns a stream that owns @fd, the stand-in for a folder. If it fails, @fd stays open. */
DIR *listing_open(int fd);
/* Returns the next entry of @folder, for which @fd stands, or NULL at its end. */
struct dirent *listing_next(const struct node *folder, int fd);
/* Returns the entry of @node, which lasts for ever, or NULL if the node is absent. */
struct dirent *listing_entry(const struct node *node);

#endif
