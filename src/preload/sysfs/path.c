/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/path.h"

#include <string.h>

#include "preload/sysfs/cwd.h"
#include "preload/sysfs/kernel.h"
#include "preload/sysfs/stand_in.h"

/* Outside the tree, the walk only collects names, and leaves it to the kernel to follow them. */
struct walk {
	int dirfd;
	struct place *place;
	size_t length; /* of place->real */
	bool has_entered;
	bool may_be_missing; /* the real call may have found nothing */
};

static bool is(const char *name, size_t length, const char *word)
{
	return length == strlen(word) && !memcmp(name, word, length);
}

const struct node *path_host(int dirfd, const char *path)
{
	const struct node *node;
	struct stat theirs, ours;
	int err = errno;
	bool exists = !kernel_stat(dirfd, path, &theirs);

	for (size_t i = 0; (node = tree_node(i)); i++)
		if (node->kind == NODE_HOST &&
		    (!strcmp(path, node->name) ||
		     (exists && !kernel_stat(AT_FDCWD, node->name, &ours) &&
		      theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino)))
			break;
	errno = err;
	return node;
}

/*
 * A look at the last name spares a path such as /usr/include/infiniband any system call. But a link
 * or a mount can give a host any name, so the kernel is asked about a path that it has not found.
 */
static const struct node *host_reached(const struct walk *walk)
{
	const char *real = walk->place->real, *slash = strrchr(real, '/');
	const char *last = slash ? slash + 1 : real;

	if (!walk->may_be_missing && *real && strcmp(last, "..") != 0 && strcmp(last, "dev") != 0 &&
	    strcmp(last, "class") != 0)
		return NULL;
	return path_host(walk->dirfd, real);
}

static int append(struct walk *walk, const char *name, size_t length)
{
	char *real = walk->place->real;

	if (walk->length + 1 + length >= PATH_MAX)
		return -ENAMETOOLONG;
	if (walk->length && real[walk->length - 1] != '/')
		real[walk->length++] = '/';
	memcpy(real + walk->length, name, length);
	walk->length += length;
	real[walk->length] = '\0';
	return 0;
}

static int leave_for(struct walk *walk, const char *path)
{
	walk->place->node = NULL;
	walk->length = 0;
	return append(walk, path, strlen(path));
}

/* A name that we lack is missing even if the host has it, which hides the real devices. */
static int descend(struct walk *walk, const struct node *folder, const char *name, size_t length)
{
	walk->has_entered = true;
	walk->place->node = node_child(folder, name, length);
	return walk->place->node ? 0 : -ENOENT;
}

static int step(struct walk *walk, const char *name, size_t length)
{
	const struct node *node = walk->place->node;

	if (!node) {
		if (!strncmp(name, TREE_PREFIX, strlen(TREE_PREFIX)) && (node = host_reached(walk)))
			return descend(walk, node, name, length);
		return is(name, length, ".") ? 0 : append(walk, name, length);
	}
	if (node->kind != NODE_FOLDER)
		return -ENOTDIR;
	if (is(name, length, "."))
		return 0;
	if (!is(name, length, ".."))
		return descend(walk, node, name, length);
	walk->place->node = node = node_parent(node);
	return node->kind == NODE_HOST ? leave_for(walk, node->name) : 0;
}

static int follow(struct walk *walk, const char *path, bool through_last);

/* No link of ours leads to another, so this cannot recur without end. */
static int follow_link(struct walk *walk)
{
	char target[TREE_TEXT_MAX];
	int err = node_text(walk->place->node, target);

	walk->place->node = node_parent(walk->place->node);
	return err ? err : follow(walk, target, true);
}

static int follow(struct walk *walk, const char *path, bool through_last)
{
	struct place *place = walk->place;
	int err = *path == '/' ? leave_for(walk, "/") : 0;

	while (!err && *(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");

		err = step(walk, path, length);
		path += length;
		place->lacks_last = err == -ENOENT && !path[strspn(path, "/")];
		if (!err && place->node && place->node->kind == NODE_LINK &&
		    (*path || through_last))
			err = follow_link(walk);
	}
	return err;
}

/* A path that ends in a slash or a dot must name a folder. */
static int check_ending(struct walk *walk, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash || (slash[1] && strcmp(slash + 1, ".") != 0))
		return 0;
	if (!walk->place->node)
		return append(walk, "", 0);
	return walk->place->node->kind == NODE_FOLDER ? 0 : -ENOTDIR;
}

bool path_find(int dirfd, const char *path, int flags, struct place *place)
{
	struct walk walk = { .dirfd = dirfd, .place = place, .may_be_missing = errno == ENOENT };
	int err = errno;

	if (!*path && !(flags & AT_EMPTY_PATH))
		return false;
	place->node = *path == '/' ? NULL : dirfd == AT_FDCWD ? cwd_node() : stand_in_node(dirfd);
	place->lacks_last = false;
	place->real[0] = '\0';
	walk.has_entered = place->node;
	place->err = follow(&walk, path, !(flags & AT_SYMLINK_NOFOLLOW));
	if (!place->err)
		place->err = check_ending(&walk, path);
	if (place->err)
		place->node = NULL;
	/* Programs that clear errno, read a number and then check it must not see this failure. */
	errno = walk.has_entered && (err == ENOENT || err == ENOTDIR) ? 0 : err;
	return walk.has_entered;
}
