/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The two ends of a TCP connection within one network of this host can meet outside it, to share
 * memory. One end waits at a place that is named after the connection, and the other leaves the
 * memory there. Both must be the same user's. Nothing blocks, and nothing enters a file system.
 */
#ifndef OS_MEETING_H
#define OS_MEETING_H

#include <stddef.h>

#include "os/platform.h"

/* Opens the place for the connection that @socket is making to @peer. os/socket.h closes it. */
os_handle os_meeting_open(os_handle socket, const union os_address *peer);
/*
 * Leaves @size bytes of zeros at the place of the peer of @socket, and maps them. It fails with
 * -ENOENT if there is no such place, and with -EACCES if that is another user's.
 */
int os_meeting_offer(os_handle socket, size_t size, void **memory);
/* Maps what has been left at @place. It fails with -ENOENT if that is nothing. */
int os_meeting_take(os_handle place, size_t size, void **memory);
/* os/shared.h unmaps the memory. */

#endif
