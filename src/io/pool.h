/* SPDX-License-Identifier: BSD-2-Clause */
/* Staging buffers. A connection holds one only while it has bytes in transit. */
#ifndef IO_POOL_H
#define IO_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What one send or receive moves at most, give or take a record: it stays in the L2 cache. */
#define IO_CHUNK_SIZE ((size_t)256 * 1024)
/* What a pipe may send at once while no other has anything to do. Fewer sends cost less. */
#define IO_LONE_CHUNK_SIZE ((size_t)1024 * 1024)
/* Room for a record that begins within the chunk. */
#define IO_CHUNK_SLACK ((size_t)68 * 1024)
#define IO_BUFFER_SIZE (IO_LONE_CHUNK_SIZE + IO_CHUNK_SLACK)

#define IO_POOL_KEPT 64

/* The bytes in transit are those from @start to @end. */
struct io_buffer {
	uint8_t *data; /* NULL if it holds no memory */
	size_t start, end;
	bool parked; /* its memory is not the pool's, and only just holds its bytes */
};

struct io_pool {
	uint8_t *spare[IO_POOL_KEPT];
	unsigned int count;
	size_t lent;
	size_t parked; /* buffers */
};

/* Gives @buffer memory if it has none, and moves its bytes to the front. Returns 0 or -ENOMEM. */
int io_pool_fill(struct io_pool *pool, struct io_buffer *buffer);
/* Takes back the memory of @buffer, if it has any, and drops its bytes. */
void io_pool_return(struct io_pool *pool, struct io_buffer *buffer);
/*
 * The bytes of @buffer, if any, have to wait. If many buffers are out, this swaps it for a small
 * one, so that a crowd of stalled peers holds no more than what is really in transit.
 */
void io_pool_park(struct io_pool *pool, struct io_buffer *buffer);
/* How much may be received into a filled @buffer. Once many are parked, it is one record. */
size_t io_pool_receive_room(const struct io_pool *pool, const struct io_buffer *buffer);
void io_pool_free(struct io_pool *pool);

static inline size_t io_buffer_length(const struct io_buffer *buffer)
{
	return buffer->end - buffer->start;
}

#endif
