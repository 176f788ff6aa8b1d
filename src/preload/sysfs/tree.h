/* SPDX-License-Identifier: BSD-2-Clause */
/* This is what the program finds under /sys/class and /dev. None of it exists in a file system. */
#ifndef PRELOAD_SYSFS_TREE_H
#define PRELOAD_SYSFS_TREE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The device goes by this name under /dev/infiniband and /sys/class/infiniband_verbs. */
#define UVERBS_NAME "uverbs0"

/* Each folder that we add to a real one has a name that starts with this. */
#define TREE_PREFIX "infiniband"

#define TREE_MAX_NODES 128
/* No node has a longer name, path or text, counting the terminating zero. */
#define TREE_TEXT_MAX 128

enum node_kind {
	NODE_HOST, /* a real folder, to which we add ours */
	NODE_FOLDER,
	NODE_FILE,
	NODE_LINK,
	NODE_DEVICE,
};

/* Writes a text, and returns 0 or a negative errno. */
typedef int show_fn(char text[TREE_TEXT_MAX], unsigned long argument);

struct node {
	unsigned int depth; /* its children follow it, one level deeper */
	enum node_kind kind;
	const char *name;   /* a host's is its whole path */
	show_fn *show_name; /* this serves if there is no name; if it fails, the node is absent */
	const char *text;   /* a file's line, or a link's target */
	show_fn *show;	    /* this serves if there is no text */
	unsigned long argument; /* for show(); a device's is its number */
	bool is_live;		/* its text can change while it is open */
};

/* Nodes are numbered from 0. This returns NULL after the last. */
const struct node *tree_node(size_t number);
size_t node_number(const struct node *node);

/* @node must not be a host. */
const struct node *node_parent(const struct node *node);
/* Returns the child of @folder that follows @previous, or the first, or NULL. */
const struct node *node_next_child(const struct node *folder, const struct node *previous);
/* Returns the child whose name is the @length bytes at @name, or NULL. */
const struct node *node_child(const struct node *folder, const char *name, size_t length);

/* These return 0 or a negative errno. */
int node_name(const struct node *node, char name[TREE_TEXT_MAX]);
int node_path(const struct node *node, char path[TREE_TEXT_MAX]);
int node_text(const struct node *node, char text[TREE_TEXT_MAX]);

struct stat;
void node_status(const struct node *node, struct stat *status);

#endif
