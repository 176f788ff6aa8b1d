/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A UDP socket of this kind is on the data path: it is read a batch at a time, and its traffic
 * counts in the loop's policy. io/datagram.h has the kind for occasional small messages.
 */
#ifndef IO_UDP_H
#define IO_UDP_H

#include "io/loop.h"
#include "io/watch.h"
#include "os/udp.h"

struct io_udp;

/* Neither callback may close a socket. */
struct io_udp_ops {
	size_t max_length; /* A longer datagram is cut to this length. */
	void (*received)(struct io_udp *udp, const struct os_datagram *datagram);
	/* A datagram that began with these bytes could not be delivered. */
	void (*bounced)(struct io_udp *udp, const struct os_datagram *datagram);
};

struct io_udp {
	struct io_watch watch;
	struct io_task catch_up;
	struct io_loop *loop;
	const struct io_udp_ops *ops;
	uint8_t *room;
	union os_address local; /* The socket is bound to this. */
};

/*
 * Binds a socket to @address. It reads into @room, which the sockets of one loop can share, and
 * which holds OS_UDP_MAX_BATCH of the longest datagram.
 */
int io_udp_open(struct io_udp *udp, struct io_loop *loop, const union os_address *address,
		const struct io_udp_ops *ops, uint8_t *room);
void io_udp_close(struct io_udp *udp);

/* Has the socket read until it is empty, before the lock is released. A flood cuts that short. */
void io_udp_catch_up(struct io_udp *udp);

/* Sends at once, and fails as os_udp_send() does. */
int io_udp_send(struct io_udp *udp, const union os_address *peer, uint8_t *data, size_t length);

#endif
