/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/assert.h"
#include "util/macros.h"

static void move_to(struct io_pool *pool, struct io_buffer *buffer, uint8_t *data, bool shrunk)
{
	size_t length = io_buffer_length(buffer);

	if (buffer->data)
		memcpy(data, buffer->data + buffer->start, length);
	io_pool_return(pool, buffer);
	pool->shrunk += shrunk;
	*buffer = (struct io_buffer){ .data = data, .end = length, .shrunk = shrunk };
}

int io_pool_fill(struct io_pool *pool, struct io_buffer *buffer)
{
	/* The peer may still read the bytes before the start of borrowed memory. */
	if (!buffer->data || buffer->shrunk || (buffer->borrowed && buffer->start)) {
		uint8_t *data = pool->count ? pool->spare[--pool->count] : malloc(IO_BUFFER_SIZE);

		if (!data)
			return -ENOMEM;
		pool->lent++;
		move_to(pool, buffer, data, false);
	} else if (buffer->start) {
		memmove(buffer->data, buffer->data + buffer->start, io_buffer_length(buffer));
		buffer->end -= buffer->start;
		buffer->start = 0;
	}
	return 0;
}

static bool is_pooled(const struct io_buffer *buffer)
{
	return buffer->data && !buffer->shrunk && !buffer->borrowed;
}

void io_pool_hand_over(struct io_pool *from, struct io_pool *to, const struct io_buffer *buffer)
{
	from->lent -= is_pooled(buffer);
	to->lent += is_pooled(buffer);
	from->shrunk -= buffer->shrunk;
	to->shrunk += buffer->shrunk;
}

void io_pool_return(struct io_pool *pool, struct io_buffer *buffer)
{
	bool pooled = is_pooled(buffer);

	pool->lent -= pooled;
	pool->shrunk -= buffer->shrunk;
	if (pooled && pool->count < IO_POOL_KEPT)
		pool->spare[pool->count++] = buffer->data;
	else if (!buffer->borrowed)
		free(buffer->data);
	*buffer = (struct io_buffer){ 0 };
}

void io_pool_shrink(struct io_pool *pool, struct io_buffer *buffer)
{
	uint8_t *data;

	if (!io_buffer_length(buffer)) {
		io_pool_return(pool, buffer);
	} else if (is_pooled(buffer) && pool->lent > IO_POOL_KEPT / 2) {
		data = malloc(io_buffer_length(buffer));
		if (data)
			move_to(pool, buffer, data, true);
	}
}

size_t io_pool_receive_room(const struct io_pool *pool, const struct io_buffer *buffer)
{
	size_t room = IO_CHUNK_SLACK - buffer->end;

	ASSERT(buffer->data && !buffer->shrunk && !buffer->start);
	return pool->shrunk > IO_POOL_KEPT ? room : IO_BUFFER_SIZE - buffer->end;
}

void io_pool_free(struct io_pool *pool)
{
	ASSERT(!pool->lent && !pool->shrunk);
	while (pool->count)
		free(pool->spare[--pool->count]);
}
