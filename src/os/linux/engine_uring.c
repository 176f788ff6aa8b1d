/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * No thread of the program's may make or enter a ring: when the ring is closed, the kernel
 * interrupts every thread that has, and one of the program's own calls would fail with EINTR.
 * MSG_DONTWAIT makes each request complete within the call that submits it, so a poller can take
 * over a socket at any time.
 */
#include <errno.h>
#include <liburing.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "os/linux/descriptor.h"
#include "os/linux/engine.h"
#include "os/thread.h"
#include "util/macros.h"

struct uring_engine {
	struct os_engine engine;
	struct io_uring ring;
	int open_error; /* The thread that makes the ring leaves its result here. */
	bool denied; /* The kernel has since refused the ring, as a new seccomp filter makes it. */
};

static void reap(struct io_uring *ring, struct os_transfer *batch, unsigned int count)
{
	while (count) {
		struct io_uring_cqe *cqe;

		if (io_uring_wait_cqe(ring, &cqe))
			continue;
		batch[cqe->user_data].result = cqe->res;
		io_uring_cqe_seen(ring, cqe);
		count--;
	}
}

/* Returns how many transfers the kernel took. */
static unsigned int submit(struct io_uring *ring, struct os_transfer *batch, unsigned int count)
{
	int taken;

	for (unsigned int i = 0; i < count; i++) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
		const struct os_transfer *t = &batch[i];

		if (t->kind != OS_RECEIVE)
			io_uring_prep_send(sqe, t->socket, t->data, t->length, transfer_flags(t));
		else
			io_uring_prep_recv(sqe, t->socket, t->data, t->length, transfer_flags(t));
		sqe->user_data = i;
	}
	taken = io_uring_submit(ring);
	return taken < 0 ? 0 : (unsigned int)taken;
}

static void transfer(struct os_engine *engine, struct os_transfer *batch, unsigned int count)
{
	struct uring_engine *uring = container_of(engine, struct uring_engine, engine);
	unsigned int done = 0;

	/* For one transfer the ring saves no system call, and adds 0.2 us. */
	if (count > 1 && !uring->denied) {
		done = submit(&uring->ring, batch, count);
		reap(&uring->ring, batch, done);
		/* If the ring still holds some, it must never be entered again. */
		uring->denied = done < count;
	}
	if (uring->denied)
		engine->name = os_plain_engine.name;
	os_plain_engine.transfer(&os_plain_engine, batch + done, count - done);
}

static void close_ring(struct io_uring *ring)
{
	int fd = ring->ring_fd;

	/* liburing then only unmaps the ring, and the descriptor is closed like every other. */
	ring->ring_fd = -1;
	io_uring_queue_exit(ring);
	descriptor_close(&fd);
}

static void close_engine(struct os_engine *engine)
{
	struct uring_engine *uring = container_of(engine, struct uring_engine, engine);

	close_ring(&uring->ring);
	free(uring);
}

/* A filter may allow a ring to be made, and still deny its use. */
static int probe(struct io_uring *ring)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
	struct os_transfer unused;
	int taken;

	/* Kernels before 5.12 lack this, and hand requests to a worker despite MSG_DONTWAIT. */
	if (!(ring->features & IORING_FEAT_NATIVE_WORKERS))
		return -ENOSYS;
	io_uring_prep_nop(sqe);
	sqe->user_data = 0;
	taken = io_uring_submit(ring);
	if (taken != 1)
		return taken < 0 ? taken : -EIO;
	reap(ring, &unused, 1);
	return 0;
}

/* Returns the ring's descriptor, or sets errno, as a system call would. */
static int init_ring(struct io_uring *ring)
{
	int err = io_uring_queue_init(OS_MAX_BATCH, ring, 0);

	errno = -err;
	return err ? -1 : ring->ring_fd;
}

static void make_ring(void *argument)
{
	struct uring_engine *uring = argument;
	int fd = DESCRIPTOR_OPEN(init_ring(&uring->ring));

	uring->ring.ring_fd = fd;
#ifdef HAVE_ENTER_RING_FD
	uring->ring.enter_ring_fd = fd;
#endif
	if (fd < 0) {
		/* The ring may have been mapped before its descriptor was lost. */
		if (uring->ring.features)
			close_ring(&uring->ring);
		uring->open_error = fd;
		return;
	}
	uring->open_error = probe(&uring->ring);
	if (uring->open_error)
		close_ring(&uring->ring);
}

int os_ring_engine_open(struct os_engine **engine)
{
	struct uring_engine *uring = calloc(1, sizeof(*uring));
	struct os_thread thread;
	int err = uring ? os_thread_start(&thread, make_ring, uring) : -ENOMEM;

	if (!err) {
		os_thread_join(&thread);
		err = uring->open_error;
	}
	if (err) {
		free(uring);
		return err;
	}
	uring->engine = (struct os_engine){ "io_uring", transfer, close_engine };
	*engine = &uring->engine;
	return 0;
}

const char *os_ring_engine_strerror(int err)
{
	return strerror(-err);
}
