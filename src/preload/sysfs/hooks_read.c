/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A monitor keeps a counter's file open, and reads it from the start each time. Linux then makes
 * the text anew, and these hooks do the same.
 */
#include <stdio.h>

#include "preload/sysfs/hook.h"
#include "preload/sysfs/kernel.h"

/* Returns false, and sets errno, if the read must fail. An @offset of -1 means the file's own. */
SLOW_PATH bool prepare_ours(int fd, off_t offset)
{
	const struct node *node = stand_in_recall(fd);

	if (node && node->kind == NODE_FOLDER)
		return !with_errno(-EISDIR);
	if (node && node->is_live && !(offset < 0 ? KERNEL(lseek, fd, 0L, SEEK_CUR) : offset))
		stand_in_renew(fd, node);
	return true;
}

static bool prepare(int fd, off_t offset)
{
	return !stand_in_may_be_at(fd) || prepare_ours(fd, offset);
}

HOOK(ssize_t, read, int fd, void *buffer, size_t size)
{
	return prepare(fd, -1) ? REAL(read)(fd, buffer, size) : -1;
}

HOOK(ssize_t, __read_chk, int fd, void *buffer, size_t size, size_t room)
{
	return prepare(fd, -1) ? REAL(__read_chk)(fd, buffer, size, room) : -1;
}

#define DEFINE_PREAD(name)                                                              \
	HOOK(ssize_t, name, int fd, void *buffer, size_t size, off_t offset)            \
	{                                                                               \
		return prepare(fd, offset) ? REAL(name)(fd, buffer, size, offset) : -1; \
	}
BOTH_WIDTHS(DEFINE_PREAD, pread, pread64)

#define DEFINE_CHECKED_PREAD(name)                                                            \
	HOOK(ssize_t, name, int fd, void *buffer, size_t size, off_t offset, size_t room)     \
	{                                                                                     \
		return prepare(fd, offset) ? REAL(name)(fd, buffer, size, offset, room) : -1; \
	}
BOTH_WIDTHS(DEFINE_CHECKED_PREAD, __pread_chk, __pread64_chk)

/* No hook sees a stream's reads, so its text is made anew as it goes back to the start. */
static void before_stream_returns(FILE *file, bool returns)
{
	int err = errno, fd = returns ? fileno_unlocked(file) : -1;
	const struct node *node = stand_in_may_be_at(fd) ? stand_in_recall(fd) : NULL;

	if (node && node->is_live) {
		/* The stream would otherwise serve the old text from its buffer. */
		fflush(file);
		stand_in_renew(fd, node);
	}
	errno = err;
}

HOOK(void, rewind, FILE *file)
{
	before_stream_returns(file, true);
	REAL(rewind)(file);
}

#define DEFINE_FSEEK_WITH(name, type)                                       \
	HOOK(int, name, FILE *file, type offset, int whence)                \
	{                                                                   \
		before_stream_returns(file, !offset && whence == SEEK_SET); \
		return REAL(name)(file, offset, whence);                    \
	}
#define DEFINE_FSEEKO(name) DEFINE_FSEEK_WITH(name, off_t)
DEFINE_FSEEK_WITH(fseek, long)
BOTH_WIDTHS(DEFINE_FSEEKO, fseeko, fseeko64)
