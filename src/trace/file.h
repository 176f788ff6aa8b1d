/* SPDX-License-Identifier: BSD-2-Clause */
/* A pcapng file of raw IP packets, to which many processes may append at once. */
#ifndef TRACE_FILE_H
#define TRACE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/file.h"

#define TRACE_FILE_BATCH (320 * 1024)

struct trace_file {
	os_handle handle;
	int64_t end; /* where our last write ended */
	size_t used;
	uint8_t batch[TRACE_FILE_BATCH];
};

/* -EEXIST: @path holds something other than a trace. -ESPIPE: it is not a regular file. */
int trace_file_open(struct trace_file *file, const char *path);
void trace_file_close(struct trace_file *file);

/* Adds a packet of @length bytes to the batch. The caller fills *@packet in at once. */
int trace_file_add(struct trace_file *file, size_t length, uint8_t **packet);

/* Appends the batch: all of it, or none. */
int trace_file_flush(struct trace_file *file);

/* Takes a lock named @key, which dies with the process. False if another opener holds it. */
bool trace_file_claim(struct trace_file *file, uint64_t key);
void trace_file_release(struct trace_file *file, uint64_t key);

#endif
