/* SPDX-License-Identifier: BSD-2-Clause */
/* The pool lends staging buffers. A pipe holds one only while it has bytes in transit. */
#ifndef IO_POOL_H
#define IO_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A send or receive moves this much as a rule, give or take a record, to stay in the L2 cache. */
#define IO_CHUNK_SIZE ((size_t)256 * 1024)
/* A pipe may move this much at once while no other has anything to do, as fewer calls cost less. */
#define IO_LONE_CHUNK_SIZE ((size_t)1024 * 1024)
/* This leaves room for the end of a record that begins within the chunk. */
#define IO_CHUNK_SLACK ((size_t)68 * 1024)
#define IO_BUFFER_SIZE (IO_LONE_CHUNK_SIZE + IO_CHUNK_SLACK)

/* The pool keeps up to so many unused buffers, so that the data path does not allocate. */
#define IO_POOL_KEPT 64

/* The bytes in transit are those from @start to @end. */
struct io_buffer {
	uint8_t *data; /* This is NULL while the buffer holds no memory. */
	size_t start, end;
	bool shrunk;   /* Its memory is not the pool's, and only just holds its bytes. */
	bool borrowed; /* Its memory is of the full size, but is the transport's. */
};

/* A pool that is all zeros is empty. */
struct io_pool {
	uint8_t *spare[IO_POOL_KEPT];
	unsigned int count;
	size_t lent;   /* So many buffers hold memory of the full size. */
	size_t shrunk; /* So many hold memory that has been shrunk. */
};

/* Gives @buffer memory of the full size, with its bytes at the front. Returns 0 or -ENOMEM. */
int io_pool_fill(struct io_pool *pool, struct io_buffer *buffer);
/* Takes back the memory of @buffer, if it has any, and drops its bytes. */
void io_pool_return(struct io_pool *pool, struct io_buffer *buffer);
/*
 * Takes back the memory that @buffer does not need while it waits. An empty one loses all of it. If
 * many are lent, any other gets just enough for its bytes, so that stalled peers hold little.
 */
void io_pool_shrink(struct io_pool *pool, struct io_buffer *buffer);
/*
 * Returns how much may be received into a filled @buffer. Once many are shrunk, that is one record.
 */
size_t io_pool_receive_room(const struct io_pool *pool, const struct io_buffer *buffer);
/* Makes @to the pool that has lent the memory of @buffer. */
void io_pool_hand_over(struct io_pool *from, struct io_pool *to, const struct io_buffer *buffer);
/* Frees the unused buffers. Every buffer must have been returned. */
void io_pool_free(struct io_pool *pool);

/* Returns how many bytes in transit @buffer holds. */
static inline size_t io_buffer_length(const struct io_buffer *buffer)
{
	return buffer->end - buffer->start;
}

#endif
