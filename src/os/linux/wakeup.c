/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/wakeup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "os/linux/clock.h"
#include "os/linux/descriptor.h"

/*
 * Makes a clear wake-up of @shown, or a closed one if that is a negative errno. With a private copy
 * we never write to a number that the program may have closed and used again.
 */
static int take_descriptor(struct os_wakeup *wakeup, int shown)
{
	int fd = shown;

	if (shown >= 0 && descriptors_are_high())
		fd = DESCRIPTOR_OPEN(fcntl(shown, F_DUPFD_CLOEXEC, 0));
	if (fd < 0) {
		descriptor_close(&shown);
		*wakeup = OS_WAKEUP_CLOSED;
		return fd;
	}
	*wakeup = (struct os_wakeup){ .handle = fd, .shown = shown };
	return 0;
}

int os_wakeup_open(struct os_wakeup *wakeup)
{
	int fd = eventfd(0, EFD_CLOEXEC);

	return take_descriptor(wakeup, descriptor_record(fd < 0 ? -errno : fd, true));
}

void os_wakeup_close(struct os_wakeup *wakeup)
{
	if (wakeup->shown != wakeup->handle)
		descriptor_close(&wakeup->shown);
	descriptor_close(&wakeup->handle);
	*wakeup = OS_WAKEUP_CLOSED;
}

void os_wakeup_set(struct os_wakeup *wakeup)
{
	if (wakeup->handle >= 0 && !eventfd_write(wakeup->handle, 1))
		wakeup->is_set = true;
}

void os_wakeup_clear(struct os_wakeup *wakeup)
{
	eventfd_t count;

	/* The program chooses the blocking mode, so reading a clear eventfd might block. */
	if (wakeup->is_set)
		eventfd_read(wakeup->handle, &count);
	wakeup->is_set = false;
}

int os_wakeup_wait(const struct os_wakeup *wakeup, uint64_t deadline)
{
	struct pollfd wanted = { .fd = wakeup->handle, .events = POLLIN };
	uint64_t now = os_now();
	struct timespec left = to_timespec(deadline - now);

	if (now >= deadline)
		return -EAGAIN;
	return ppoll(&wanted, 1, deadline == OS_NEVER ? NULL : &left, NULL) < 0 ? -errno : 0;
}

int os_wakeup_renew(struct os_wakeup *wakeup)
{
	int number = wakeup->shown;
	int flags, fd;

	if (number < 0)
		return 0;
	flags = descriptor_is_ours(number) ? fcntl(number, F_GETFL) : -1;
	/* Closing first leaves room for the new one, even at the limit on descriptors. */
	os_wakeup_close(wakeup);
	if (flags < 0)
		return -EBADF;
	fd = eventfd(0, EFD_CLOEXEC | (flags & O_NONBLOCK ? EFD_NONBLOCK : 0));
	return take_descriptor(wakeup, fd < 0 ? -errno : descriptor_show_at(fd, number));
}
