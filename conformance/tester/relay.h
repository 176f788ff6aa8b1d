/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Puts the tester between its own kernel's TCP and the device, for --packets.
 *
 *	kernel's socket <--> stand-in port | flow | link's local port <--> device
 *
 * The link's socket talks over loopback to a port that stands in for the device. The tester reads
 * and writes the segments of that port, and of the one that the device sees. It has no thread for
 * this: every wait relays.
 */
#ifndef CONFORM_RELAY_H
#define CONFORM_RELAY_H

#include "flow.h"
#include "link.h"

/* These hold for the connections that begin later in this trial. */
extern struct flow_options relay_options;

/*
 * Both take a link whose socket is bound to link->local, and give it a new socket. relay_dial()
 * returns where that is to connect, in order to reach link->remote.
 */
union endpoint relay_dial(struct link *link);
void relay_listen(struct link *link);
/* Gives a link that has just been accepted the addresses that the device sees. */
void relay_accepted(struct link *link);

/* Passes on the segments that wait, and returns the socket on which more may come, or -1. */
int relay_segments(void);
/* Does the same after `len` bytes have been written to the socket. */
void relay_written(struct link *link, size_t len);
void relay_close(void);

#endif
