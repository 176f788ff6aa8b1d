/* SPDX-License-Identifier: BSD-2-Clause */
/* A query asks another host's port mapper for a listener's real port. */
#ifndef PORTMAP_QUERY_H
#define PORTMAP_QUERY_H

#include "portmap/portmap.h"

enum portmap_outcome {
	PORTMAP_ACCEPTED,
	PORTMAP_REJECTED,    /* The mapper knows no such listener. */
	PORTMAP_UNREACHABLE, /* ICMP has said that the host has no mapper. */
	PORTMAP_SILENT,
};

struct portmap_query;

struct portmap_question {
	union os_address listener;
	union os_address dialler; /* Its host may be a wildcard, and its port 0. */
	uint16_t real_dialler_port;
	uint64_t patience; /* The query ends within this time. */
	/* The query is gone when this is called. @port is the nominal one unless it has moved. */
	void (*ended)(void *owner, enum portmap_outcome outcome, uint16_t port);
	void *owner;
};

/* Sends the Request. The question's callback comes later, unless this fails. */
int portmap_ask(struct portmap *portmap, const struct portmap_question *question,
		struct portmap_query **query);
/* Ends a query without its callback. */
void portmap_cancel(struct portmap_query *query);

/* Remembers for a while that asking @host had this @outcome, which is not an answer. */
void portmap_remember(struct portmap *portmap, const union os_address *host,
		      enum portmap_outcome outcome);
void portmap_forget(struct portmap *portmap, const union os_address *host);
/* Returns whether @host is remembered to have no mapper that answers. */
bool portmap_is_absent(struct portmap *portmap, const union os_address *host);

#endif
