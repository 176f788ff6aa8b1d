/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mark is a number below 2^63 that every process of a network namespace can see, whichever user
 * runs it. The system holds it, so no call waits for another process, and the marks that were set
 * through a handle vanish when that is closed or its process dies.
 */
#ifndef OS_MARKS_H
#define OS_MARKS_H

#include <stdbool.h>
#include <stdint.h>

#include "os/platform.h"

/* Opens the marks of the calling thread's namespace. */
os_handle os_marks_open(void);
/* Closes @marks, unless it is negative. A forked child that does so leaves its parent's alone. */
void os_marks_close(os_handle marks);

/* Several handles may set one mark. Setting it twice through one handle counts as once. */
int os_marks_set(os_handle marks, uint64_t mark);
void os_marks_clear(os_handle marks, uint64_t mark);

/*
 * Returns any one mark from @first to @last, or a negative errno, which is -ENOENT if there is
 * none. With @foreign, it passes over those that only this handle has set.
 */
int64_t os_marks_find(os_handle marks, uint64_t first, uint64_t last, bool foreign);

#endif
