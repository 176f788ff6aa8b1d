/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A thread of its own answers for each device. The loop's thread would not do: a program that spins
 * does that one's work inside its polls, and if the loop hung, so would the answer.
 *
 * The two threads start together. Until its first socket a program may count on having one thread,
 * as unshare(CLONE_NEWUSER) demands, and as ThreadSanitizer does of one that forks.
 */
#include "stat/internal.h"

/* A report's memory is freed after this time. A visitor that is later asks again. */
#define REPORT_LIFE (2 * OS_SECOND)

static void answer(struct rnic_device *device)
{
	struct os_mailbox *mailbox = &device->stat.mailbox;
	struct writer writer = { .mailbox = mailbox };

	stat_lock(device);
	stat_look(device, NULL);
	device_unlock(device, 0);
	/* The pause also keeps visitors from taking the lock away from the program for long. */
	os_mailbox_pause(mailbox, os_now() + STAT_INTERVAL_MS * OS_MS);
	if (os_mailbox_is_dismissed(mailbox))
		return;
	os_mailbox_clear(mailbox);
	stat_lock(device);
	stat_report(&writer, device);
	device_unlock(device, 0);
	writer_flush(&writer);
	os_mailbox_publish(mailbox);
}

static void serve(void *argument)
{
	struct rnic_device *device = argument;
	struct os_mailbox *mailbox = &device->stat.mailbox;

	while (os_mailbox_await_question(mailbox, OS_NEVER)) {
		do
			answer(device);
		while (os_mailbox_await_question(mailbox, os_now() + REPORT_LIFE));
		os_mailbox_clear(mailbox);
	}
}

static void start_thread(struct io_loop *loop)
{
	struct rnic_device *device = container_of(loop, struct rnic_device, loop);
	struct stat_device *stat = &device->stat;

	stat->is_serving = !os_thread_start(&stat->thread, serve, device);
	if (stat->is_serving)
		os_mailbox_note_served(&stat->mailbox);
	else
		os_mailbox_close(&stat->mailbox);
}

/* The lock keeps a fork from finding the mailbox half open, or half closed. */
void stat_start(struct rnic_device *device)
{
	struct stat_device *stat = &device->stat;

	device_lock(device);
	stat->opened = os_now();
	if (!os_mailbox_open(&stat->mailbox))
		io_loop_when_started(&device->loop, start_thread);
	device_unlock(device, 0);
}

void stat_stop(struct rnic_device *device)
{
	if (device->stat.is_serving) {
		os_mailbox_dismiss(&device->stat.mailbox);
		os_thread_join(&device->stat.thread);
	}
	device_lock(device);
	os_mailbox_close(&device->stat.mailbox);
	device_unlock(device, 0);
}

void stat_leave_parent(struct rnic_device *device)
{
	device->stat.is_serving = false;
	os_mailbox_close(&device->stat.mailbox);
}
