/* SPDX-License-Identifier: BSD-2-Clause */
/* The library has to hear of a fork, since the child gets copies of its locks and descriptors. */
#ifndef OS_FORK_H
#define OS_FORK_H

/*
 * Has every later fork call @before, and then @in_parent or @in_child, on the thread that forks.
 * The hooks cannot be removed. A system with no fork never calls them.
 */
int os_fork_hook(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif
