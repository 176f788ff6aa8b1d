/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/wakeup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "os/linux/clock.h"
#include "os/linux/descriptor.h"

/* Makes a clear wake-up of @fd, or a closed one if @fd is a negative errno. */
static int take_descriptor(struct os_wakeup *wakeup, int fd)
{
	*wakeup = fd < 0 ? OS_WAKEUP_CLOSED : (struct os_wakeup){ .handle = fd };
	return fd < 0 ? fd : 0;
}

int os_wakeup_open(struct os_wakeup *wakeup)
{
	return take_descriptor(wakeup, descriptor_own(eventfd(0, EFD_CLOEXEC)));
}

void os_wakeup_close(struct os_wakeup *wakeup)
{
	descriptor_close(&wakeup->handle);
	wakeup->is_set = false;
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
	int number = wakeup->handle;
	int flags, fd;

	if (number < 0)
		return 0;
	flags = fcntl(number, F_GETFL);
	if (flags < 0)
		return take_descriptor(wakeup, -errno);
	/* Closing first leaves room for the new one, even at the limit on descriptors. */
	descriptor_close(&wakeup->handle);
	fd = descriptor_own(eventfd(0, EFD_CLOEXEC | (flags & O_NONBLOCK ? EFD_NONBLOCK : 0)));
	return take_descriptor(wakeup, fd < 0 ? fd : descriptor_move(fd, number));
}
