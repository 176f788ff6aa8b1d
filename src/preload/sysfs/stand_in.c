/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/stand_in.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/sysfs/kernel.h"

atomic_bool stand_in_numbers[STAND_IN_NUMBERS];

static int check_flags(const struct node *node, int flags)
{
	bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);

	if ((flags & O_DIRECTORY) && node->kind != NODE_FOLDER)
		return -ENOTDIR;
	if (flags & O_PATH)
		return 0;
	if ((flags & O_CREAT) && (flags & O_EXCL))
		return -EEXIST;
	if (node->kind == NODE_LINK)
		return -ELOOP;
	if (node->kind == NODE_FOLDER && (flags & O_TMPFILE) == O_TMPFILE)
		return -EACCES;
	if (node->kind == NODE_FOLDER && (writes || (flags & O_CREAT)))
		return -EISDIR;
	return node->kind == NODE_FILE && writes ? -EACCES : 0;
}

static int write_line(int fd, const struct node *node)
{
	char text[TREE_TEXT_MAX];
	struct rlimit limit;
	size_t length;
	int err = node_text(node, text);

	if (err)
		return err;
	length = strlen(text);
	text[length++] = '\n';
	/* A write beyond this limit would kill the process. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < length)
		return -EFBIG;
	err = KERNEL(write, fd, text, length);
	return err < 0 ? err : KERNEL(lseek, fd, 0L, SEEK_SET);
}

static int mark_and_seal(int fd, const struct node *node)
{
	const struct timespec mark = { STAND_IN_SECOND, (long)node_number(node) };

	if (futimens(fd, (const struct timespec[]){ mark, mark }) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL))
		return -errno;
	return 0;
}

int stand_in_open(const struct node *node, int flags)
{
	int fd, err = check_flags(node, flags);

	if (err)
		return err;
	fd = memfd_create("softrnic-sysfs",
			  MFD_ALLOW_SEALING | (flags & O_CLOEXEC ? MFD_CLOEXEC : 0));
	if (fd < 0)
		return -errno;
	if (node->kind == NODE_FILE && !(flags & O_PATH))
		err = write_line(fd, node);
	if (!err)
		err = mark_and_seal(fd, node);
	if (err)
		kernel_close(fd);
	else if ((node->is_live || node->kind == NODE_FOLDER) && fd < STAND_IN_NUMBERS)
		stand_in_numbers[fd] = true;
	return err ? err : fd;
}

const struct node *stand_in_node(int fd)
{
	struct stat status;
	int err = errno;
	bool is_open = fd >= 0 && !kernel_stat(fd, "", &status);

	errno = err;
	if (!is_open)
		return NULL;
	return stand_in_recognise(status.st_nlink, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

const struct node *stand_in_recall(int fd)
{
	const struct node *node = stand_in_node(fd);

	if (!node)
		stand_in_numbers[fd] = false;
	return node;
}

void stand_in_renew(int fd, const struct node *node)
{
	int err = errno, fresh = stand_in_open(node, O_RDONLY | O_CLOEXEC);

	if (fresh >= 0) {
		KERNEL(lseek, fresh, (long)KERNEL(lseek, fd, 0L, SEEK_CUR), SEEK_SET);
		KERNEL(dup3, fresh, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
		kernel_close(fresh);
	}
	errno = err;
}
