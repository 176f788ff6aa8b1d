/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/channel.h"

#include <stdlib.h>

#include "util/error.h"
#include "verbs/device.h"

int channel_init(struct rnic_channel *channel, struct rnic_device *device, bool pollable)
{
	int err;

	*channel = (struct rnic_channel){ .device = device, .wakeup = OS_WAKEUP_CLOSED };
	err = pollable ? os_wakeup_open(&channel->wakeup) : 0;
	if (err)
		return fail_errno(err, "cannot make a channel's descriptor");
	os_condition_init(&channel->raised);
	list_init(&channel->events);
	return 0;
}

void channel_free(struct rnic_channel *channel)
{
	os_wakeup_close(&channel->wakeup);
	io_loop_destroy_condition(&channel->device->loop, &channel->raised);
}

int channel_check_device(const struct rnic_channel *channel, const struct rnic_device *device)
{
	if (channel && channel->device != device)
		return fail(-EINVAL, "the channel belongs to another device");
	return 0;
}

/* A child shares the descriptor with its parent, so it leaves it alone. */
static bool has_signal(const struct rnic_channel *channel)
{
	return !channel->device->loop.inherited;
}

void event_init(struct event *event, void (*describe)(struct event *, struct rnic_event *))
{
	*event = (struct event){ .describe = describe };
	list_init(&event->link);
}

void event_raise(struct event *event, struct rnic_channel *channel, enum rnic_event_type type,
		 int status)
{
	event->type = type;
	event->status = status;
	if (event->count++)
		return;
	if (has_signal(channel) && list_empty(&channel->events))
		os_wakeup_set(&channel->wakeup);
	event->channel = channel;
	list_append(&channel->events, &event->link);
	io_loop_wake(&channel->device->loop, &channel->raised);
}

void event_cancel(struct event *event)
{
	if (!event->count)
		return;
	event->count = 0;
	list_remove(&event->link);
	if (has_signal(event->channel) && list_empty(&event->channel->events))
		os_wakeup_clear(&event->channel->wakeup);
}

void event_move(struct event *event, struct rnic_channel *channel)
{
	if (!event->count)
		return;
	event_cancel(event);
	event_raise(event, channel, event->type, event->status);
}

bool channel_take(struct rnic_channel *channel, struct rnic_event *taken)
{
	struct event *event;

	if (list_empty(&channel->events))
		return false;
	event = list_first(&channel->events, struct event, link);
	if (event->count > 1)
		event->count--;
	else
		event_cancel(event);
	*taken = (struct rnic_event){ .type = event->type, .status = event->status };
	event->describe(event, taken);
	return true;
}

int rnic_create_channel(struct rnic_device *device, struct rnic_channel **channel)
{
	struct rnic_channel *made;
	int err;

	if (!device || !channel)
		return fail_null();
	made = malloc(sizeof(*made));
	err = made ? channel_init(made, device, true) : fail_memory();
	if (err) {
		free(made);
		return err;
	}
	device_lock(device);
	device->objects++;
	*channel = made;
	return device_unlock(device, 0);
}

int rnic_destroy_channel(struct rnic_channel *channel)
{
	struct rnic_device *device;

	if (!channel)
		return 0;
	device = channel->device;
	if (channel == &device->async)
		return fail(-EINVAL, "the asynchronous channel belongs to its device");
	device_lock(device);
	if (channel->users)
		return device_unlock(device, fail(-EBUSY, "an id or CQ still uses the channel"));
	device->objects--;
	channel_free(channel);
	free(channel);
	return device_unlock(device, 0);
}

struct rnic_channel *rnic_async_channel(struct rnic_device *device)
{
	return device ? &device->async : NULL;
}

int rnic_channel_fd(const struct rnic_channel *channel)
{
	return channel ? os_wakeup_descriptor(&channel->wakeup) : fail_null();
}

static int await_readable(const struct os_wakeup *wakeup, uint64_t deadline)
{
	int err = os_wakeup_wait(wakeup, deadline);

	if (err == -EAGAIN)
		return fail(err, "no event came");
	return err ? fail_errno(err, "waiting for an event") : 0;
}

int rnic_get_event(struct rnic_channel *channel, struct rnic_event *event, int timeout_ms)
{
	uint64_t deadline = os_deadline(timeout_ms);
	int err = 0;

	if (!channel || !event)
		return fail_null();
	if (channel->device->loop.inherited)
		return fail_inherited();
	while (!err) {
		bool taken;

		device_lock(channel->device);
		if (timeout_ms && list_empty(&channel->events))
			io_loop_stop_polling(&channel->device->loop);
		taken = channel_take(channel, event);
		device_unlock(channel->device, 0);
		if (taken)
			break;
		err = await_readable(&channel->wakeup, deadline);
	}
	return err;
}

const char *rnic_event_type_str(enum rnic_event_type type)
{
	static const char *const names[] = {
		[RNIC_EVENT_CONNECT_REQUEST] = "connect request",
		[RNIC_EVENT_ESTABLISHED] = "established",
		[RNIC_EVENT_REJECTED] = "rejected",
		[RNIC_EVENT_CONNECT_ERROR] = "connect error",
		[RNIC_EVENT_DISCONNECTED] = "disconnected",
		[RNIC_EVENT_COMPLETION] = "completion",
		[RNIC_EVENT_QP_FATAL] = "QP fatal error",
		[RNIC_EVENT_QP_LAST_WQE] = "last WQE reached",
		[RNIC_EVENT_SRQ_LIMIT] = "SRQ limit reached",
		[RNIC_EVENT_CQ_OVERFLOW] = "CQ overflow",
	};

	return (size_t)type < ARRAY_SIZE(names) ? names[type] : "unknown event";
}
