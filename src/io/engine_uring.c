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

#include "io/engine.h"
#include "io/thread.h"
#include "util/macros.h"

struct uring_engine {
	struct io_engine engine;
	struct io_uring ring;
	bool denied; /* since it was opened, as by a seccomp filter */
};

static void reap(struct io_uring *ring, struct io_transfer *batch, unsigned int count)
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
static unsigned int submit(struct io_uring *ring, struct io_transfer *batch, unsigned int count)
{
	int taken;

	for (unsigned int i = 0; i < count; i++) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
		const struct io_transfer *t = &batch[i];

		if (t->send)
			io_uring_prep_send(sqe, t->fd, t->data, t->length, t->flags);
		else
			io_uring_prep_recv(sqe, t->fd, t->data, t->length, t->flags);
		sqe->user_data = i;
	}
	taken = io_uring_submit(ring);
	return taken < 0 ? 0 : (unsigned int)taken;
}

static void transfer(struct io_engine *engine, struct io_transfer *batch, unsigned int count)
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
		engine->name = io_epoll_engine.name;
	io_epoll_engine.transfer(&io_epoll_engine, batch + done, count - done);
}

static void close_engine(struct io_engine *engine)
{
	struct uring_engine *uring = container_of(engine, struct uring_engine, engine);

	io_uring_queue_exit(&uring->ring);
	free(uring);
}

/* A filter may allow a ring to be made, and still deny its use. */
static int probe(struct io_uring *ring)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
	struct io_transfer unused;
	int taken;

	/* Linux 5.12. Earlier kernels hand some requests to a worker despite MSG_DONTWAIT. */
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

/* Returns a negative errno, or 0, as a pointer. */
static void *make_ring(void *ring)
{
	int err = io_uring_queue_init(IO_MAX_BATCH, ring, 0);

	if (err)
		return (void *)(intptr_t)err;
	err = probe(ring);
	if (err)
		io_uring_queue_exit(ring);
	return (void *)(intptr_t)err;
}

int io_uring_engine_open(struct io_engine **engine)
{
	struct uring_engine *uring = calloc(1, sizeof(*uring));
	int err = uring ? io_thread_call(make_ring, &uring->ring) : -ENOMEM;

	if (err) {
		free(uring);
		return err;
	}
	uring->engine = (struct io_engine){ "io_uring", transfer, close_engine };
	*engine = &uring->engine;
	return 0;
}
