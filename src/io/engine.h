/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An engine moves bytes on a batch of sockets without blocking. Every transfer is over when the
 * call returns, so no buffer stays lent to the kernel.
 */
#ifndef IO_ENGINE_H
#define IO_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define IO_MAX_BATCH 32

struct io_transfer {
	int fd;
	bool send;
	int flags; /* of send(2) and recv(2) */
	uint8_t *data;
	size_t length;
	ssize_t result; /* bytes moved, or a negative errno */
};

struct io_engine {
	const char *name;
	void (*transfer)(struct io_engine *engine, struct io_transfer *batch, unsigned int count);
	void (*close)(struct io_engine *engine);
};

/* One system call for each transfer. It has no state, so it needs no opening. */
extern struct io_engine io_epoll_engine;

/* One system call for each batch, and for the loop's own thread only. Fails where io_uring is
 * denied or too old. */
int io_uring_engine_open(struct io_engine **engine);

#endif
