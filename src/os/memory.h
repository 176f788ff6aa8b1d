/* SPDX-License-Identifier: BSD-2-Clause */
/* The system's map of the process says whether memory can be used, so no access has to try it. */
#ifndef OS_MEMORY_H
#define OS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns whether all @length bytes can be read, and with @write whether they can be written too.
 * A system that hides its map may be able to tell only whether they are mapped. *@overhangs says
 * whether some are known to be mapped from beyond the end of a file, which may yet grow.
 */
bool os_memory_allows(const void *memory, size_t length, bool write, bool *overhangs);

#endif
