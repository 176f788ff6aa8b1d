/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A hook replaces a function of the C library. It makes the real call first, so that the kernel
 * judges the arguments, bad pointers included. Only then does it read the path, and only a path
 * that may lead into the tree costs more than a search for one word.
 *
 * That much runs in signal handlers, after vfork() and before any constructor. So it takes no lock,
 * allocates nothing, and is built without the sanitizers.
 *
 * "The tree" is our files and folders (tree.h). A "host" is /dev or /sys/class, which holds some.
 */
#ifndef PRELOAD_SYSFS_HOOK_H
#define PRELOAD_SYSFS_HOOK_H

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/sysfs/cwd.h"
#include "preload/sysfs/path.h"
#include "preload/sysfs/stand_in.h"
#include "util/macros.h"

/* This is the function that a hook replaces. */
struct real_function {
	const char *name;
	void *_Atomic address;
};

/* Returns NULL if the C library has no such function. It leaves errno as it is. */
void *look_up_real(struct real_function *function);

static inline void *real_address(struct real_function *function)
{
	void *address = atomic_load_explicit(&function->address, memory_order_relaxed);

	return address ? address : look_up_real(function);
}

/*
 * Begins the definition of the hook for @name. In C it has another name, since the headers rename
 * some of these functions, and let the compiler assume that their arguments are not NULL.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define HOOK(type, name, ...)                                                                 \
	static struct real_function real_##name __attribute__((                               \
		used, section("real_functions"), aligned(sizeof(void *)))) = { #name, NULL }; \
	__attribute__((visibility("default"))) type hook_##name(__VA_ARGS__) __asm__(#name);  \
	type hook_##name(__VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

#define REAL(name) ((__typeof__(&hook_##name))real_address(&real_##name))

/* Where the plain functions have narrower structs than we are built with, they are left alone. */
#define HOOKS_PLAIN_WIDTH (__SIZEOF_LONG__ == 8)
#if HOOKS_PLAIN_WIDTH
#define BOTH_WIDTHS(define, plain, large) define(plain) define(large)
#else
#define BOTH_WIDTHS(define, plain, large) define(large)
#endif

/* The slow part of a hook has a large frame, which other paths must not pay for. */
#define SLOW_PATH static __attribute__((noinline, cold))

/* Returns whether @path, which must be readable, may lead into the tree. */
static inline bool may_be_ours(int dirfd, const char *path)
{
	return strstr(path, TREE_PREFIX) ||
	       (dirfd == AT_FDCWD && *path != '/' && cwd_may_be_ours());
}

/* Does the same after the real call, which may have @failed. */
static inline bool may_have_been_ours(int dirfd, const char *path, bool failed)
{
	if (!path)
		return false;
	if (!failed)
		return may_be_ours(dirfd, path);
	/* After any other error, the kernel may not have read the path. */
	switch (errno) {
	case ENOTDIR:
		/* The descriptor of one of our folders is a plain file to the kernel. */
		return dirfd != AT_FDCWD || may_be_ours(dirfd, path);
	case ENOENT:
	case EACCES:
	case EEXIST:
	case EISDIR:
	case ENODATA:
	case EOPNOTSUPP:
	case EPERM:
	case EROFS:
	case ESTALE:
		return may_be_ours(dirfd, path);
	default:
		return false;
	}
}

/* Asks the kernel whether @path can be read. It leaves errno as it is. */
bool path_is_readable(const char *path);

/*
 * A call that changes something cannot be made first if it might reach a real device's files, or
 * start from one of our folders. This returns whether that is so, and @path may be ours.
 */
bool must_look_first(int dirfd, const char *path);

/*
 * Root can really create /dev/infiniband. The real call has just created @path, so this removes it
 * if it has the name of one of our folders, and returns whether it did.
 */
bool undo_creation(const struct place *place, int dirfd, const char *path);

/* Returns @result, or sets errno and returns -1 if that is a negative errno. */
static inline int with_errno(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

#endif
