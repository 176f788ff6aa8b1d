/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The soft limit is checked only as a descriptor gets its number. So we lift it for that moment,
 * and the program and its children go on with the limit that they chose.
 */
#include <fcntl.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

#include "os/descriptors.h"
#include "os/linux/descriptor.h"
#include "util/macros.h"

/* The kernel's table reaches to the highest number, and each fork() copies it. */
#define HIGHEST_START 65536
#define LOWEST_START (STDERR_FILENO + 1)

/* The lock guards all of these. */
static struct rlimit programs_limit;
static bool is_lifted;
static int spare = -1; /* A copy of this keeps a number for a descriptor that is yet to come. */
static int kept_number;

static void lift_limit(void)
{
	struct rlimit lifted = { 0 };

	getrlimit(RLIMIT_NOFILE, &programs_limit);
	lifted.rlim_cur = lifted.rlim_max = programs_limit.rlim_max;
	is_lifted = programs_limit.rlim_cur < lifted.rlim_cur &&
		    !prlimit(0, RLIMIT_NOFILE, &lifted, &programs_limit);
}

static void restore_limit(void)
{
	struct rlimit found;

	if (!is_lifted || prlimit(0, RLIMIT_NOFILE, &programs_limit, &found))
		return;
	/* Another thread has set a limit meanwhile, which must stand. */
	if (found.rlim_cur != programs_limit.rlim_max || found.rlim_max != programs_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &found);
}

/*
 * Private descriptors start at the soft limit, if the hard limit leaves as many numbers above it as
 * there are below. Otherwise they start at the first number that select(2) cannot use.
 */
static int first_number(void)
{
	rlim_t soft = programs_limit.rlim_cur;

	if (soft > HIGHEST_START || programs_limit.rlim_max / 2 < soft)
		return FD_SETSIZE;
	return (int)max(soft, FD_SETSIZE);
}

static int copy_from(int fd, int start)
{
	int copy;

	while ((copy = fcntl(fd, F_DUPFD_CLOEXEC, start)) >= 0 && descriptor_is_claimed(copy)) {
		close(copy);
		start = copy + 1;
	}
	return copy;
}

/* Under a low hard limit we have to share the program's numbers, and take the lowest ones last. */
static int copy_high(int fd)
{
	int start = first_number();
	bool must_share = programs_limit.rlim_max / 2 < (rlim_t)start;
	int copy = copy_from(fd, start);

	while (copy < 0 && must_share && start > LOWEST_START) {
		start = max(start / 2, LOWEST_START);
		copy = copy_from(fd, start);
	}
	return copy;
}

/* A forked child makes its own, since its program is free to close the one that it inherited. */
static bool has_spare(void)
{
	int low;

	if (spare >= 0 && os_descriptors_find((unsigned int)spare, (unsigned int)spare) == spare)
		return true;
	descriptor_close(&spare);
	low = eventfd(0, EFD_CLOEXEC);
	if (low < 0)
		return false;
	spare = descriptor_record(copy_high(low), false);
	close(low);
	return spare >= 0;
}

static void finish(void)
{
	restore_limit();
	os_descriptors_unlock();
}

/* The number is found first, because a connection that has been accepted cannot be put back. */
bool descriptor_make_room(void)
{
	if (!descriptor_lock())
		return true;
	lift_limit();
	kept_number = has_spare() ? copy_high(spare) : -1;
	if (kept_number >= 0)
		return true;
	finish();
	return false;
}

int descriptor_place(int result)
{
	int fd = result < 0 ? -errno : result;

	if (!descriptor_lock_holder())
		return descriptor_record(fd, false);
	if (fd >= 0) {
		fd = dup3(result, kept_number, O_CLOEXEC) < 0 ? -errno : kept_number;
		close(result);
	}
	if (fd < 0)
		close(kept_number);
	fd = descriptor_record(fd, false);
	finish();
	return fd;
}

bool descriptor_lend_spare(void (*use)(int argument), int argument)
{
	if (!descriptor_lock())
		return false;
	lift_limit();
	descriptor_close(&spare);
	use(argument);
	has_spare();
	finish();
	return true;
}

void os_descriptors_keep_high(void)
{
	descriptor_enable_lock();
	descriptor_lock();
	lift_limit();
	/* This grows the kernel's table, which takes milliseconds once the process has threads. */
	has_spare();
	finish();
}
