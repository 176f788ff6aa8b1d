/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A device's part in the port mapper, which docs/portmapper.md describes. Programs use nominal
 * ports, and TCP uses real ones. An id has moved if the two differ.
 *
 *   message.c    the datagrams                    registry.c  the port space of this host
 *   responder.c  answers other hosts' Requests    query.c     asks another host
 *
 * Each function that takes a struct portmap needs the loop locked.
 */
#ifndef PORTMAP_PORTMAP_H
#define PORTMAP_PORTMAP_H

#include "io/loop.h"
#include "portmap/registry.h"

#define PORTMAP_REMEMBERED_HOSTS 64

struct portmap {
	struct io_loop *loop;
	struct portmap_registry registry;

	/* responder.c keeps its sockets here, and what it has heard of diallers that have moved. */
	struct list responders;
	struct list notes; /* The oldest is first. */
	uint32_t note_count;
	struct io_timer note_timer;

	/* query.c keeps these hosts, which are not worth asking until their entries expire. */
	struct portmap_absence {
		union os_address host;
		uint64_t expiry;
	} absences[PORTMAP_REMEMBERED_HOSTS];
};

static inline void portmap_init(struct portmap *portmap, struct io_loop *loop)
{
	*portmap = (struct portmap){ .loop = loop };
	portmap_registry_init(&portmap->registry);
	list_init(&portmap->responders);
	list_init(&portmap->notes);
	io_timer_init(&portmap->note_timer, NULL);
}

#endif
