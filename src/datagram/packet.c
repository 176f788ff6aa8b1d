/* SPDX-License-Identifier: BSD-2-Clause */
#include "datagram/packet.h"

#include <stdlib.h>
#include <string.h>

/* This is a little more than one window. */
#define MAX_SPARE_BYTES (256U << 10)

static const size_t capacities[PACKET_CLASSES] = {
	PACKET_OVERHEAD + 128,
	PACKET_OVERHEAD + 1024,
	PACKET_OVERHEAD + RNIC_UD_MAX_LENGTH,
	PACKET_MAX_SIZE,
};

void packet_pool_init(struct packet_pool *pool)
{
	for (size_t i = 0; i < PACKET_CLASSES; i++) {
		list_init(&pool->spares[i]);
		pool->spare_bytes[i] = 0;
	}
}

void packet_pool_free(struct packet_pool *pool)
{
	for (size_t i = 0; i < PACKET_CLASSES; i++)
		while (!list_empty(&pool->spares[i]))
			free(container_of(list_pop(&pool->spares[i]), struct packet, node));
}

size_t packet_footprint(const struct packet *packet)
{
	return sizeof(*packet) + capacities[packet->size_class];
}

struct packet *packet_alloc(struct packet_pool *pool, size_t size)
{
	struct packet *packet;
	uint8_t size_class = 0;

	while (size_class < PACKET_CLASSES - 1 && capacities[size_class] < size)
		size_class += 1;
	if (list_empty(&pool->spares[size_class])) {
		packet = malloc(sizeof(*packet) + capacities[size_class]);
		if (!packet)
			return NULL;
	} else {
		packet = container_of(list_pop(&pool->spares[size_class]), struct packet, node);
		pool->spare_bytes[size_class] -= packet_footprint(packet);
	}
	list_init(&packet->node);
	packet->size_class = size_class;
	packet->size = (uint32_t)size;
	return packet;
}

struct packet *packet_copy(struct packet_pool *pool, struct span bytes)
{
	struct packet *packet = packet_alloc(pool, bytes.length);

	if (packet)
		memcpy(packet->bytes, bytes.data, bytes.length);
	return packet;
}

void packet_free(struct packet_pool *pool, struct packet *packet)
{
	list_remove(&packet->node);
	if (pool->spare_bytes[packet->size_class] >= MAX_SPARE_BYTES) {
		free(packet);
		return;
	}
	pool->spare_bytes[packet->size_class] += packet_footprint(packet);
	/* The latest to be freed is the likeliest to be in the cache, so it goes first. */
	list_append(pool->spares[packet->size_class].next, &packet->node);
}
