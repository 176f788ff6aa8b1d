/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether memory can be used, found without touching it. */
#ifndef IO_MAPPING_H
#define IO_MAPPING_H

#include <stdbool.h>
#include <stddef.h>

/* Without /proc it can tell only whether the memory is mapped. */
bool io_mapping_allows(const void *memory, size_t length, bool write);

#endif
