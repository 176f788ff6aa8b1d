/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int io_pool_fill(struct io_pool *pool, struct io_buffer *buffer)
{
	if (!buffer->data)
		buffer->data = pool->count ? pool->spare[--pool->count] : malloc(IO_BUFFER_SIZE);
	if (!buffer->data)
		return -ENOMEM;
	if (buffer->start) {
		memmove(buffer->data, buffer->data + buffer->start, io_buffer_length(buffer));
		buffer->end -= buffer->start;
		buffer->start = 0;
	}
	return 0;
}

void io_pool_return(struct io_pool *pool, struct io_buffer *buffer)
{
	if (buffer->data && pool->count < IO_POOL_KEPT)
		pool->spare[pool->count++] = buffer->data;
	else
		free(buffer->data);
	*buffer = (struct io_buffer){ 0 };
}

void io_pool_free(struct io_pool *pool)
{
	while (pool->count)
		free(pool->spare[--pool->count]);
}
