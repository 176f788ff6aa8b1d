/* SPDX-License-Identifier: BSD-2-Clause */
/* Queues of events. Each event lives inside its object, so raising one cannot fail. */
#ifndef VERBS_CHANNEL_H
#define VERBS_CHANNEL_H

#include <softrnic/event.h>

#include "os/thread.h"
#include "os/wakeup.h"
#include "util/list.h"

struct rnic_channel {
	struct rnic_device *device;
	struct os_wakeup
		wakeup; /* closed in a blocking id's own channel, whose waiters sleep on @raised */
	struct os_condition raised;
	struct list events;
	uint32_t users;
};

struct event {
	struct list link;
	struct rnic_channel *channel; /* where it waits */
	uint32_t count;		      /* the times it was raised, and not yet taken */
	enum rnic_event_type type;
	int status;
	/* Names the object and its context, as the event is taken. */
	void (*describe)(struct event *event, struct rnic_event *taken);
};

int channel_init(struct rnic_channel *channel, struct rnic_device *device, bool pollable);
void channel_free(struct rnic_channel *channel);
/* @channel may be NULL. */
int channel_check_device(const struct rnic_channel *channel, const struct rnic_device *device);
bool channel_take(struct rnic_channel *channel, struct rnic_event *taken);

void event_init(struct event *event, void (*describe)(struct event *, struct rnic_event *));
void event_raise(struct event *event, struct rnic_channel *channel, enum rnic_event_type type,
		 int status);
/* These do nothing to an event that is not waiting. */
void event_cancel(struct event *event);
void event_move(struct event *event, struct rnic_channel *channel);

#endif
