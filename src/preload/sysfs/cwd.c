/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/cwd.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/sysfs/kernel.h"
#include "util/macros.h"

#define MARK "/softrnic-cwd."
#define RANDOM "XXXXXX"
#define REMOVED " (deleted)"
/* A longer name for a temporary place is passed over, so that signal handlers have the stack. */
#define NAME_SIZE 512

_Atomic pid_t cwd_entered_by = -1;

static const struct node *folder_at(const char *path)
{
	char own[TREE_TEXT_MAX];
	const struct node *node;

	for (size_t i = 0; (node = tree_node(i)); i++)
		if (node->kind == NODE_FOLDER && !node_path(node, own) && !strcmp(own, path))
			return node;
	return NULL;
}

static const struct node *read_cwd(void)
{
	char name[NAME_SIZE + sizeof(REMOVED)], *mark;
	int length = KERNEL(readlinkat, AT_FDCWD, "/proc/self/cwd", name, sizeof(name) - 1);

	length -= (int)strlen(REMOVED);
	if (length < 0 || memcmp(name + length, REMOVED, strlen(REMOVED)) != 0)
		return NULL;
	name[length] = '\0';
	mark = strstr(name, MARK);
	return mark && strlen(mark) > strlen(MARK RANDOM) ? folder_at(mark + strlen(MARK RANDOM))
							  : NULL;
}

const struct node *cwd_node(void)
{
	int err = errno;
	const struct node *node = cwd_may_be_ours() ? read_cwd() : NULL;

	errno = err;
	return node;
}

/* A removed folder has no path, and that is quicker to find out than its name. */
__attribute__((constructor)) static void look_at_inherited_cwd(void)
{
	int err = errno;
	char byte;
	bool is_removed = KERNEL(getcwd, &byte, sizeof(byte)) == -ENOENT;

	cwd_entered_by = is_removed && read_cwd() ? getpid() : 0;
	errno = err;
}

void cwd_left(void)
{
	if (cwd_may_be_ours() && cwd_entered_by == getpid())
		cwd_entered_by = 0;
}

/* Makes each folder of @path below @top, which is a new one, then enters and removes them. */
static int enter_below(int top, char *path)
{
	char *end = path;
	int fd, err = 0;

	while (!err && *end) {
		char next;

		end = strchrnul(end + 1, '/');
		next = *end;
		*end = '\0';
		err = KERNEL(mkdirat, top, path, 0700);
		*end = next;
	}
	fd = err ? err : KERNEL(openat, top, path, O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
	for (; end; end = strrchr(path, '/')) {
		*end = '\0';
		KERNEL(unlinkat, top, path, AT_REMOVEDIR);
	}
	if (fd < 0)
		return fd;
	err = KERNEL(fchdir, fd);
	kernel_close(fd);
	return err;
}

static int enter_in(const char *place, const struct node *folder)
{
	char name[NAME_SIZE - TREE_TEXT_MAX], path[TREE_TEXT_MAX];
	int top, err = node_path(folder, path);

	if (err)
		return err;
	if (!place || *place != '/' || strlen(place) + sizeof(MARK RANDOM) > sizeof(name))
		return -ENOENT;
	memcpy(stpcpy(name, place), MARK RANDOM, sizeof(MARK RANDOM));
	if (!mkdtemp(name))
		return -errno;
	top = kernel_open(name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	err = top < 0 ? top : enter_below(top, path + 1);
	if (top >= 0)
		kernel_close(top);
	KERNEL(unlinkat, AT_FDCWD, name, AT_REMOVEDIR);
	return err;
}

int cwd_enter(const struct node *folder)
{
	const char *const places[] = { getenv("TMPDIR"), "/dev/shm", "/tmp" };
	sigset_t all, before;
	pid_t none = 0;
	/* Without /proc, we could never tell where we are. */
	int err = kernel_access(AT_FDCWD, "/proc/self/cwd");

	if (err)
		return err;
	atomic_compare_exchange_strong(&cwd_entered_by, &none, getpid());
	/* A signal must not end the process while the folders exist. */
	sigfillset(&all);
	KERNEL(rt_sigprocmask, SIG_SETMASK, &all, &before, (size_t)NSIG / 8);
	for (size_t i = 0; i < ARRAY_SIZE(places) && (err = enter_in(places[i], folder)); i++)
		continue;
	KERNEL(rt_sigprocmask, SIG_SETMASK, &before, NULL, (size_t)NSIG / 8);
	return err;
}
