/* SPDX-License-Identifier: BSD-2-Clause */
/* The sleep is sem_wait(), which the kernel restarts, and the C library cancels, just as a read. */
#include "os/readers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "os/call.h"

#define BUCKETS 256

/*
 * A number keeps this record for good. So a sleeper need not tidy up when it is cancelled or its
 * handler jumps away, and the channel may be destroyed under it. The count is then too high, which
 * only leaves the semaphore with tokens that the next sleeper throws away.
 */
struct readers {
	int fd;
	atomic_int count;
	atomic_uint wake_ups;
	sem_t woken;
	struct readers *next;
};

static struct readers *_Atomic buckets[BUCKETS];

static struct readers *_Atomic *bucket_of(int fd)
{
	return &buckets[(unsigned int)fd % BUCKETS];
}

static struct readers *find(struct readers *readers, int fd)
{
	while (readers && readers->fd != fd)
		readers = readers->next;
	return readers;
}

static struct readers *add(int fd)
{
	struct readers *made = calloc(1, sizeof(*made)), *found;

	if (!made)
		return NULL;
	made->fd = fd;
	sem_init(&made->woken, 0, 0);
	while (!(found = find(made->next, fd)))
		if (atomic_compare_exchange_strong(bucket_of(fd), &made->next, made))
			return made;
	free(made);
	return found;
}

/*
 * A token counts only if there has been a wake-up since @seen. An older one may have been meant for
 * another sleeper, but its event has been taken, so that sleeper has nothing to wake for.
 */
static int await_wake_up(struct readers *readers, unsigned int seen)
{
	do {
		if (sem_wait(&readers->woken))
			return -errno;
	} while (readers->wake_ups == seen);
	return 0;
}

static int sleep_unless_readable(void *argument)
{
	struct readers *readers = argument;
	struct pollfd wanted = { .fd = readers->fd, .events = POLLIN };
	unsigned int seen;
	int err;

	/* These two come first, so that an event is either seen here or followed by a wake-up. */
	readers->count++;
	seen = readers->wake_ups;
	while (poll(&wanted, 1, 0) < 0 && errno == EINTR)
		continue;
	if (wanted.revents)
		err = wanted.revents & POLLNVAL ? -EBADF : 0;
	else
		err = await_wake_up(readers, seen);
	readers->count--;
	return err;
}

int os_readers_wait(os_handle handle)
{
	struct readers *readers = find(*bucket_of(handle), handle);
	int flags = fcntl(handle, F_GETFL);

	if (flags >= 0 && (flags & O_NONBLOCK))
		return -EAGAIN;
	if (!readers) {
		os_call_begin(true);
		readers = add(handle);
		os_call_end();
	}
	return readers ? os_call_sleep(sleep_unless_readable, readers, true) : -ENOMEM;
}

void os_readers_wake(os_handle handle)
{
	struct readers *readers = handle < 0 ? NULL : find(*bucket_of(handle), handle);
	int tokens;

	if (!readers)
		return;
	readers->wake_ups++;
	sem_getvalue(&readers->woken, &tokens);
	for (int count = readers->count; tokens < count; tokens++)
		sem_post(&readers->woken);
}
