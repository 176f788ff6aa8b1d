/* SPDX-License-Identifier: BSD-2-Clause */
/* A trace file is a pcapng file of raw IP packets, to which many processes may append at once. */
#ifndef TRACE_FILE_H
#define TRACE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/file.h"

#define TRACE_FILE_BATCH (320 * 1024)

struct trace_file {
	os_handle handle;
	int64_t end; /* Our last write ended here. It is -1 if the file must be checked anew. */
	bool is_lock_stuck; /* Another writer kept the lock too long, so we no longer wait for it.
			     */
	size_t used;
	uint8_t batch[TRACE_FILE_BATCH];
};

/*
 * Opens or creates the file at @path. It fails with -EEXIST if that holds something other than a
 * trace, and with -ESPIPE if it is not a regular file.
 */
int trace_file_open(struct trace_file *file, const char *path);
/* Closes the file, which may be closed already. Every later flush fails. */
void trace_file_close(struct trace_file *file);

/* Adds a packet of @length bytes to the batch. The caller must fill *@packet in at once. */
int trace_file_add(struct trace_file *file, size_t length, uint8_t **packet);

/* Appends the batch, and empties it. If that fails, no part of a block is left in the file. */
int trace_file_flush(struct trace_file *file);

/*
 * Takes a lock named @key, which ends with the process at the latest. Returns false if another
 * opener of the file holds it.
 */
bool trace_file_claim(struct trace_file *file, uint64_t key);
/* Releases the lock named @key. */
void trace_file_release(struct trace_file *file, uint64_t key);

#endif
