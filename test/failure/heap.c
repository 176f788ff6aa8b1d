/* SPDX-License-Identifier: BSD-2-Clause */
#include "heap.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/macros.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool watched;
static size_t in_use, peak, count;
static struct block {
	void *memory;
	size_t size;
} blocks[4096];

void *heap_note(void *memory, size_t size)
{
	pthread_mutex_lock(&lock);
	if (count == ARRAY_SIZE(blocks)) {
		fprintf(stderr, "%zu blocks are in use: memory is leaking\n", count);
		abort();
	}
	if (memory && watched) {
		blocks[count++] = (struct block){ memory, size };
		in_use += size;
		peak = max(peak, in_use);
	}
	pthread_mutex_unlock(&lock);
	return memory;
}

void heap_forget(const void *memory)
{
	pthread_mutex_lock(&lock);
	for (struct block *block = blocks; block < blocks + count; block++) {
		if (block->memory == memory) {
			in_use -= block->size;
			*block = blocks[--count];
			break;
		}
	}
	pthread_mutex_unlock(&lock);
}

void heap_watch(void)
{
	pthread_mutex_lock(&lock);
	watched = true;
	in_use = peak = count = 0;
	pthread_mutex_unlock(&lock);
}

static size_t read_locked(const size_t *value)
{
	size_t result;

	pthread_mutex_lock(&lock);
	result = *value;
	pthread_mutex_unlock(&lock);
	return result;
}

size_t heap_in_use(void)
{
	return read_locked(&in_use);
}

size_t heap_peak(void)
{
	return read_locked(&peak);
}

size_t heap_blocks_of(size_t size)
{
	size_t found = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < count; i++)
		found += blocks[i].size == size;
	pthread_mutex_unlock(&lock);
	return found;
}
