/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/memory.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/linux/descriptor.h"
#include "util/macros.h"

/* This is the argument of Linux 6.11's PROCMAP_QUERY, which older headers lack. */
struct map_query {
	uint64_t size, query_flags, address;
	uint64_t start, end, flags;
	uint64_t page_size, offset, inode;
	uint64_t unused[4];
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)
#define QUERY_READABLE 1
#define QUERY_WRITABLE 2

/* They also lack Linux 5.14's MADV_POPULATE_READ and MADV_POPULATE_WRITE. */
#define POPULATE_READ 22
#define POPULATE_WRITE 23

enum answer {
	NO,
	YES,
	UNKNOWN,
};

/* If any page of a file's mapping lies beyond the file, then the last one does. */
static bool is_beyond_file(uintptr_t end)
{
	uintptr_t last = end - 1;

	last -= last % (uintptr_t)sysconf(_SC_PAGESIZE);
	return madvise((void *)last, 1, POPULATE_READ) && errno == EFAULT;
}

/* This query takes the same time however many mappings there are. */
static enum answer ask_kernel(FILE *maps, uintptr_t at, uintptr_t end, bool write, bool *overhangs)
{
	while (at < end) {
		struct map_query query = {
			.size = sizeof(query),
			.query_flags = QUERY_READABLE | (write ? QUERY_WRITABLE : 0),
			.address = at,
		};

		if (ioctl(fileno(maps), MAP_QUERY, &query))
			return errno == ENOENT ? NO : UNKNOWN;
		at = (uintptr_t)query.end;
		*overhangs |= query.inode && is_beyond_file(min(at, end));
	}
	return YES;
}

/* Each line begins "START-END rw", in the order of the addresses, and has a path for a file. */
static enum answer read_maps(FILE *maps, uintptr_t at, uintptr_t end, bool write, bool *overhangs)
{
	enum answer answer = UNKNOWN;
	char *line = NULL, *field;
	size_t size = 0;

	while (answer == UNKNOWN && getline(&line, &size, maps) > 0) {
		uintptr_t start = strtoull(line, &field, 16);
		uintptr_t stop = strtoull(field + 1, &field, 16);

		if (stop <= at)
			continue;
		if (start > at || field[1] != 'r' || (write && field[2] != 'w'))
			answer = NO;
		else if (stop >= end)
			answer = YES;
		at = stop;
		*overhangs |= answer != NO && strchr(field, '/') && is_beyond_file(min(at, end));
	}
	free(line);
	return answer;
}

/* With no /proc, or no descriptor to spare, this faults the pages in, as pinning would. */
static bool probe(uintptr_t at, uintptr_t end, bool write)
{
	int advice = write ? POPULATE_WRITE : POPULATE_READ;

	at -= at % (uintptr_t)sysconf(_SC_PAGESIZE);
	if (!madvise((void *)at, 0, advice))
		return !madvise((void *)at, end - at, advice);
	/* An older kernel can only say whether they are mapped. */
	return !msync((void *)at, end - at, MS_ASYNC) || errno != ENOMEM;
}

bool os_memory_allows(const void *memory, size_t length, bool write, bool *overhangs)
{
	uintptr_t at = (uintptr_t)memory, end = at + length;
	enum answer answer = UNKNOWN;
	FILE *maps;

	*overhangs = false;
	if (end <= at)
		return !length;
	maps = descriptor_open_stdio("/proc/thread-self/maps");
	if (maps) {
		answer = ask_kernel(maps, at, end, write, overhangs);
		if (answer == UNKNOWN)
			answer = read_maps(maps, at, end, write, overhangs);
		descriptor_close_stdio(maps);
	}
	return answer == UNKNOWN ? probe(at, end, write) : answer == YES;
}
