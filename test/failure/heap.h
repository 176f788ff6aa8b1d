/* SPDX-License-Identifier: BSD-2-Clause */
/* An exact account of memory, for programs that have the linker wrap malloc() and free(). */
#ifndef FAILURE_HEAP_H
#define FAILURE_HEAP_H

#include <stddef.h>

/* Begins the function that --wrap=@name calls, which reaches the original as __real_@name. */
#define WRAPPER(type, name, parameters) \
	type __real_##name parameters;  \
	type __wrap_##name parameters;  \
	type __wrap_##name parameters

/* For the wrappers. The first returns @memory. */
void *heap_note(void *memory, size_t size);
void heap_forget(const void *memory);

/* Starts the account from zero. */
void heap_watch(void);
/* The bytes allocated since then and not freed, and the most that there have been. */
size_t heap_in_use(void);
size_t heap_peak(void);
/* How many blocks of exactly @size bytes are in use. */
size_t heap_blocks_of(size_t size);

#endif
