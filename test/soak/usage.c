/* SPDX-License-Identifier: BSD-2-Clause */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "failure/heap.h"
#include "io/pool.h"
#include "soak.h"

WRAPPER(void *, malloc, (size_t size))
{
	return heap_note(__real_malloc(size), size);
}

WRAPPER(void *, calloc, (size_t count, size_t size))
{
	return heap_note(__real_calloc(count, size), count * size);
}

WRAPPER(void, free, (void *memory))
{
	heap_forget(memory);
	__real_free(memory);
}

static size_t count_entries(const char *path)
{
	DIR *folder = opendir(path);
	size_t count = 0;

	require(folder);
	for (struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

static size_t resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[200];

	require(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoul(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

struct usage usage_now(void)
{
	size_t staging_buffers = heap_blocks_of(IO_BUFFER_SIZE);

	return (struct usage){
		.heap = heap_in_use() - staging_buffers * IO_BUFFER_SIZE,
		.staging_buffers = staging_buffers,
		.descriptors = count_entries("/proc/self/fd"),
		.threads = count_entries("/proc/self/task"),
		.resident_kib = resident_kib(),
	};
}
