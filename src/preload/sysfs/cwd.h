/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The kernel has to keep the working directory, so that children inherit it. To enter one of our
 * folders, we make its whole path inside a private temporary folder, enter that, and remove it all
 * at once. The kernel goes on reporting the removed folder's name, and finds nothing in it.
 */
#ifndef PRELOAD_SYSFS_CWD_H
#define PRELOAD_SYSFS_CWD_H

#include <stdatomic.h>

#include "preload/sysfs/tree.h"

/*
 * This is 0 if the working directory is real. Otherwise it is the process that has entered one of
 * ours, or -1 until we have looked. It is only a hint, since a child of vfork() shares it.
 */
extern _Atomic pid_t cwd_entered_by;

static inline bool cwd_may_be_ours(void)
{
	return atomic_load_explicit(&cwd_entered_by, memory_order_relaxed);
}

/* Returns the folder that is the working directory, or NULL. It leaves errno as it is. */
const struct node *cwd_node(void);
/* Makes @folder the working directory, or returns a negative errno. */
int cwd_enter(const struct node *folder);
/* Notes that the process has just entered a real directory. */
void cwd_left(void);

#endif
