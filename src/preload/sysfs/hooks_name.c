/* SPDX-License-Identifier: BSD-2-Clause */
/* These hooks give a file's name, or change the working directory. */
#include <stdlib.h>
#include <unistd.h>

#include "preload/sysfs/hook.h"
#include "preload/sysfs/kernel.h"

SLOW_PATH ssize_t readlink_ours(int dirfd, const char *path, char *buffer, size_t size,
				ssize_t result)
{
	struct place place;
	char target[TREE_TEXT_MAX];
	int err;

	if (!path_find(dirfd, path, AT_SYMLINK_NOFOLLOW, &place))
		return result;
	if (!place.err && !place.node)
		return readlink(place.real, buffer, size);
	err = place.err ? place.err : place.node->kind == NODE_LINK ? 0 : -EINVAL;
	if (!err)
		err = node_text(place.node, target);
	if (err)
		return with_errno(err);
	size = min(size, strlen(target));
	memcpy(buffer, target, size);
	return (ssize_t)size;
}

static ssize_t after_readlink(int dirfd, const char *path, char *buffer, size_t size,
			      ssize_t result)
{
	/* A program may read a link over its own path. */
	bool path_is_lost = result >= 0 && (uintptr_t)path - (uintptr_t)buffer < size;

	return !path_is_lost && may_have_been_ours(dirfd, path, result < 0)
		       ? readlink_ours(dirfd, path, buffer, size, result)
		       : result;
}

HOOK(ssize_t, readlink, const char *path, char *buffer, size_t size)
{
	return after_readlink(AT_FDCWD, path, buffer, size, REAL(readlink)(path, buffer, size));
}

HOOK(ssize_t, readlinkat, int dirfd, const char *path, char *buffer, size_t size)
{
	return after_readlink(dirfd, path, buffer, size,
			      REAL(readlinkat)(dirfd, path, buffer, size));
}

HOOK(ssize_t, __readlink_chk, const char *path, char *buffer, size_t size, size_t room)
{
	return after_readlink(AT_FDCWD, path, buffer, size,
			      REAL(__readlink_chk)(path, buffer, size, room));
}

HOOK(ssize_t, __readlinkat_chk, int dirfd, const char *path, char *buffer, size_t size, size_t room)
{
	return after_readlink(dirfd, path, buffer, size,
			      REAL(__readlinkat_chk)(dirfd, path, buffer, size, room));
}

/* Gives the path of @node as getcwd() would: in @buffer, or else in memory that it allocates. */
static char *give_path(const struct node *node, char *buffer, size_t size)
{
	char path[TREE_TEXT_MAX];
	int err = node_path(node, path);

	if (!err && size && size <= strlen(path))
		err = -ERANGE;
	if (with_errno(err))
		return NULL;
	if (!buffer)
		buffer = malloc(max(size, strlen(path) + 1));
	return buffer ? memcpy(buffer, path, strlen(path) + 1) : NULL;
}

SLOW_PATH bool realpath_ours(const char *path, char **resolved)
{
	struct place place;

	if (!path_find(AT_FDCWD, path, 0, &place))
		return false;
	if (with_errno(place.err))
		*resolved = NULL;
	else if (place.node)
		*resolved = give_path(place.node, *resolved, *resolved ? PATH_MAX : 0);
	else
		*resolved = realpath(place.real, *resolved);
	return true;
}

/* The C library reads this path itself, so we may read it first. */
static bool resolves_here(const char *path, char **resolved)
{
	return path && may_be_ours(AT_FDCWD, path) && realpath_ours(path, resolved);
}

HOOK(char *, realpath, const char *path, char *resolved)
{
	return resolves_here(path, &resolved) ? resolved : REAL(realpath)(path, resolved);
}

HOOK(char *, __realpath_chk, const char *path, char *resolved, size_t room)
{
	return room >= PATH_MAX && resolves_here(path, &resolved)
		       ? resolved
		       : REAL(__realpath_chk)(path, resolved, room);
}

HOOK(char *, canonicalize_file_name, const char *path)
{
	char *resolved = NULL;

	return resolves_here(path, &resolved) ? resolved : REAL(canonicalize_file_name)(path);
}

static char *after_getcwd(char *buffer, size_t size, char *result)
{
	const struct node *node = !result && errno == ENOENT ? cwd_node() : NULL;

	return node ? give_path(node, buffer, size) : result;
}

HOOK(char *, getcwd, char *buffer, size_t size)
{
	return after_getcwd(buffer, size, REAL(getcwd)(buffer, size));
}

HOOK(char *, __getcwd_chk, char *buffer, size_t size, size_t room)
{
	return after_getcwd(buffer, size, REAL(__getcwd_chk)(buffer, size, room));
}

HOOK(char *, get_current_dir_name, void)
{
	return after_getcwd(NULL, 0, REAL(get_current_dir_name)());
}

static int enter(const struct node *node)
{
	return with_errno(node->kind == NODE_FOLDER ? cwd_enter(node) : -ENOTDIR);
}

static int entered_real(int result)
{
	if (!result)
		cwd_left();
	return result;
}

SLOW_PATH bool chdir_ours(const char *path, int *result)
{
	struct place place;

	if (!path_find(AT_FDCWD, path, 0, &place))
		return false;
	if (place.node)
		*result = enter(place.node);
	else
		*result =
			entered_real(with_errno(place.err ? place.err : KERNEL(chdir, place.real)));
	return true;
}

HOOK(int, chdir, const char *path)
{
	int result;

	if (must_look_first(AT_FDCWD, path) && chdir_ours(path, &result))
		return result;
	result = entered_real(REAL(chdir)(path));
	if (result && may_have_been_ours(AT_FDCWD, path, true))
		chdir_ours(path, &result);
	return result;
}

HOOK(int, fchdir, int fd)
{
	int result = entered_real(REAL(fchdir)(fd));
	const struct node *node = result && errno == ENOTDIR ? stand_in_node(fd) : NULL;

	return node ? enter(node) : result;
}
