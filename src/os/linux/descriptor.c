/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/linux/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int descriptor_own(int result)
{
	return result < 0 ? -errno : result;
}

void descriptor_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int descriptor_move(int fd, int number)
{
	int moved;

	if (fd == number)
		return fd;
	moved = descriptor_own(dup3(fd, number, O_CLOEXEC));
	descriptor_close(&fd);
	return moved;
}

FILE *descriptor_open_stdio(const char *path)
{
	return fopen(path, "re");
}

void descriptor_close_stdio(FILE *file)
{
	fclose(file);
}
