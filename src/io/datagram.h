/* SPDX-License-Identifier: BSD-2-Clause */
/* A datagram socket hands its owner each datagram that comes, and sends the owner's at once. */
#ifndef IO_DATAGRAM_H
#define IO_DATAGRAM_H

#include "io/loop.h"
#include "io/watch.h"
#include "os/datagram.h"

/* A longer datagram is cut to this length. */
#define IO_DATAGRAM_MAX 256

struct io_datagram_socket;

/* Takes a @datagram, or else the error @err. It may close this socket, but no other. */
typedef void io_datagram_fn(struct io_datagram_socket *socket, const struct os_datagram *datagram,
			    int err);

struct io_datagram_socket {
	struct io_watch watch;
	struct io_loop *loop;
	io_datagram_fn *received;
	union os_address local; /* The socket is bound to this. */
};

/* Takes over @handle, even if it fails. A @handle that is a negative errno is its result. */
int io_datagram_open(struct io_datagram_socket *socket, struct io_loop *loop, os_handle handle,
		     io_datagram_fn *received);
void io_datagram_close(struct io_datagram_socket *socket);

int io_datagram_send(struct io_datagram_socket *socket, const struct os_datagram *datagram);

#endif
