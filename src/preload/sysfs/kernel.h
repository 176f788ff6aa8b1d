/* SPDX-License-Identifier: BSD-2-Clause */
/* These calls reach the kernel past our own hooks. Each returns a negative errno if it fails. */
#ifndef PRELOAD_SYSFS_KERNEL_H
#define PRELOAD_SYSFS_KERNEL_H

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KERNEL(name, ...) kernel_result(syscall(SYS_##name, __VA_ARGS__))

static inline int kernel_result(long result)
{
	return result < 0 ? -errno : (int)result;
}

static inline int kernel_access(int dirfd, const char *path)
{
	return KERNEL(faccessat, dirfd, path, F_OK);
}

static inline int kernel_open(const char *path, int flags)
{
	return KERNEL(openat, AT_FDCWD, path, flags, 0);
}

static inline void kernel_close(int fd)
{
	int err = errno;

	syscall(SYS_close, fd);
	errno = err;
}

static inline int kernel_stat_at(int dirfd, const char *path, struct stat *status, int flags)
{
#ifdef SYS_newfstatat
	return KERNEL(newfstatat, dirfd, path, status, flags);
#else
	return KERNEL(fstatat64, dirfd, path, status, flags);
#endif
}

/* With an empty @path, this describes @dirfd itself. */
static inline int kernel_stat(int dirfd, const char *path, struct stat *status)
{
	return kernel_stat_at(dirfd, path, status, AT_EMPTY_PATH);
}

#endif
