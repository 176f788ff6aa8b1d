/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An engine moves bytes on a batch of sockets without blocking. Every transfer is over when the
 * call returns, so the kernel keeps no buffer of the caller's.
 */
#ifndef OS_ENGINE_H
#define OS_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/platform.h"

#define OS_MAX_BATCH 32

enum os_transfer_kind {
	OS_RECEIVE,
	OS_SEND,
	OS_SEND_MORE,	/* More bytes follow at once, so TCP may keep back a short segment. */
	OS_SEND_RECORD, /* TCP must not add later bytes to the last segment of these. */
};

struct os_transfer {
	os_handle socket;
	enum os_transfer_kind kind;
	uint8_t *data;
	size_t length;
	ptrdiff_t result; /* The engine stores the number of bytes moved, or a negative errno. */
};

struct os_engine {
	const char *name;
	/* Tries each of @count transfers, at most OS_MAX_BATCH, once. None raises a signal. */
	void (*transfer)(struct os_engine *engine, struct os_transfer *batch, unsigned int count);
	/* Frees the engine. */
	void (*close)(struct os_engine *engine);
};

/* This engine makes a system call for each transfer. It has no state, so any thread may use it. */
extern struct os_engine os_plain_engine;

/*
 * Opens an engine that makes one system call for each batch, through io_uring. Only a thread of the
 * library's own may use it. This fails where io_uring is denied, too old or not built in.
 */
int os_ring_engine_open(struct os_engine **engine);
/* Explains an error of os_ring_engine_open(). */
const char *os_ring_engine_strerror(int err);

#endif
