/* SPDX-License-Identifier: BSD-2-Clause */
/* These hooks read a folder: one of ours, or a host, whose list gains our folders. */
#include <unistd.h>

#include "preload/sysfs/hook.h"
#include "preload/sysfs/kernel.h"
#include "preload/sysfs/listing.h"

/* Until this is set, no stream can be ours. */
static atomic_bool has_opened_ours;

static DIR *open_stream(int fd)
{
	has_opened_ours = true;
	return listing_open(fd);
}

SLOW_PATH DIR *opendir_ours(const char *path, DIR *stream)
{
	struct place place;
	int fd;

	if (!path_find(AT_FDCWD, path, 0, &place))
		return stream;
	if (stream)
		closedir(stream);
	if (!place.err && !place.node)
		return opendir(place.real);
	fd = with_errno(place.err ? place.err : stand_in_open(place.node, O_DIRECTORY | O_CLOEXEC));
	stream = fd < 0 ? NULL : open_stream(fd);
	if (fd >= 0 && !stream)
		kernel_close(fd);
	return stream;
}

HOOK(DIR *, opendir, const char *path)
{
	DIR *stream = REAL(opendir)(path);

	return may_have_been_ours(AT_FDCWD, path, !stream) ? opendir_ours(path, stream) : stream;
}

static const struct node *folder_behind(int fd)
{
	const struct node *node = stand_in_node(fd);

	return node && node->kind == NODE_FOLDER ? node : NULL;
}

HOOK(DIR *, fdopendir, int fd)
{
	DIR *stream = REAL(fdopendir)(fd);

	return !stream && errno == ENOTDIR && folder_behind(fd) ? open_stream(fd) : stream;
}

/*
 * In a host's list, our folders follow its entry for ".". A stream has a slot here from that entry
 * until the last of ours, which is seldom longer than two calls.
 */
static struct addition {
	DIR *_Atomic stream;
	const struct node *next;
} additions[64];
static atomic_uint additions_in_use;

static struct addition *addition_of(const DIR *stream)
{
	if (!atomic_load_explicit(&additions_in_use, memory_order_relaxed))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
		if (additions[i].stream == stream)
			return &additions[i];
	return NULL;
}

static void end_addition(struct addition *addition)
{
	if (!addition)
		return;
	addition->stream = NULL;
	additions_in_use--;
}

static void begin_addition(DIR *stream, const struct node *host)
{
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++) {
		DIR *none = NULL;

		if (atomic_compare_exchange_strong(&additions[i].stream, &none, stream)) {
			additions[i].next = node_next_child(host, NULL);
			additions_in_use++;
			return;
		}
	}
}

static struct dirent *next_addition(struct addition *addition)
{
	const struct node *node = addition->next;

	addition->next = node_next_child(node_parent(node), node);
	if (!addition->next)
		end_addition(addition);
	return listing_entry(node);
}

/* The inode's number rules out nearly every other folder, with no system call after the first. */
static bool may_be_host(ino_t inode)
{
	static _Atomic ino_t inodes[2];
	static atomic_bool are_known;
	const struct node *node;
	struct stat status;

	if (!are_known) {
		for (size_t i = 0, hosts = 0; hosts < ARRAY_SIZE(inodes) && (node = tree_node(i));
		     i++)
			if (node->kind == NODE_HOST && !kernel_stat(AT_FDCWD, node->name, &status))
				inodes[hosts++] = status.st_ino;
		are_known = true;
	}
	return inode == inodes[0] || inode == inodes[1];
}

typedef struct dirent *readdir_fn(DIR *stream);

static struct dirent *read_entry(readdir_fn *real, DIR *stream);

/* The real call has given the entry for ".", or one that may be a host's own for real devices. */
SLOW_PATH struct dirent *look_closer(readdir_fn *real, DIR *stream, struct dirent *entry)
{
	int err = errno;
	const struct node *host;

	if (entry->d_name[0] == '.') {
		if (may_be_host(entry->d_ino) && (host = path_host(dirfd(stream), "")))
			begin_addition(stream, host);
		errno = err;
		return entry;
	}
	if (strncmp(entry->d_name, TREE_PREFIX, strlen(TREE_PREFIX)) != 0 ||
	    !path_host(dirfd(stream), ""))
		return entry;
	return read_entry(real, stream);
}

static struct dirent *read_entry(readdir_fn *real, DIR *stream)
{
	struct addition *addition = addition_of(stream);
	bool could_be_ours = atomic_load_explicit(&has_opened_ours, memory_order_relaxed);
	int err = could_be_ours ? errno : 0;
	const struct node *folder;
	struct dirent *entry;

	if (addition)
		return next_addition(addition);
	entry = real(stream);
	if (entry && (!memcmp(entry->d_name, ".", 2) || !memcmp(entry->d_name, TREE_PREFIX, 4)))
		return look_closer(real, stream, entry);
	if (!entry && could_be_ours && errno == ENOTDIR &&
	    (folder = folder_behind(dirfd(stream)))) {
		entry = listing_next(folder, dirfd(stream));
		errno = err;
	}
	return entry;
}

#define DEFINE_READDIR(name)                           \
	HOOK(struct dirent *, name, DIR *stream)       \
	{                                              \
		return read_entry(REAL(name), stream); \
	}
BOTH_WIDTHS(DEFINE_READDIR, readdir, readdir64)

/* The real call copies the entry under the stream's lock, so it serves every other folder. */
#define DEFINE_READDIR_R(name)                                                                     \
	HOOK(int, name, DIR *stream, struct dirent *copy, struct dirent **result)                  \
	{                                                                                          \
		const struct node *node = has_opened_ours ? folder_behind(dirfd(stream)) : NULL;   \
		const struct dirent *entry;                                                        \
                                                                                                   \
		if (!node)                                                                         \
			return REAL(name)(stream, copy, result);                                   \
		entry = listing_next(node, dirfd(stream));                                         \
		*result = entry ? memcpy(copy, entry,                                              \
					 offsetof(struct dirent, d_name) + strlen(entry->d_name) + \
						 1)                                                \
				: NULL;                                                            \
		return 0;                                                                          \
	}
BOTH_WIDTHS(DEFINE_READDIR_R, readdir_r, readdir64_r)

HOOK(long, telldir, DIR *stream)
{
	if (has_opened_ours && folder_behind(dirfd(stream)))
		return KERNEL(lseek, dirfd(stream), 0L, SEEK_CUR);
	return REAL(telldir)(stream);
}

HOOK(void, seekdir, DIR *stream, long position)
{
	end_addition(addition_of(stream));
	REAL(seekdir)(stream, position);
}

HOOK(void, rewinddir, DIR *stream)
{
	end_addition(addition_of(stream));
	REAL(rewinddir)(stream);
}

HOOK(int, closedir, DIR *stream)
{
	end_addition(stream ? addition_of(stream) : NULL);
	return REAL(closedir)(stream);
}
