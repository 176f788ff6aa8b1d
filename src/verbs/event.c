/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/event.h"

#include <stdlib.h>

#include "util/error.h"
#include "verbs/device.h"

struct user_event {
	struct event event;
	uint64_t user_data;
};

void event_init(struct event *event, struct event_source *source)
{
	*event = (struct event){ .source = source };
	list_init(&event->channel_link);
	list_init(&event->source_link);
}

static void enter_channel(struct event *event, struct rnic_channel *channel)
{
	event->channel = channel;
	list_append(&channel->events, &event->channel_link);
	channel_announce(channel);
}

static void leave_channel(struct event *event)
{
	list_remove(&event->channel_link);
	if (list_empty(&event->channel->events))
		os_wakeup_clear(&event->channel->wakeup);
}

/* The channel of an inherited object may have gone over to the child's own device. */
static bool may_raise(const struct event_source *source)
{
	return !source->is_silent && !source->device->loop.inherited;
}

void event_raise(struct event *event, struct rnic_channel *channel, enum rnic_event_type type,
		 int status)
{
	if (!may_raise(event->source))
		return;
	io_begin_shared();
	device_assert_locked(event->source->device);
	event->type = type;
	event->status = status;
	if (event->count++) {
		channel_announce(event->channel);
	} else {
		list_append(&event->source->waiting, &event->source_link);
		enter_channel(event, channel);
	}
	io_end_shared();
}

int event_raise_user(struct event_source *source, struct rnic_channel *channel, int status,
		     uint64_t user_data)
{
	struct user_event *user;

	if (source->device->loop.inherited)
		return fail_inherited();
	if (source->is_silent)
		return 0;
	user = malloc(sizeof(*user));
	if (!user)
		return fail_memory();
	event_init(&user->event, source);
	user->user_data = user_data;
	event_raise(&user->event, channel, RNIC_EVENT_USER, status);
	return 0;
}

void event_cancel(struct event *event)
{
	if (!event->count)
		return;
	event->count = 0;
	list_remove(&event->source_link);
	leave_channel(event);
	if (event->type == RNIC_EVENT_USER)
		free(container_of(event, struct user_event, event));
}

void event_move(struct event *event, struct rnic_channel *channel)
{
	if (!event->count || event->channel == channel)
		return;
	leave_channel(event);
	enter_channel(event, channel);
}

bool event_take(struct rnic_channel *channel, struct rnic_event *taken)
{
	struct event_source *source;
	struct event *event;

	device_assert_locked(channel->device);
	if (list_empty(&channel->events))
		return false;
	event = list_first(&channel->events, struct event, channel_link);
	source = event->source;
	*taken = (struct rnic_event){ .type = event->type, .status = event->status };
	if (event->type == RNIC_EVENT_USER)
		taken->user_data = container_of(event, struct user_event, event)->user_data;
	if (event->count > 1)
		event->count--;
	else
		event_cancel(event);
	/* A program that takes one event for each edge needs another edge for the rest. */
	if (!list_empty(&channel->events))
		os_wakeup_set(&channel->wakeup);
	source = source->describe(source, taken);
	source->unacked += channel->needs_acks;
	return true;
}

void event_source_init(struct event_source *source, struct rnic_device *device,
		       struct event_source *(*describe)(struct event_source *, struct rnic_event *))
{
	*source = (struct event_source){ .device = device, .describe = describe };
	list_init(&source->waiting);
}

void event_source_cancel(struct event_source *source)
{
	list_for_each(link, &source->waiting)
		event_cancel(container_of(link, struct event, source_link));
}

void event_source_move(struct event_source *source, struct rnic_channel *channel)
{
	list_for_each(link, &source->waiting)
		event_move(container_of(link, struct event, source_link), channel);
}

static bool all_acked(void *subject)
{
	const struct event_source *source = subject;

	return !source->unacked;
}

void event_source_await_acks(struct event_source *source)
{
	struct rnic_device *device = source->device;

	/* The threads that took the events of an inherited object are the parent's. */
	if (!source->unacked || device->loop.inherited)
		return;
	source->awaits_acks = true;
	io_loop_wait(&device->loop, &device->acked, OS_NEVER, all_acked, source);
	source->awaits_acks = false;
}

int event_source_ack(struct event_source *source, uint32_t count)
{
	struct rnic_device *device = source->device;
	struct io_loop *loop = groups_nearest_loop(device);

	io_loop_lock(loop);
	io_begin_shared();
	source->unacked -= min(count, source->unacked);
	if (!source->unacked)
		io_loop_wake(&device->loop, &device->acked);
	io_end_shared();
	io_loop_unlock(loop);
	return 0;
}
