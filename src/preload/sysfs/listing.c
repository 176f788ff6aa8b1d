/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/listing.h"

#include <stdatomic.h>
#include <string.h>

#include "preload/sysfs/kernel.h"

enum role {
	AS_DOT,
	AS_DOT_DOT,
	AS_CHILD,
	ROLES,
};

/* An entry has to outlive the call that returns it, and the real stream has no room for ours. */
static struct dirent entries[ROLES][TREE_MAX_NODES];
static atomic_bool is_filled[ROLES][TREE_MAX_NODES];

/* A fork could leave a lock held, so there is none. Racing threads write the same bytes. */
static struct dirent *entry_for(const struct node *node, enum role role, const char *name)
{
	size_t number = node_number(node);
	struct dirent *entry = &entries[role][number];
	struct stat status;

	if (is_filled[role][number] && strcmp(entry->d_name, name) == 0)
		return entry;
	node_status(node, &status);
	entry->d_ino = status.st_ino;
	entry->d_reclen = sizeof(*entry);
	entry->d_type = IFTODT(status.st_mode);
	memcpy(entry->d_name, name, strlen(name) + 1);
	is_filled[role][number] = true;
	return entry;
}

struct dirent *listing_entry(const struct node *node)
{
	char name[TREE_TEXT_MAX];

	return node_name(node, name) ? NULL : entry_for(node, AS_CHILD, name);
}

static struct dirent *entry_at(const struct node *folder, int position, bool *exists)
{
	const struct node *child = NULL;

	*exists = true;
	if (position == AS_DOT)
		return entry_for(folder, AS_DOT, ".");
	if (position == AS_DOT_DOT)
		return entry_for(node_parent(folder), AS_DOT_DOT, "..");
	do
		child = node_next_child(folder, child);
	while (child && position-- > AS_CHILD);
	*exists = child;
	return child ? listing_entry(child) : NULL;
}

struct dirent *listing_next(const struct node *folder, int fd)
{
	struct dirent *entry = NULL;

	for (bool exists = true; exists && !entry;) {
		int position = KERNEL(lseek, fd, 1L, SEEK_CUR) - 1;

		if (position < 0)
			return NULL;
		entry = entry_at(folder, position, &exists);
	}
	return entry;
}

/* The C library makes a stream only for a real folder, so one takes the number for a moment. */
DIR *listing_open(int fd)
{
	int saved = kernel_result(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	int real = saved < 0 ? saved : kernel_open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *stream = NULL;

	if (real >= 0 && KERNEL(dup3, real, fd, O_CLOEXEC) >= 0) {
		stream = fdopendir(fd);
		KERNEL(dup3, saved, fd, O_CLOEXEC);
	}
	if (real >= 0)
		kernel_close(real);
	if (saved >= 0)
		kernel_close(saved);
	return stream;
}
