/* SPDX-License-Identifier: BSD-2-Clause */
/* These hooks ask about a file. Each slow part is given the real call's result, to keep or not. */
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "preload/sysfs/hook.h"
#include "preload/sysfs/kernel.h"

static int describe_stand_in(int result, struct stat *status)
{
	const struct node *node =
		result ? NULL
		       : stand_in_recognise(status->st_nlink, status->st_mtim.tv_sec,
					    status->st_mtim.tv_nsec);

	if (node)
		node_status(node, status);
	return result;
}

SLOW_PATH int stat_ours(int dirfd, const char *path, int flags, struct stat *status, int result)
{
	struct place place;

	if (!path_find(dirfd, path, flags, &place))
		return result;
	if (place.err)
		return with_errno(place.err);
	if (!place.node)
		return fstatat(AT_FDCWD, place.real, status, flags);
	node_status(place.node, status);
	return 0;
}

static int after_stat(int dirfd, const char *path, int flags, struct stat *status, int result)
{
	if (may_have_been_ours(dirfd, path, result))
		return stat_ours(dirfd, path, flags, status, result);
	return describe_stand_in(result, status);
}

/*
 * Since glibc 2.33 a program calls stat() itself. Before, it called __xstat(), and there was no
 * other. A C library may hide either kind from dlsym(), and the kernel then serves.
 */
#define REAL_STAT(name, dirfd, path, flags, status, ...) \
	(REAL(name) ? REAL(name)(__VA_ARGS__)            \
		    : with_errno(kernel_stat_at(dirfd, path, status, flags)))

#define STAT(name, dirfd, path, flags, ...)           \
	return after_stat(dirfd, path, flags, status, \
			  REAL_STAT(name, dirfd, path, flags, status, __VA_ARGS__))
#define FSTAT(name, ...)                                                                      \
	return describe_stand_in(REAL_STAT(name, fd, "", AT_EMPTY_PATH, status, __VA_ARGS__), \
				 status)

#define DEFINE_STATS(stat_name, lstat_name, fstat_name, at_name)                        \
	HOOK(int, stat_name, const char *path, struct stat *status)                     \
	{                                                                               \
		STAT(stat_name, AT_FDCWD, path, 0, path, status);                       \
	}                                                                               \
	HOOK(int, lstat_name, const char *path, struct stat *status)                    \
	{                                                                               \
		STAT(lstat_name, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, path, status);    \
	}                                                                               \
	HOOK(int, fstat_name, int fd, struct stat *status)                              \
	{                                                                               \
		FSTAT(fstat_name, fd, status);                                          \
	}                                                                               \
	HOOK(int, at_name, int dirfd, const char *path, struct stat *status, int flags) \
	{                                                                               \
		STAT(at_name, dirfd, path, flags, dirfd, path, status, flags);          \
	}

#define DEFINE_OLD_STATS(stat_name, lstat_name, fstat_name, at_name)                          \
	HOOK(int, stat_name, int version, const char *path, struct stat *status)              \
	{                                                                                     \
		STAT(stat_name, AT_FDCWD, path, 0, version, path, status);                    \
	}                                                                                     \
	HOOK(int, lstat_name, int version, const char *path, struct stat *status)             \
	{                                                                                     \
		STAT(lstat_name, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, version, path, status); \
	}                                                                                     \
	HOOK(int, fstat_name, int version, int fd, struct stat *status)                       \
	{                                                                                     \
		FSTAT(fstat_name, version, fd, status);                                       \
	}                                                                                     \
	HOOK(int, at_name, int version, int dirfd, const char *path, struct stat *status,     \
	     int flags)                                                                       \
	{                                                                                     \
		STAT(at_name, dirfd, path, flags, version, dirfd, path, status, flags);       \
	}

DEFINE_STATS(stat64, lstat64, fstat64, fstatat64)
DEFINE_OLD_STATS(__xstat64, __lxstat64, __fxstat64, __fxstatat64)
#if HOOKS_PLAIN_WIDTH
DEFINE_STATS(stat, lstat, fstat, fstatat)
DEFINE_OLD_STATS(__xstat, __lxstat, __fxstat, __fxstatat)
#endif

static int node_statx(const struct node *node, struct statx *extended)
{
	struct stat status;

	node_status(node, &status);
	*extended = (struct statx){
		.stx_mask = STATX_BASIC_STATS,
		.stx_blksize = status.st_blksize,
		.stx_nlink = status.st_nlink,
		.stx_mode = status.st_mode,
		.stx_ino = status.st_ino,
		.stx_size = status.st_size,
		.stx_blocks = status.st_blocks,
		.stx_atime.tv_sec = status.st_atime,
		.stx_ctime.tv_sec = status.st_ctime,
		.stx_mtime.tv_sec = status.st_mtime,
		.stx_rdev_major = major(status.st_rdev),
		.stx_rdev_minor = minor(status.st_rdev),
		.stx_dev_major = major(status.st_dev),
		.stx_dev_minor = minor(status.st_dev),
	};
	return 0;
}

SLOW_PATH int statx_ours(int dirfd, const char *path, int flags, unsigned int mask,
			 struct statx *status, int result)
{
	struct place place;

