/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/descriptor.h"

_Static_assert(sizeof(off_t) == sizeof(int64_t), "offsets need _FILE_OFFSET_BITS=64");

os_handle os_file_open(const char *path)
{
	int fd = DESCRIPTOR_OPEN(
		open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600));
	struct stat status;
	int err;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status))
		err = -errno;
	else if (!S_ISREG(status.st_mode))
		err = -ESPIPE;
	else
		return fd;
	descriptor_close(&fd);
	return err;
}

void os_file_close(os_handle file)
{
	descriptor_close(&file);
}

int64_t os_file_size(os_handle file)
{
	off_t size = lseek(file, 0, SEEK_END);

	return size < 0 ? -errno : size;
}

ptrdiff_t os_file_read(os_handle file, int64_t offset, void *bytes, size_t length)
{
	ssize_t got = pread(file, bytes, length, offset);

	return got < 0 ? -errno : got;
}

/* A write that starts at the limit on a file's size would kill the process with SIGXFSZ. */
static bool is_at_limit(int fd)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY &&
	       os_file_size(fd) >= (int64_t)limit.rlim_cur;
}

int os_file_append(os_handle file, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written;

		if (is_at_limit(file))
			return -EFBIG;
		written = write(file, (const char *)bytes + done, length - done);
		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int os_file_write_start(os_handle file, const void *bytes, size_t length)
{
	ssize_t written;
	int err;

	if (is_at_limit(file))
		return -EFBIG;
	/* With O_APPEND, Linux would ignore the offset. */
	if (fcntl(file, F_SETFL, 0))
		return -errno;
	written = pwrite(file, bytes, length, 0);
	err = written < 0 ? -errno : 0;
	if (fcntl(file, F_SETFL, O_APPEND))
		return -errno;
	if (err || (size_t)written == length)
		return err;
	return is_at_limit(file) ? -EFBIG : -ENOSPC;
}

int os_file_truncate(os_handle file, int64_t size)
{
	return ftruncate(file, size) ? -errno : 0;
}

/* These locks belong to one opening of the file, so two devices in one process keep apart too. */
static int lock_byte(int fd, short type, off_t offset)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1 };

	while (fcntl(fd, F_OFD_SETLK, &lock))
		if (errno != EINTR)
			return errno == EACCES ? -EAGAIN : -errno;
	return 0;
}

int os_file_lock(os_handle file, int64_t offset, bool shared)
{
	return lock_byte(file, shared ? F_RDLCK : F_WRLCK, offset);
}

void os_file_unlock(os_handle file, int64_t offset)
{
	lock_byte(file, F_UNLCK, offset);
}
