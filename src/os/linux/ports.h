/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When asked for any port, Linux passes over those that have a connection in TIME-WAIT, and so has
 * none left after a few seconds of connecting and closing. Such a port can still be bound by its
 * number. The process therefore uses its own again, once it has left many of them waiting.
 */
#ifndef OS_LINUX_PORTS_H
#define OS_LINUX_PORTS_H

#include <stdbool.h>
#include <stdint.h>

/* Notes that a socket is bound to @port, and whether any other would have done. */
void ports_note_bound(uint16_t port, bool was_any);
/* Notes that a connection from @port has entered TIME-WAIT, which keeps other processes off it. */
void ports_note_waiting(uint16_t port);
/* Returns a port to use again, or 0 if the system should choose. */
uint16_t ports_take_waiting(void);

#endif
