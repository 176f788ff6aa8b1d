/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A poller says which sockets are ready, and lets one thread sleep until one is or until a timer is
 * due. It reports a socket for as long as that stays ready.
 */
#ifndef OS_POLLER_H
#define OS_POLLER_H

#include <stdbool.h>

#include "os/timer.h"

#define OS_MAX_READY 32

/* A socket that has failed or hung up counts as both, so that the next call on it finds out. */
enum os_readiness {
	OS_READABLE = 1 << 0,
	OS_WRITABLE = 1 << 1,
};

struct os_ready {
	void *context;
	unsigned int events; /* These are bits of enum os_readiness. */
};

/* Opens a poller whose sleep @timer can end. It may be closed even if this fails. */
int os_poller_open(struct os_poller *poller, const struct os_timer *timer);
/* Closes the poller, but not its sockets. Closing it again does nothing. */
void os_poller_close(struct os_poller *poller);

/*
 * Changes the events that are reported for @socket, with @context, from @before to @after. The two
 * must differ. It cannot fail if @after is 0.
 */
int os_poller_watch(struct os_poller *poller, os_handle socket, unsigned int before,
		    unsigned int after, void *context);

/* Fills @ready with up to OS_MAX_READY sockets without blocking, and returns their number. */
unsigned int os_poller_gather(struct os_poller *poller, struct os_ready *ready);

/*
 * Returns whether the timer is due or a socket is ready. With @block, it sleeps until then, though
 * it may also wake for no reason. Another thread may use the poller meanwhile.
 */
bool os_poller_wait(struct os_poller *poller, bool block);

/*
 * While the sockets are @muted, os_poller_wait() ignores them. The change itself wakes no thread.
 */
void os_poller_mute_sockets(struct os_poller *poller, bool muted);

#endif
