/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/poller.h"

#include <errno.h>
#include <sys/epoll.h>

#include "os/linux/descriptor.h"

int os_poller_open(struct os_poller *poller, const struct os_timer *timer)
{
	struct epoll_event event = { .events = EPOLLIN };

	poller->sleep_fd = -1;
	poller->sockets_fd = DESCRIPTOR_OPEN(epoll_create1(EPOLL_CLOEXEC));
	if (poller->sockets_fd < 0)
		return poller->sockets_fd;
	poller->sleep_fd = DESCRIPTOR_OPEN(epoll_create1(EPOLL_CLOEXEC));
	if (poller->sleep_fd < 0)
		return poller->sleep_fd;
	if (epoll_ctl(poller->sleep_fd, EPOLL_CTL_ADD, timer->handle, &event) ||
	    epoll_ctl(poller->sleep_fd, EPOLL_CTL_ADD, poller->sockets_fd, &event))
		return -errno;
	return 0;
}

void os_poller_close(struct os_poller *poller)
{
	descriptor_close(&poller->sleep_fd);
	descriptor_close(&poller->sockets_fd);
}

int os_poller_watch(struct os_poller *poller, os_handle socket, unsigned int before,
		    unsigned int after, void *context)
{
	struct epoll_event event = {
		.events =
			(after & OS_READABLE ? EPOLLIN : 0) | (after & OS_WRITABLE ? EPOLLOUT : 0),
		.data.ptr = context,
	};
	/* epoll reports errors and hang-ups unasked, so a socket that wants nothing must leave. */
	int op = !after ? EPOLL_CTL_DEL : before ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	return epoll_ctl(poller->sockets_fd, op, socket, &event) && after ? -errno : 0;
}

unsigned int os_poller_gather(struct os_poller *poller, struct os_ready *ready)
{
	struct epoll_event found[OS_MAX_READY];
	int count = epoll_wait(poller->sockets_fd, found, OS_MAX_READY, 0);

	for (int i = 0; i < count; i++) {
		ready[i].context = found[i].data.ptr;
		ready[i].events = (found[i].events & ~(uint32_t)EPOLLOUT ? OS_READABLE : 0) |
				  (found[i].events & ~(uint32_t)EPOLLIN ? OS_WRITABLE : 0);
	}
	return count < 0 ? 0 : (unsigned int)count;
}

bool os_poller_wait(struct os_poller *poller, bool block)
{
	struct epoll_event event;

	return epoll_wait(poller->sleep_fd, &event, 1, block ? -1 : 0) != 0;
}

void os_poller_mute_sockets(struct os_poller *poller, bool muted)
{
	struct epoll_event event = { .events = muted ? 0 : EPOLLIN };

	epoll_ctl(poller->sleep_fd, EPOLL_CTL_MOD, poller->sockets_fd, &event);
}
