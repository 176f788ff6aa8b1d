/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A responder answers the Requests that come to one address, from the registry, and so for every
 * process of the namespace. Each device that listens there has one, and any of them may be asked.
 */
#ifndef PORTMAP_RESPONDER_H
#define PORTMAP_RESPONDER_H

#include "portmap/portmap.h"

struct portmap_responder;

/*
 * Answers at the host of @address until each such call has been undone. An IPv6 wildcard does not
 * cover IPv4. It fails with -EADDRINUSE if another port mapper, such as iwpmd, has the UDP port.
 */
int portmap_respond(struct portmap *portmap, const union os_address *address,
		    struct portmap_responder **responder);
/* Undoes portmap_respond(). @responder may be NULL. */
void portmap_stop_responding(struct portmap_responder *responder);

#endif
