/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These functions of the C library read folders by calls of its own, which no hook sees. For a path
 * that may be ours, they are given another way.
 */
#include <glob.h>

#include "preload/sysfs/hook.h"
#include "preload/sysfs/walk.h"

static bool ends_in(const char *path, const char *name)
{
	size_t end = strlen(path), length = strlen(name);

	while (end && path[end - 1] == '/')
		end--;
	return end >= length && !memcmp(path + end - length, name, length);
}

SLOW_PATH bool touches_tree(int dirfd, const char *path)
{
	struct place place;

	return path_find(dirfd, path, 0, &place);
}

/* Returns whether @path, which must be readable, is in the tree or is a host. */
static bool lists_ours(int dirfd, const char *path)
{
	return (may_be_ours(dirfd, path) && touches_tree(dirfd, path)) ||
	       ((ends_in(path, "dev") || ends_in(path, "class")) && path_host(dirfd, path));
}

#define DEFINE_SCANDIR(name)                                                        \
	HOOK(int, name, const char *path, struct dirent ***list, filter_fn *filter, \
	     compare_fn *compare)                                                   \
	{                                                                           \
		return lists_ours(AT_FDCWD, path)                                   \
			       ? walk_scan(AT_FDCWD, path, list, filter, compare)   \
			       : REAL(name)(path, list, filter, compare);           \
	}
BOTH_WIDTHS(DEFINE_SCANDIR, scandir, scandir64)

#define DEFINE_SCANDIRAT(name)                                                                 \
	HOOK(int, name, int dirfd, const char *path, struct dirent ***list, filter_fn *filter, \
	     compare_fn *compare)                                                              \
	{                                                                                      \
		int count;                                                                     \
                                                                                               \
		if (lists_ours(dirfd, path))                                                   \
			return walk_scan(dirfd, path, list, filter, compare);                  \
		count = REAL(name)(dirfd, path, list, filter, compare);                        \
		if (count < 0 && errno == ENOTDIR && stand_in_node(dirfd))                     \
			return walk_scan(dirfd, path, list, filter, compare);                  \
		return count;                                                                  \
	}
BOTH_WIDTHS(DEFINE_SCANDIRAT, scandirat, scandirat64)

static bool walks_ours(const char *path)
{
	return may_be_ours(AT_FDCWD, path) && touches_tree(AT_FDCWD, path);
}

#define DEFINE_NFTW(name)                                                              \
	HOOK(int, name, const char *path, nftw_fn *visit, int descriptors, int flags)  \
	{                                                                              \
		return walks_ours(path) ? walk_tree(path, visit, NULL, flags)          \
					: REAL(name)(path, visit, descriptors, flags); \
	}
BOTH_WIDTHS(DEFINE_NFTW, nftw, nftw64)

#define DEFINE_FTW(name)                                                        \
	HOOK(int, name, const char *path, ftw_fn *visit, int descriptors)       \
	{                                                                       \
		return walks_ours(path) ? walk_tree(path, NULL, visit, 0)       \
					: REAL(name)(path, visit, descriptors); \
	}
BOTH_WIDTHS(DEFINE_FTW, ftw, ftw64)

typedef int glob_error_fn(const char *path, int err);
typedef int glob_fn(const char *pattern, int flags, glob_error_fn *on_error, glob_t *found);

static void *glob_open(const char *path)
{
	return opendir(path);
}

static struct dirent *glob_read(void *stream)
{
	return readdir(stream);
}

static void glob_close(void *stream)
{
	closedir(stream);
}

static bool may_match_ours(const char *pattern)
{
	return may_be_ours(AT_FDCWD, pattern) || strstr(pattern, "sys/") ||
	       strstr(pattern, "dev/") || strstr(pattern, "class/");
}

/* glob() can be told which functions to read folders with, and these ones go through the hooks. */
static int glob_through_hooks(glob_fn *real, const char *pattern, int flags,
			      glob_error_fn *on_error, glob_t *found)
{
	int result;

	if (!pattern || !found || (flags & GLOB_ALTDIRFUNC) || !may_match_ours(pattern))
		return real(pattern, flags, on_error, found);
	found->gl_opendir = glob_open;
	found->gl_readdir = glob_read;
	found->gl_closedir = glob_close;
	found->gl_stat = stat;
	found->gl_lstat = lstat;
	result = real(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
	found->gl_flags &= ~GLOB_ALTDIRFUNC;
	return result;
}

#define DEFINE_GLOB(name)                                                                       \
	HOOK(int, name, const char *pattern, int flags, glob_error_fn *on_error, glob_t *found) \
	{                                                                                       \
		return glob_through_hooks(REAL(name), pattern, flags, on_error, found);         \
	}
BOTH_WIDTHS(DEFINE_GLOB, glob, glob64)
