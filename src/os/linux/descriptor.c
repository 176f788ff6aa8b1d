/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A table says which numbers the library has opened. A mark on each open file says whether the
 * number still names it, which the table cannot know. A number stays claimed until its holder has
 * let go of it, even if the program has closed it, so that no two holders ever have the same one.
 */
#include "os/linux/descriptor.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "os/descriptors.h"

/* This is Linux's usual ceiling. Only the pages of the table that are used take memory. */
#define TABLE_SIZE (1 << 20)
/* The mark is the signal for O_ASYNC, which we never turn on. No program would choose this one. */
#define MARK SIGWINCH

/* An entry is one of these, or else the id of the process that keeps the descriptor high. */
#define UNCLAIMED 0
#define UNSHIELDED (-1)

static _Atomic pid_t table[TABLE_SIZE];
static atomic_uint table_end;

bool descriptor_is_claimed(int fd)
{
	return fd < TABLE_SIZE && table[fd] != UNCLAIMED;
}

/* A descriptor that cannot be marked stays out of the table, and is then always taken as ours. */
static void claim(int fd, bool shown)
{
	pid_t keeper = shown ? 0 : descriptor_lock_holder();

	if (fd >= TABLE_SIZE)
		return;
	if (fcntl(fd, F_SETSIG, MARK))
		table[fd] = UNCLAIMED;
	else
		table[fd] = keeper ? keeper : UNSHIELDED;
	if (keeper && table_end <= (unsigned int)fd)
		table_end = (unsigned int)fd + 1;
}

int descriptor_record(int fd, bool shown)
{
	while (fd >= 0 && descriptor_is_claimed(fd)) {
		int next = fcntl(fd, F_DUPFD_CLOEXEC, fd + 1);

		close(fd);
		fd = next < 0 ? -EMFILE : next;
	}
	if (fd >= 0)
		claim(fd, shown);
	return fd;
}

void descriptor_adopt(int fd)
{
	bool locked = descriptor_lock();

	claim(fd, false);
	if (locked)
		os_descriptors_unlock();
}

int descriptor_show_at(int fd, int number)
{
	if (fd != number) {
		int moved = dup3(fd, number, O_CLOEXEC) < 0 ? -errno : number;

		close(fd);
		fd = moved;
	}
	if (fd >= 0)
		claim(fd, true);
	return fd;
}

bool descriptor_is_ours(int fd)
{
	return fd >= 0 && (!descriptor_is_claimed(fd) || fcntl(fd, F_GETSIG) == MARK);
}

int os_descriptors_find(unsigned int first, unsigned int last)
{
	pid_t self = descriptor_lock_holder();

	for (unsigned int fd = first; self && fd <= last && fd < table_end; fd++)
		if (table[fd] == self && descriptor_is_ours((int)fd))
			return (int)fd;
	return -1;
}

void descriptor_close(int *fd)
{
	int number = *fd;
	bool locked, is_ours;

	*fd = -1;
	if (number < 0)
		return;
	locked = descriptor_lock();
	is_ours = descriptor_is_ours(number);
	if (number < TABLE_SIZE)
		table[number] = UNCLAIMED;
	if (is_ours)
		close(number);
	if (locked)
		os_descriptors_unlock();
}

FILE *descriptor_open_stdio(const char *path)
{
	return fopen(path, "re");
}

void descriptor_close_stdio(FILE *file)
{
	fclose(file);
}
