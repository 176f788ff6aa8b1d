/* SPDX-License-Identifier: BSD-2-Clause */
/* Waiting for the events of a channel, in the way that the kernel's event descriptors behave. */
#ifndef PRELOAD_WAIT_H
#define PRELOAD_WAIT_H

#include <softrnic/event.h>

/*
 * Takes the oldest event of @channel, and waits for one as read(2) would. It gives -EAGAIN if the
 * program has set O_NONBLOCK, and -EINTR after a signal handler that does not ask for SA_RESTART.
 */
int await_event(struct rnic_channel *channel, struct rnic_event *event);

#endif
