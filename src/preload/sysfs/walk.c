/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void free_entries(struct dirent **list, int count)
{
	while (count > 0)
		free(list[--count]);
	free(list);
}

static bool add_entry(struct dirent ***list, int count, const struct dirent *entry)
{
	struct dirent **longer = reallocarray(*list, count + 1, sizeof(struct dirent *));

	if (!longer)
		return false;
	*list = longer;
	longer[count] = calloc(1, sizeof(*entry));
	return longer[count] && memcpy(longer[count], entry,
				       offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1);
}

static int compare_entries(const void *first, const void *second, void *compare)
{
	return (*(compare_fn **)compare)((const struct dirent **)first,
					 (const struct dirent **)second);
}

int walk_scan(int dirfd, const char *path, struct dirent ***list, filter_fn *filter,
	      compare_fn *compare)
{
	int fd = openat(dirfd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), count = 0;
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	struct dirent **found = NULL;
	const struct dirent *entry;

	if (!stream) {
		if (fd >= 0)
			close(fd);
		return -1;
	}
	while ((entry = readdir(stream))) {
		if (filter && !filter(entry))
			continue;
		if (!add_entry(&found, count, entry))
			break;
		count++;
	}
	closedir(stream);
	if (entry) {
		free_entries(found, count);
		errno = ENOMEM;
		return -1;
	}
	if (compare && count)
		qsort_r(found, count, sizeof(struct dirent *), compare_entries, &compare);
	*list = found;
	return count;
}

struct walk {
	nftw_fn *visit;
	ftw_fn *old_visit;
	int flags;
	dev_t device;
	void *seen; /* a search tree of the folders so far, since links can lead back to them */
	int start;  /* the working directory at the start, which the path is relative to */
	char path[PATH_MAX];
};

struct identity {
	dev_t device;
	ino_t inode;
};

static int compare_identities(const void *first, const void *second)
{
	const struct identity *one = first, *other = second;

	if (one->device != other->device)
		return one->device < other->device ? -1 : 1;
	return one->inode < other->inode ? -1 : one->inode > other->inode;
}

/* Returns 1 if the folder is new, 0 if it is not, and -1 for lack of memory. */
static int note_folder(struct walk *walk, const struct stat *status)
{
	struct identity *identity = malloc(sizeof(*identity)), **found;

	if (!identity)
		return -1;
	*identity = (struct identity){ status->st_dev, status->st_ino };
	found = tsearch(identity, &walk->seen, compare_identities);
	if (found && *found == identity)
		return 1;
	free(identity);
	return found ? 0 : -1;
}

static int enter_folder_of(struct walk *walk, int base)
{
	char first = walk->path[base];
	int failed;

	walk->path[base] = '\0';
	failed = fchdir(walk->start) || (base && chdir(walk->path));
	walk->path[base] = first;
	return failed;
}

static int report(struct walk *walk, const struct stat *status, int type, struct FTW where)
{
	if (!walk->visit)
		return walk->old_visit(walk->path, status, type == FTW_SLN ? FTW_NS : type);
	if ((walk->flags & FTW_CHDIR) && enter_folder_of(walk, where.base))
		return -1;
	return walk->visit(walk->path, status, type, &where);
}

static bool asks_for(const struct walk *walk, int result, int action)
{
	return (walk->flags & FTW_ACTIONRETVAL) && result == action;
}

static int is_child(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int visit_path(struct walk *walk, struct FTW where);

static int visit_children(struct walk *walk, struct dirent **children, int count, int level)
{
	size_t length = strlen(walk->path), room = sizeof(walk->path) - length;
	int result = 0;

	for (int i = 0; !result && i < count; i++) {
		if ((size_t)snprintf(walk->path + length, room, "/%s", children[i]->d_name) <
		    room) {
			result = visit_path(walk, (struct FTW){ (int)length + 1, level });
		} else {
			errno = ENAMETOOLONG;
			result = -1;
		}
	}
	walk->path[length] = '\0';
	return asks_for(walk, result, FTW_SKIP_SIBLINGS) ? 0 : result;
}

static int visit_folder(struct walk *walk, const struct stat *status, struct FTW where)
{
	struct dirent **children;
	int count, result = note_folder(walk, status);

	if (result <= 0)
		return result;
	count = walk_scan(walk->start, walk->path, &children, is_child, NULL);
	if (count < 0)
		return errno == EACCES ? report(walk, status, FTW_DNR, where) : -1;
	result = walk->flags & FTW_DEPTH ? 0 : report(walk, status, FTW_D, where);
	if (!result)
		result = visit_children(walk, children, count, where.level + 1);
	if (!result && (walk->flags & FTW_DEPTH))
		result = report(walk, status, FTW_DP, where);
	free_entries(children, count);
	return result;
}

static int visit_path(struct walk *walk, struct FTW where)
{
	struct stat status;
	int result, type = FTW_F;

	if (fstatat(walk->start, walk->path, &status,
		    walk->flags & FTW_PHYS ? AT_SYMLINK_NOFOLLOW : 0))
		type = fstatat(walk->start, walk->path, &status, AT_SYMLINK_NOFOLLOW) ? FTW_NS
										      : FTW_SLN;
	else if (S_ISLNK(status.st_mode))
		type = FTW_SL;
	if (type == FTW_NS && !where.level)
		return -1;
	if (!where.level)
		walk->device = status.st_dev;
	if ((walk->flags & FTW_MOUNT) && type != FTW_NS && status.st_dev != walk->device)
		return 0;
	result = type == FTW_F && S_ISDIR(status.st_mode) ? visit_folder(walk, &status, where)
							  : report(walk, &status, type, where);
	return asks_for(walk, result, FTW_SKIP_SUBTREE) ? 0 : result;
}

int walk_tree(const char *path, nftw_fn *visit, ftw_fn *old_visit, int flags)
{
	struct walk walk = { .visit = visit, .old_visit = old_visit, .flags = flags };
	size_t length = strlen(path);
	const char *slash;
	int result, err;

	if (length >= sizeof(walk.path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	while (length > 1 && path[length - 1] == '/')
		length--;
	memcpy(walk.path, path, length);
	walk.start = flags & FTW_CHDIR ? open(".", O_PATH | O_CLOEXEC) : AT_FDCWD;
	if (walk.start == -1)
		return -1;
	slash = strrchr(walk.path, '/');
	result = visit_path(&walk, (struct FTW){ slash ? (int)(slash + 1 - walk.path) : 0, 0 });
	err = errno;
	tdestroy(walk.seen, free);
	if (flags & FTW_CHDIR) {
		if (fchdir(walk.start) && !result)
			result = -1;
		close(walk.start);
	}
	errno = err;
	return asks_for(&walk, result, FTW_SKIP_SIBLINGS) ? 0 : result;
}
