/* SPDX-License-Identifier: BSD-2-Clause */
/* Events, and the objects that raise them. An event lives in its object, so raising cannot fail. */
#ifndef VERBS_EVENT_H
#define VERBS_EVENT_H

#include <softrnic/event.h>

#include "util/list.h"

/* Every object that has events embeds one of these. */
struct event_source {
	struct rnic_device *device;
	struct list waiting; /* its events that are on a channel, oldest first */
	uint32_t unacked;    /* taken from a channel with RNIC_CHANNEL_ACK, and not acknowledged */
	bool awaits_acks;    /* a thread is waiting until there are none of those */
	bool is_silent;	     /* it raises no events for now */
	/*
	 * Names the object and its context in an event that is being taken. It returns the source
	 * that the acknowledgement is due to.
	 */
	struct event_source *(*describe)(struct event_source *source, struct rnic_event *taken);
};

struct event {
	struct list channel_link, source_link;
	struct event_source *source;
	struct rnic_channel *channel; /* where it waits */
	uint32_t count;		      /* the times that it was raised, and not yet taken */
	enum rnic_event_type type;
	int status;
};

void event_source_init(struct event_source *source, struct rnic_device *device,
		       struct event_source *(*describe)(struct event_source *,
							struct rnic_event *));
/* Removes the source's events that have not been taken. */
void event_source_cancel(struct event_source *source);
/* Moves the source's waiting events to @channel, in their order. */
void event_source_move(struct event_source *source, struct rnic_channel *channel);
/* Waits until the source's events are acknowledged. Other threads may take the lock meanwhile. */
void event_source_await_acks(struct event_source *source);
/* Takes the lock, and acknowledges up to @count events. Returns 0. */
int event_source_ack(struct event_source *source, uint32_t count);

void event_init(struct event *event, struct event_source *source);
void event_raise(struct event *event, struct rnic_channel *channel, enum rnic_event_type type,
		 int status);
/* Raises RNIC_EVENT_USER. This one is allocated, so it can fail. */
int event_raise_user(struct event_source *source, struct rnic_channel *channel, int status,
		     uint64_t user_data);
/* These two do nothing to an event that is not waiting. */
void event_cancel(struct event *event);
void event_move(struct event *event, struct rnic_channel *channel);

/* Takes the oldest event of @channel, or returns false if it has none. */
bool event_take(struct rnic_channel *channel, struct rnic_event *taken);

#endif
