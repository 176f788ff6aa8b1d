/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A process shares this memory with its descendants, who find it by a name that they inherit. It is
 * in no file system, takes no room until it is written, and goes when the last of them does.
 */
#ifndef OS_SHARED_H
#define OS_SHARED_H

#include <stddef.h>
#include <stdint.h>

#include "os/platform.h"

#define OS_SHARED_NAME_MAX 80

/* Makes @size bytes of zeros, or fewer if the process is limited to fewer. /proc shows @label. */
os_handle os_shared_create(const char *label, int64_t size);
/* Fails with -ENOENT if @name is malformed, or its memory is gone or out of reach. */
os_handle os_shared_open(const char *name);
/* os/file.h gives the size of the memory, and closes its handle. */

/* Passes @memory on to descendants. @name is its name so far, or empty, and gets its new one. */
int os_shared_bequeath(os_handle memory, char name[OS_SHARED_NAME_MAX]);

/* Maps @length bytes at @offset, which need no alignment. The mapping outlives the handle. */
int os_shared_map(os_handle memory, int64_t offset, size_t length, void **address);
void os_shared_unmap(void *address, size_t length);

#endif