	if (!path_find(dirfd, path, flags, &place))
		return result;
	if (place.err)
		return with_errno(place.err);
	return place.node ? node_statx(place.node, status)
			  : statx(AT_FDCWD, place.real, flags, mask, status);
}

HOOK(int, statx, int dirfd, const char *path, int flags, unsigned int mask, struct statx *status)
{
	int result = REAL(statx)(dirfd, path, flags, mask, status);
	const struct node *node;

	if (may_have_been_ours(dirfd, path, result))
		return statx_ours(dirfd, path, flags, mask, status, result);
	/* The kernel may leave out a time that was not asked for, so we ask again. */
	node = !result && !status->stx_nlink && (!path || !*path) ? stand_in_node(dirfd) : NULL;
	return node ? node_statx(node, status) : result;
}

SLOW_PATH int access_ours(int dirfd, const char *path, int mode, int flags, int result)
{
	struct place place;
	struct stat status;

	if (!path_find(dirfd, path, flags, &place))
		return result;
	if (place.err)
		return with_errno(place.err);
	if (!place.node)
		return faccessat(AT_FDCWD, place.real, mode, flags);
	/* Everyone has the same rights, root too. */
	node_status(place.node, &status);
	return with_errno(mode & ~status.st_mode & S_IRWXO ? -EACCES : 0);
}

static int after_access(int dirfd, const char *path, int mode, int flags, int result)
{
	return may_have_been_ours(dirfd, path, result)
		       ? access_ours(dirfd, path, mode, flags, result)
		       : result;
}

#define DEFINE_ACCESS(name, flags)                                                        \
	HOOK(int, name, const char *path, int mode)                                       \
	{                                                                                 \
		return after_access(AT_FDCWD, path, mode, flags, REAL(name)(path, mode)); \
	}
DEFINE_ACCESS(access, 0)
DEFINE_ACCESS(eaccess, AT_EACCESS)
DEFINE_ACCESS(euidaccess, AT_EACCESS)

HOOK(int, faccessat, int dirfd, const char *path, int mode, int flags)
{
	return after_access(dirfd, path, mode, flags, REAL(faccessat)(dirfd, path, mode, flags));
}

/* Returns the real file that is on the same file system as @place would be. */
static const char *neighbour_of(const struct place *place)
{
	const struct node *node = place->node;

	while (node && node->kind != NODE_HOST)
		node = node_parent(node);
	return node ? node->name : place->real;
}

#define DEFINE_FILE_SYSTEM(name, type)                                        \
	SLOW_PATH int name##_ours(const char *path, type status, int result); \
	HOOK(int, name, const char *path, type status)                        \
	{                                                                     \
		int result = REAL(name)(path, status);                        \
                                                                              \
		return may_have_been_ours(AT_FDCWD, path, result)             \
			       ? name##_ours(path, status, result)            \
			       : result;                                      \
	}                                                                     \
	static int name##_ours(const char *path, type status, int result)     \
	{                                                                     \
		struct place place;                                           \
                                                                              \
		if (!path_find(AT_FDCWD, path, 0, &place))                    \
			return result;                                        \
		return place.err ? with_errno(place.err)                      \
				 : REAL(name)(neighbour_of(&place), status);  \
	}
#define DEFINE_STATFS(name) DEFINE_FILE_SYSTEM(name, void *)
BOTH_WIDTHS(DEFINE_STATFS, statfs, statfs64)
BOTH_WIDTHS(DEFINE_STATFS, statvfs, statvfs64)

/* No node has an extended attribute. Without a @name, this lists them. */
SLOW_PATH ssize_t xattr_ours(const char *path, int flags, const char *name, void *value,
			     size_t size, ssize_t result)
{
	struct place place;

	if (!path_find(AT_FDCWD, path, flags, &place))
		return result;
	if (place.err || place.node)
		return with_errno(place.err ? place.err : name ? -ENODATA : 0);
	if (name)
		return (flags ? lgetxattr : getxattr)(place.real, name, value, size);
	return (flags ? llistxattr : listxattr)(place.real, value, size);
}

static ssize_t after_xattr(const char *path, int flags, const char *name, void *value, size_t size,
			   ssize_t result)
{
	return may_have_been_ours(AT_FDCWD, path, result < 0)
		       ? xattr_ours(path, flags, name, value, size, result)
		       : result;
}

#define DEFINE_XATTRS(get, list, flags)                                                            \
	HOOK(ssize_t, get, const char *path, const char *name, void *value, size_t size)           \
	{                                                                                          \
		return after_xattr(path, flags, name, value, size,                                 \
				   REAL(get)(path, name, value, size));                            \
	}                                                                                          \
	HOOK(ssize_t, list, const char *path, char *names, size_t size)                            \
	{                                                                                          \
		return after_xattr(path, flags, NULL, names, size, REAL(list)(path, names, size)); \
	}
DEFINE_XATTRS(getxattr, listxattr, 0)
DEFINE_XATTRS(lgetxattr, llistxattr, AT_SYMLINK_NOFOLLOW)
