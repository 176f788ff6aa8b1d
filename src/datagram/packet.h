/* SPDX-License-Identifier: BSD-2-Clause */
/* A packet waits in one of these for its acknowledgement, or for a receive. */
#ifndef DATAGRAM_PACKET_H
#define DATAGRAM_PACKET_H

#include "datagram/format.h"
#include "util/list.h"

#define PACKET_CLASSES 4

struct packet {
	struct list node;
	struct link *link; /* only a packet that awaits a receive has this and @session */
	uint32_t session;
	uint32_t sequence;
	uint32_t size;
	uint8_t size_class;
	bool wants_ack;
	uint8_t bytes[];
};

/* A pool keeps some freed packets of each class of size, so that steady traffic allocates none. */
struct packet_pool {
	struct list spares[PACKET_CLASSES];
	size_t spare_bytes[PACKET_CLASSES];
};

void packet_pool_init(struct packet_pool *pool);
void packet_pool_free(struct packet_pool *pool);

/* Returns a packet of @size bytes, which is at most PACKET_MAX_SIZE, or NULL for lack of memory. */
struct packet *packet_alloc(struct packet_pool *pool, size_t size);
struct packet *packet_copy(struct packet_pool *pool, struct span bytes);
/* Takes the packet off its list, if it is on one, and frees it. */
void packet_free(struct packet_pool *pool, struct packet *packet);

/* Returns the memory that the packet takes up. */
size_t packet_footprint(const struct packet *packet);

static inline struct span packet_bytes(struct packet *packet)
{
	return (struct span){ packet->bytes, packet->size };
}

#endif
