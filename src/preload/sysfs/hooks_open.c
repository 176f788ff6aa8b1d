/* SPDX-License-Identifier: BSD-2-Clause */
/* These hooks open a file. */
#include <stdarg.h>
#include <stdio.h>

#include "preload/sysfs/hook.h"
#include "preload/sysfs/kernel.h"

static int open_place(const struct place *place, int flags, mode_t mode)
{
	if (place->err)
		return with_errno(place->lacks_last && (flags & O_CREAT) ? -EACCES : place->err);
	if (place->node)
		return with_errno(stand_in_open(place->node, flags));
	return with_errno(KERNEL(openat, AT_FDCWD, place->real, flags, mode));
}

static bool find(int dirfd, const char *path, int flags, struct place *place)
{
	return path_find(dirfd, path, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0, place);
}

/* If the path is ours, this replaces *@fd, which is what the real call has opened or else -1. */
SLOW_PATH bool open_ours(int dirfd, const char *path, int flags, mode_t mode, int *fd)
{
	struct place place;

	if (!find(dirfd, path, flags, &place))
		return false;
	if (*fd >= 0)
		kernel_close(*fd);
	if (*fd >= 0 && (flags & O_CREAT))
		undo_creation(&place, dirfd, path);
	*fd = open_place(&place, flags, mode);
	return true;
}

/* This is the body of a hook, whose real @call opens @path at @dirfd. */
#define OPEN(dirfd, path, flags, mode, call)                     \
	int fd = -1;                                             \
                                                                 \
	if (((flags)&O_CREAT) && must_look_first(dirfd, path) && \
	    open_ours(dirfd, path, flags, mode, &fd))            \
		return fd;                                       \
	fd = call;                                               \
	if (may_have_been_ours(dirfd, path, fd < 0))             \
		open_ours(dirfd, path, flags, mode, &fd);        \
	return fd

#define TAKE_MODE(flags)                                           \
	mode_t mode = 0;                                           \
	va_list args;                                              \
                                                                   \
	va_start(args, flags);                                     \
	if (((flags)&O_CREAT) || ((flags)&O_TMPFILE) == O_TMPFILE) \
		mode = va_arg(args, mode_t);                       \
	va_end(args)

#define DEFINE_OPEN(name)                                                         \
	HOOK(int, name, const char *path, int flags, ...)                         \
	{                                                                         \
		TAKE_MODE(flags);                                                 \
		OPEN(AT_FDCWD, path, flags, mode, REAL(name)(path, flags, mode)); \
	}
BOTH_WIDTHS(DEFINE_OPEN, open, open64)

#define DEFINE_OPENAT(name)                                                           \
	HOOK(int, name, int dirfd, const char *path, int flags, ...)                  \
	{                                                                             \
		TAKE_MODE(flags);                                                     \
		OPEN(dirfd, path, flags, mode, REAL(name)(dirfd, path, flags, mode)); \
	}
BOTH_WIDTHS(DEFINE_OPENAT, openat, openat64)

#define DEFINE_CHECKED_OPEN(name)                                        \
	HOOK(int, name, const char *path, int flags)                     \
	{                                                                \
		OPEN(AT_FDCWD, path, flags, 0, REAL(name)(path, flags)); \
	}
BOTH_WIDTHS(DEFINE_CHECKED_OPEN, __open_2, __open64_2)

#define DEFINE_CHECKED_OPENAT(name)                                          \
	HOOK(int, name, int dirfd, const char *path, int flags)              \
	{                                                                    \
		OPEN(dirfd, path, flags, 0, REAL(name)(dirfd, path, flags)); \
	}
BOTH_WIDTHS(DEFINE_CHECKED_OPENAT, __openat_2, __openat64_2)

#define DEFINE_CREAT(name)                                                                        \
	HOOK(int, name, const char *path, mode_t mode)                                            \
	{                                                                                         \
		OPEN(AT_FDCWD, path, O_CREAT | O_WRONLY | O_TRUNC, mode, REAL(name)(path, mode)); \
	}
BOTH_WIDTHS(DEFINE_CREAT, creat, creat64)

static int flags_of(const char *mode)
{
	int flags =
		*mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC);

	for (; *mode && *mode != ','; mode++) {
		if (*mode == '+')
			flags = (flags & ~O_ACCMODE) | O_RDWR;
		flags |= (*mode == 'e' ? O_CLOEXEC : 0) | (*mode == 'x' ? O_EXCL : 0);
	}
	return flags;
}

SLOW_PATH bool fopen_ours(const char *path, const char *mode, FILE **file)
{
	struct place place;
	int fd;

	if (!path_find(AT_FDCWD, path, 0, &place))
		return false;
	if (*file && *mode != 'r')
		undo_creation(&place, AT_FDCWD, path);
	if (*file)
		fclose(*file);
	fd = open_place(&place, flags_of(mode), 0666);
	*file = fd < 0 ? NULL : fdopen(fd, mode);
	if (fd >= 0 && !*file)
		kernel_close(fd);
	return true;
}

#define DEFINE_FOPEN(name)                                             \
	HOOK(FILE *, name, const char *path, const char *mode)         \
	{                                                              \
		FILE *file = NULL;                                     \
                                                                       \
		if (*mode != 'r' && must_look_first(AT_FDCWD, path) && \
		    fopen_ours(path, mode, &file))                     \
			return file;                                   \
		file = REAL(name)(path, mode);                         \
		if (may_have_been_ours(AT_FDCWD, path, !file))         \
			fopen_ours(path, mode, &file);                 \
		return file;                                           \
	}
BOTH_WIDTHS(DEFINE_FOPEN, fopen, fopen64)

typedef FILE *freopen_fn(const char *path, const char *mode, FILE *file);

/* The stream is opened on a real file, whose descriptor the stand-in then replaces. */
SLOW_PATH FILE *freopen_ours(freopen_fn *real, const char *path, const char *mode, FILE *file)
{
	struct place place;
	int fd, err, flags = flags_of(mode);

	if (!path_find(AT_FDCWD, path, 0, &place))
		return real(path, mode, file);
	if (!place.err && !place.node)
		return real(place.real, mode, file);
	fd = open_place(&place, flags | O_CLOEXEC, 0);
	err = errno;
	/* An empty path fails, and so closes the stream as any failure must. */
	file = real(fd < 0 ? "" : "/dev/null", mode, file);
	if (fd < 0) {
		errno = err;
		return NULL;
	}
	if (file)
		KERNEL(dup3, fd, fileno(file), flags & O_CLOEXEC);
	kernel_close(fd);
	return file;
}

/* A failure closes the stream, so here the real call cannot come first. */
#define DEFINE_FREOPEN(name)                                               \
	HOOK(FILE *, name, const char *path, const char *mode, FILE *file) \
	{                                                                  \
		if (path_is_readable(path) && may_be_ours(AT_FDCWD, path)) \
			return freopen_ours(REAL(name), path, mode, file); \
		return REAL(name)(path, mode, file);                       \
	}
BOTH_WIDTHS(DEFINE_FREOPEN, freopen, freopen64)
