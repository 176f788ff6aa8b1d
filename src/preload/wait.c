/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/wait.h"

#include <pthread.h>

#include "preload/nic.h"

int await_event(struct rnic_channel *channel, struct rnic_event *event)
{
	int fd = rnic_channel_fd(channel);
	int err;

	/* read(2) is a cancellation point even if it need not wait. */
	pthread_testcancel();
	while ((err = rnic_get_event(channel, event, 0))) {
		if (err == -ENODEV)
			err = nic_adopt(channel);
		else if (err == -EAGAIN)
			err = rnic_await_readable(fd);
		if (err)
			break;
	}
	return err;
}
