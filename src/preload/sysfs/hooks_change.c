/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These hooks keep the tree read-only. Without them a change would fail as if nothing were there,
 * or would reach the files of a real device.
 */
#include "preload/sysfs/hook.h"
#include "preload/sysfs/kernel.h"

enum change {
	ALTERS,
	CREATES,
	REPLACES,
};

/* Returns the error for a @change at @place, or 0 if that is outside the tree. */
static int refusal(const struct place *place, enum change change)
{
	if (place->err)
		return place->lacks_last && change != ALTERS ? -EACCES : place->err;
	if (!place->node)
		return 0;
	return change == CREATES ? -EEXIST : -EACCES;
}

#define UNWRAP(...) __VA_ARGS__

/* The hook's @parameters include `path`, which starts at @dirfd. @arguments passes them all on. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_CHANGE(name, change, dirfd, flags, parameters, arguments)                        \
	SLOW_PATH bool name##_ours(int *result, UNWRAP parameters);                             \
	HOOK(int, name, UNWRAP parameters)                                                      \
	{                                                                                       \
		int result = -1;                                                                \
                                                                                                \
		if (must_look_first(dirfd, path) && name##_ours(&result, UNWRAP arguments))     \
			return result;                                                          \
		result = REAL(name) arguments;                                                  \
		if ((result || (change) == CREATES) && may_have_been_ours(dirfd, path, result)) \
			name##_ours(&result, UNWRAP arguments);                                 \
		return result;                                                                  \
	}                                                                                       \
	static bool name##_ours(int *result, UNWRAP parameters)                                 \
	{                                                                                       \
		struct place place;                                                             \
                                                                                                \
		if (!path_find(dirfd, path, flags, &place))                                     \
			return false;                                                           \
		if (!*result && !undo_creation(&place, dirfd, path))                            \
			return true;                                                            \
		path = place.real;                                                              \
		*result = with_errno(refusal(&place, change)) ? -1 : REAL(name) arguments;      \
		return true;                                                                    \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

#define ON_LINK AT_SYMLINK_NOFOLLOW

DEFINE_CHANGE(unlink, ALTERS, AT_FDCWD, ON_LINK, (const char *path), (path))
DEFINE_CHANGE(rmdir, ALTERS, AT_FDCWD, ON_LINK, (const char *path), (path))
DEFINE_CHANGE(remove, ALTERS, AT_FDCWD, ON_LINK, (const char *path), (path))
DEFINE_CHANGE(unlinkat, ALTERS, dirfd, ON_LINK, (int dirfd, const char *path, int flags),
	      (dirfd, path, flags))

DEFINE_CHANGE(mkdir, CREATES, AT_FDCWD, ON_LINK, (const char *path, mode_t mode), (path, mode))
DEFINE_CHANGE(mkdirat, CREATES, dirfd, ON_LINK, (int dirfd, const char *path, mode_t mode),
	      (dirfd, path, mode))
DEFINE_CHANGE(symlink, CREATES, AT_FDCWD, ON_LINK, (const char *target, const char *path),
	      (target, path))
DEFINE_CHANGE(symlinkat, CREATES, dirfd, ON_LINK, (const char *target, int dirfd, const char *path),
	      (target, dirfd, path))

DEFINE_CHANGE(chmod, ALTERS, AT_FDCWD, 0, (const char *path, mode_t mode), (path, mode))
DEFINE_CHANGE(fchmodat, ALTERS, dirfd, flags, (int dirfd, const char *path, mode_t mode, int flags),
	      (dirfd, path, mode, flags))
DEFINE_CHANGE(chown, ALTERS, AT_FDCWD, 0, (const char *path, uid_t user, gid_t group),
	      (path, user, group))
DEFINE_CHANGE(lchown, ALTERS, AT_FDCWD, ON_LINK, (const char *path, uid_t user, gid_t group),
	      (path, user, group))
DEFINE_CHANGE(fchownat, ALTERS, dirfd, flags,
	      (int dirfd, const char *path, uid_t user, gid_t group, int flags),
	      (dirfd, path, user, group, flags))

#define DEFINE_TRUNCATE(name) \
	DEFINE_CHANGE(name, ALTERS, AT_FDCWD, 0, (const char *path, off_t length), (path, length))
BOTH_WIDTHS(DEFINE_TRUNCATE, truncate, truncate64)

/* If either path is ours, this sets *@result. */
SLOW_PATH bool rename_ours(int from_dir, const char *from, int to_dir, const char *to,
			   unsigned int flags, int *result)
{
	struct place source, target;
	bool source_is_ours, target_is_ours;
	int err;

	if (!path_is_readable(from) || !path_is_readable(to))
		return false;
	source_is_ours = path_find(from_dir, from, ON_LINK, &source);
	target_is_ours = path_find(to_dir, to, ON_LINK, &target);
	if (!source_is_ours && !target_is_ours)
		return false;
	err = source_is_ours ? refusal(&source, ALTERS) : 0;
	if (!err && target_is_ours)
		err = refusal(&target, REPLACES);
	if (!err)
		err = KERNEL(renameat2, from_dir, source_is_ours ? source.real : from, to_dir,
			     target_is_ours ? target.real : to, flags);
	*result = with_errno(err);
	return true;
}

/* The kernel can fail on the first path before it has read the second. */
static bool rename_may_have_been_ours(int from_dir, const char *from, int to_dir, const char *to)
{
	return may_have_been_ours(from_dir, from, true) ||
	       ((errno == ENOENT || errno == ENOTDIR) && path_is_readable(to) &&
		may_have_been_ours(to_dir, to, true));
}

#define RENAME(from_dir, to_dir, flags, call)                                   \
	int result;                                                             \
                                                                                \
	if ((must_look_first(from_dir, from) || must_look_first(to_dir, to)) && \
	    rename_ours(from_dir, from, to_dir, to, flags, &result))            \
		return result;                                                  \
	result = call;                                                          \
	if (result && rename_may_have_been_ours(from_dir, from, to_dir, to))    \
		rename_ours(from_dir, from, to_dir, to, flags, &result);        \
	return result

HOOK(int, rename, const char *from, const char *to)
{
	RENAME(AT_FDCWD, AT_FDCWD, 0, REAL(rename)(from, to));
}

HOOK(int, renameat, int from_dir, const char *from, int to_dir, const char *to)
{
	RENAME(from_dir, to_dir, 0, REAL(renameat)(from_dir, from, to_dir, to));
}

HOOK(int, renameat2, int from_dir, const char *from, int to_dir, const char *to, unsigned int flags)
{
	RENAME(from_dir, to_dir, flags, REAL(renameat2)(from_dir, from, to_dir, to, flags));
}
