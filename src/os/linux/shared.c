/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The memory is a memfd that descendants inherit. Launchers close what they do not know, so a
 * process that lacks it opens that of another through /proc.
 */
#include "os/shared.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/descriptor.h"
#include "os/processes.h"

/* A name is these four numbers, with a colon after each but the last. */
enum name_part {
	HOLDER,
	NUMBER,
	DEVICE,
	INODE,
	NAME_PARTS,
};

static bool parse(const char *name, uint64_t parts[NAME_PARTS])
{
	for (int i = 0; i < NAME_PARTS; i++) {
		char *end;

		parts[i] = strtoull(name, &end, 10);
		if (end == name || *end != (i == INODE ? '\0' : ':'))
			return false;
		name = end + 1;
	}
	return parts[HOLDER] <= INT_MAX && parts[NUMBER] <= INT_MAX;
}

static bool is_named(const struct stat *status, const uint64_t parts[NAME_PARTS])
{
	return status->st_dev == parts[DEVICE] && status->st_ino == parts[INODE] &&
	       S_ISREG(status->st_mode) && !status->st_nlink;
}

static bool holds(int fd, const uint64_t parts[NAME_PARTS])
{
	struct stat status;

	return !fstat(fd, &status) && is_named(&status, parts);
}

os_handle os_shared_create(const char *label, int64_t size)
{
	int fd = DESCRIPTOR_OPEN(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	struct rlimit limit;
	int err;

	if (fd < 0)
		return fd;
	/* To go beyond this limit would kill the process. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < (rlim_t)size)
		size = (int64_t)limit.rlim_cur;
	/* If it could shrink, those who have it mapped would crash. */
	if (!fchmod(fd, 0600) && !ftruncate(fd, size) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return fd;
	err = -errno;
	descriptor_close(&fd);
	return err;
}

/* The id may be another process's by now, so a file is opened only once it is known to be ours. */
static int open_from(pid_t process, const uint64_t parts[NAME_PARTS])
{
	char path[64];
	struct stat status;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", process, (int)parts[NUMBER]);
	if (stat(path, &status) || !is_named(&status, parts))
		return -ENOENT;
	fd = DESCRIPTOR_OPEN(open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
	if (fd < 0 || holds(fd, parts))
		return fd;
	descriptor_close(&fd);
	return -ENOENT;
}

os_handle os_shared_open(const char *name)
{
	uint64_t parts[NAME_PARTS];
	int fd;

	if (!parse(name, parts))
		return -ENOENT;
	if (holds((int)parts[NUMBER], parts))
		return DESCRIPTOR_OPEN(fcntl((int)parts[NUMBER], F_DUPFD_CLOEXEC, 0));
	fd = open_from((pid_t)parts[HOLDER], parts);
	/* The holder may have ended, or be hidden by a namespace. */
	for (pid_t process = fd == -ENOENT ? getppid() : 0; process > 0;) {
		fd = open_from(process, parts);
		process = fd == -ENOENT ? (pid_t)os_process_parent((uint32_t)process) : 0;
	}
	return fd;
}

/* Programs expect the low numbers to be free, and a high one would make every fork() slower. */
static int copy_out_of_the_way(int fd)
{
	struct rlimit limit;
	int number = FD_SETSIZE - 1;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < FD_SETSIZE)
		number = (int)limit.rlim_cur - 1;
	while (number > STDERR_FILENO && fcntl(number, F_GETFD) >= 0)
		number--;
	if (number <= STDERR_FILENO)
		return -EMFILE;
	number = fcntl(fd, F_DUPFD, number);
	return number < 0 ? -errno : number;
}

int os_shared_bequeath(os_handle memory, char name[OS_SHARED_NAME_MAX])
{
	uint64_t parts[NAME_PARTS];
	struct stat status;
	int number;

	if (fstat(memory, &status))
		return -errno;
	number = parse(name, parts) && holds((int)parts[NUMBER], parts)
			 ? (int)parts[NUMBER]
			 : copy_out_of_the_way(memory);
	if (number < 0)
		return number;
	snprintf(name, OS_SHARED_NAME_MAX, "%d:%d:%" PRIu64 ":%" PRIu64, getpid(), number,
		 (uint64_t)status.st_dev, (uint64_t)status.st_ino);
	return 0;
}

int os_shared_map(os_handle memory, int64_t offset, size_t length, void **address)
{
	size_t before = (size_t)(offset % sysconf(_SC_PAGESIZE));
	char *page = mmap(NULL, before + length, PROT_READ | PROT_WRITE, MAP_SHARED, memory,
			  offset - (int64_t)before);

	if (page == MAP_FAILED)
		return -errno;
	*address = page + before;
	return 0;
}

void os_shared_unmap(void *address, size_t length)
{
	size_t before = (uintptr_t)address % (size_t)sysconf(_SC_PAGESIZE);

	munmap((char *)address - before, before + length);
}
