/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mark is a read lock on one byte of the file that stands for the network namespace. Every
 * process in the namespace opens the same inode, even from another container's /proc. The lock
 * belongs to the open file, and asking whether a range could be written finds any lock in it.
 */
#include "os/marks.h"

#include <errno.h>
#include <fcntl.h>

#include "os/linux/descriptor.h"
#include "util/macros.h"

_Static_assert(sizeof(off_t) == sizeof(uint64_t), "a mark is an offset in a file");

os_handle os_marks_open(void)
{
	return DESCRIPTOR_OPEN(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
}

void os_marks_close(os_handle marks)
{
	descriptor_close(&marks);
}

static int change(int fd, uint64_t mark, short type)
{
	struct flock lock = { .l_type = type, .l_start = (off_t)mark, .l_len = 1 };

	return fcntl(fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

int os_marks_set(os_handle marks, uint64_t mark)
{
	return change(marks, mark, F_RDLCK);
}

void os_marks_clear(os_handle marks, uint64_t mark)
{
	change(marks, mark, F_UNLCK);
}

int64_t os_marks_find(os_handle marks, uint64_t first, uint64_t last, bool foreign)
{
	struct flock lock = { .l_type = F_WRLCK,
			      .l_start = (off_t)first,
			      .l_len = (off_t)(last - first + 1) };

	/* F_GETLK asks on behalf of the process, to which even this open file is a stranger. */
	if (fcntl(marks, foreign ? F_OFD_GETLK : F_GETLK, &lock))
		return -errno;
	/* The kernel joins neighbouring locks, so the one that it reports may start too early. */
	return lock.l_type == F_UNLCK ? -ENOENT : max(lock.l_start, (off_t)first);
}
