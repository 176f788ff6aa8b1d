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
 * handler jumps away, and the channel may be destroyed under it. Its count then wakes one too many.
 */
struct readers {
	int fd;
	atomic_uint count;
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

static void withdraw(struct readers *readers)
{
	unsigned int count = readers->count;

	while (count && !atomic_compare_exchange_weak(&readers->count, &count, count - 1))
		continue;
}

static int sleep_unless_readable(void *argument)
{
	struct readers *readers = argument;
	struct pollfd wanted = { .fd = readers->fd, .events = POLLIN };
	int err;

	/* The count comes first, so that an event is either seen here or followed by a wake-up. */
	readers->count++;
	while (poll(&wanted, 1, 0) < 0 && errno == EINTR)
		continue;
	if (wanted.revents)
		err = wanted.revents & POLLNVAL ? -EBADF : 0;
	else if (sem_wait(&readers->woken))
		err = -errno;
	else
		return 0;
	withdraw(readers);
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

	for (unsigned int count = readers ? atomic_exchange(&readers->count, 0) : 0; count; count--)
		sem_post(&readers->woken);
}
