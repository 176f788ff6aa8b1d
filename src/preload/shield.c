/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A card's connections need no descriptors, so a program may close all that it does not know. These
 * replacements for the C library's calls treat the device's private descriptors as if they were not
 * there.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <softrnic/descriptors.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/abi.h"
#include "util/macros.h"

/* Older headers lack CLOSE_RANGE_CLOEXEC, and the last two functions. */
#define ONLY_ON_EXEC (1 << 2)
/* The C libraries name the parameters in ways of their own. */
/* NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-*) */
int close_range(unsigned int first, unsigned int last, int flags);
void closefrom(int first);

enum call {
	CLOSE,
	DUP2,
	DUP3,
	CLOSEFROM,
	CALLS,
};

static void *next(enum call call)
{
	static const char *const names[CALLS] = { "close", "dup2", "dup3", "closefrom" };
	static void *_Atomic found[CALLS];

	if (!found[call])
		found[call] = dlsym(RTLD_NEXT, names[call]);
	return found[call];
}

/* A signal handler must not call dlsym(). Only an earlier constructor can come before this. */
__attribute__((constructor)) static void find_next_calls(void)
{
	for (enum call call = 0; call < CALLS; call++)
		next(call);
}

static bool is_private(int fd)
{
	return fd >= 0 && rnic_find_descriptor((unsigned int)fd, (unsigned int)fd) >= 0;
}

static int unlock(int result)
{
	int err = errno;

	rnic_unlock_descriptors();
	errno = err;
	return result;
}

static int refuse(int err)
{
	errno = err;
	return -1;
}

static bool lock(void)
{
	int err = errno;
	bool locked = rnic_lock_descriptors();

	errno = err;
	return locked;
}

/*
 * The close itself may block, so it comes after the lock. A number that is open and not ours cannot
 * become ours by then, but a free one could.
 */
EXPORT int close(int fd)
{
	int (*next_close)(int) = next(CLOSE);

	if (lock() && unlock(is_private(fd) || fcntl(fd, F_GETFD) < 0))
		return refuse(EBADF);
	return next_close(fd);
}

/* Beyond the soft limit, the kernel would refuse the number anyway. */
static int refuse_to_replace(int fd)
{
	struct rlimit limit;

	return refuse(!getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd >= limit.rlim_cur ? EBADF
											: EBUSY);
}

EXPORT int dup2(int from, int to)
{
	int (*next_dup2)(int, int) = next(DUP2);

	if (!lock())
		return next_dup2(from, to);
	return unlock(is_private(to) ? refuse_to_replace(to) : next_dup2(from, to));
}

EXPORT int dup3(int from, int to, int flags)
{
	int (*next_dup3)(int, int, int) = next(DUP3);

	if (!lock())
		return next_dup3(from, to, flags);
	return unlock(is_private(to) ? refuse_to_replace(to) : next_dup3(from, to, flags));
}

static int close_all(unsigned int first, unsigned int last, int flags)
{
	return (int)syscall(SYS_close_range, first, last, flags);
}

EXPORT int close_range(unsigned int first, unsigned int last, int flags)
{
	if (first > last || (flags & ONLY_ON_EXEC) || !lock())
		return close_all(first, last, flags);
	for (int ours; (ours = rnic_find_descriptor(first, last)) >= 0; first = ours + 1U)
		if ((unsigned int)ours > first && close_all(first, ours - 1U, flags))
			return unlock(-1);
	return unlock(first > last ? 0 : close_all(first, last, flags));
}

/* Kernels before 5.9, and some filters, refuse to close a range. */
static void close_each(int first, int end)
{
	if (first < end && close_all((unsigned int)first, end - 1U, 0))
		for (int fd = first; fd < end; fd++)
			close(fd);
}

EXPORT void closefrom(int first)
{
	void (*next_closefrom)(int) = next(CLOSEFROM);
	bool locked = lock();

	first = max(first, 0);
	for (int ours; (ours = rnic_find_descriptor((unsigned int)first, UINT_MAX)) >= 0;
	     first = ours + 1)
		close_each(first, ours);
	if (next_closefrom)
		next_closefrom(first);
	else
		close_each(first, (int)sysconf(_SC_OPEN_MAX));
	if (locked)
		unlock(0);
}
/* NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-*) */
