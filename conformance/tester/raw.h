/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whole TCP segments, through a raw socket, on ports that the tester has taken from the kernel.
 *
 * A port is taken by a listener whose filter drops everything. The kernel's TCP then neither
 * answers nor resets what comes there, and gives the port to no one else. The raw socket reads the
 * segments for those ports only. The kernel still does IP, routing and ARP, on any interface.
 */
#ifndef CONFORM_RAW_H
#define CONFORM_RAW_H

#include "tcp.h"

enum {
	RAW_ROOM = TCP_MAX_HEADER + UINT16_MAX
};

/* Returns NULL if this process has the rights for all that follows, and otherwise why not. */
const char *raw_check_rights(void);

/*
 * Takes the port to which the TCP socket `fd` is bound, and the socket too, until raw_close(). All
 * ports must be on one address. Returns the port, or 0 with errno set.
 */
uint16_t raw_take_port(int fd);
/* Does the same for a free port, once a first has been taken. */
uint16_t raw_take_free_port(void);
void raw_close(void);

/* Returns the socket to wait on, or -1 if no port is taken. */
int raw_fd(void);
/*
 * Reads a segment into `room`, which has RAW_ROOM bytes, and returns its start. Returns NULL if
 * none waits.
 */
uint8_t *raw_receive(uint8_t *room, size_t *len, union endpoint *from);
/* Returns false, with errno set, if the segment cannot be sent. */
bool raw_send(const uint8_t *bytes, size_t len, const union endpoint *to);

#endif
