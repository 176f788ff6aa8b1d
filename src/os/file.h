/* SPDX-License-Identifier: BSD-2-Clause */
/* These calls serve a file that several processes append to, as a trace is. */
#ifndef OS_FILE_H
#define OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This also defines OS_PATH_MAX, the size of the longest path with its terminating zero. */
#include "os/platform.h"

/*
 * Opens @path for reading and appending. A file that it creates is open to its owner alone. It
 * fails with -ESPIPE unless the file is a regular one.
 */
os_handle os_file_open(const char *path);
/* Closes the file, which releases its locks. */
void os_file_close(os_handle file);

/* Returns the file's size, or a negative errno. */
int64_t os_file_size(os_handle file);
/* Reads up to @length bytes at @offset, and returns their number or a negative errno. */
ptrdiff_t os_file_read(os_handle file, int64_t offset, void *bytes, size_t length);
/* Writes all @length bytes at the end. If it fails, some of them may have been written. */
int os_file_append(os_handle file, const void *bytes, size_t length);
/* Writes @length bytes over the start of the file. */
int os_file_write_start(os_handle file, const void *bytes, size_t length);
/* Cuts off all that follows the first @size bytes. */
int os_file_truncate(os_handle file, int64_t size);

/*
 * Locks the byte at @offset, which may lie beyond the end, against every other opening of the
 * file, or if @shared against those that do not share it. If another holds it, this fails with
 * -EAGAIN. It blocks no read or write.
 */
int os_file_lock(os_handle file, int64_t offset, bool shared);
/* Releases the lock on the byte at @offset. */
void os_file_unlock(os_handle file, int64_t offset);

#endif
