/* SPDX-License-Identifier: BSD-2-Clause */
/* These calls keep the library's private descriptors and the program's out of each other's way. */
#ifndef OS_DESCRIPTORS_H
#define OS_DESCRIPTORS_H

#include <stdbool.h>

/*
 * From now on the process's private descriptors get numbers above those that the program uses, and
 * only the hard limit bounds them.
 */
void os_descriptors_keep_high(void);

/*
 * Keeps other threads from opening or closing a private descriptor, and returns true. It does
 * nothing and returns false unless the process keeps them high, or if the thread has the lock
 * already. A signal handler and a child of vfork() may call these three.
 */
bool os_descriptors_lock(void);
void os_descriptors_unlock(void);
/* Returns the lowest private descriptor from @first to @last, or -1. It needs the lock held. */
int os_descriptors_find(unsigned int first, unsigned int last);

#endif
