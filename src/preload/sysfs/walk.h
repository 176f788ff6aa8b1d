/* SPDX-License-Identifier: BSD-2-Clause */
/* These do what scandirat() and nftw() do, by calls that go through the hooks. */
#ifndef PRELOAD_SYSFS_WALK_H
#define PRELOAD_SYSFS_WALK_H

#include <dirent.h>
#include <ftw.h>

typedef int filter_fn(const struct dirent *entry);
typedef int compare_fn(const struct dirent **first, const struct dirent **second);
typedef int nftw_fn(const char *path, const struct stat *status, int type, struct FTW *where);
typedef int ftw_fn(const char *path, const struct stat *status, int type);

int walk_scan(int dirfd, const char *path, struct dirent ***list, filter_fn *filter,
	      compare_fn *compare);

/* It calls @visit, or if that is NULL, @old_visit as ftw() would. */
int walk_tree(const char *path, nftw_fn *visit, ftw_fn *old_visit, int flags);

#endif
