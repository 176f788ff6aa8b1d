/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The process's one device, and the thread that hands its events to their objects.
 *
 * One lock guards all that the preloaded library keeps. Posting and polling do not take it.
 */
#ifndef PRELOAD_NIC_H
#define PRELOAD_NIC_H

#include <errno.h>
#include <softrnic/softrnic.h>

#include "util/list.h"

/* The context of every id, QP, CQ and SRQ that we give the library. Runs with the lock held. */
struct handler {
	void (*handle)(struct handler *handler, const struct rnic_event *event);
};

struct timer {
	struct list link;
	int64_t due_ms;
	void (*expire)(struct timer *timer);
};

struct nic {
	struct rnic_device *device;
	struct rnic_channel *events; /* of every id */
	struct rnic_device_attr limits;
};

/* Valid once nic_open() has succeeded in this process. */
extern struct nic nic;

/* Opens the device unless it is open. It then stays so. Call it without the lock. */
int nic_open(void);

/* A thread cannot be cancelled while it holds the lock. */
void nic_lock(void);
void nic_unlock(void);

/* Waits, with the lock held, for the program to acknowledge the events that it has taken. */
void nic_await_acks(const int *unacked);
void nic_ack(int *unacked, int count);

/* Only handlers may start a timer. list_remove() stops it. */
void nic_start_timer(struct timer *timer, int delay_ms);

/* Writes one line to stderr. */
void nic_warn(const char *format, ...) PRINTF_LIKE(1, 2);

/* Passes on a result of the library's, and under the "verbose" setting says why it failed. */
int explained(int result);
/* Returns 0, or -EINVAL if the read depth called @name is above @limit. Explains as above. */
int check_depth(const char *name, uint8_t depth, uint32_t limit);

/* The return conventions of libibverbs and librdmacm. Each takes 0 or a negative errno. */

static inline int errno_or_zero(int err)
{
	if (err)
		errno = -err;
	return -err;
}

static inline int minus_one_or_zero(int err)
{
	return errno_or_zero(err) ? -1 : 0;
}

static inline void *null_because(int err)
{
	errno = -err;
	return NULL;
}

#endif
