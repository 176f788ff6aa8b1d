/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Two network namespaces with a TUN device each, between which this process carries the packets
 * and loses some. Unlike netem, that takes no queueing module and follows our seed.
 */
#ifndef SOAK_LINK_H
#define SOAK_LINK_H

#include "soak.h"

struct link {
	bool loopback; /* there are no namespaces, and nothing is lost */
	unsigned int loss_permille;
	int namespaces[2], devices[2];
	uint64_t random, carried, dropped;
};

/* Returns false, with errno set, if the system does not allow it. */
bool link_open(struct link *link);
/* Moves this process to a side, and returns its address there. */
struct in_addr link_enter(const struct link *link, int side);
void link_carry(struct link *link, int ms);

#endif
