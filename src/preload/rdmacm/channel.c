/* SPDX-License-Identifier: BSD-2-Clause */
/* rdma_cm's event channels and events. */
#include <stdlib.h>

#include "preload/rdmacm/cm.h"

struct cm_channel {
	struct rdma_event_channel rdma;
	struct queue queue;
	unsigned int users; /* its ids, and the program until it destroys the channel */
};

#define to_cm_channel(pointer) container_of(pointer, struct cm_channel, rdma)
#define to_cm_event(node) container_of(node, struct cm_event, link)

static struct queue *queue_of(const struct cm_id *id)
{
	return &to_cm_channel(id->rdma.channel)->queue;
}

static int open_channel(struct rdma_event_channel **opened)
{
	struct cm_channel *channel = calloc(1, sizeof(*channel));
	int err = channel ? queue_open(&channel->queue) : -ENOMEM;

	if (err) {
		free(channel);
		return err;
	}
	channel->rdma.fd = channel->queue.fd;
	*opened = &channel->rdma;
	return 0;
}

/*
 * Programs such as rping destroy a channel on their way out, while a thread of theirs is about to
 * wait on it again. The memory is kept a little longer, so that this thread just waits.
 */
static void release_channel(struct cm_channel *channel)
{
	static struct cm_channel *last_closed;

	if (--channel->users)
		return;
	queue_close(&channel->queue);
	free(last_closed);
	last_closed = channel;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct rdma_event_channel *channel;
	int err = nic_open();

	if (err)
		return null_because(err);
	nic_lock();
	err = open_channel(&channel);
	if (!err)
		to_cm_channel(channel)->users = 1;
	nic_unlock();
	return err ? null_because(err) : channel;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	nic_lock();
	release_channel(to_cm_channel(channel));
	nic_unlock();
}

static void move_events(struct cm_id *id, struct queue *to)
{
	list_for_each(node, &queue_of(id)->events) {
		if (to_cm_event(node)->owner == id) {
			queue_remove(queue_of(id), node);
			queue_push(to, node);
		}
	}
}

int cm_join_channel(struct cm_id *id, struct rdma_event_channel *channel)
{
	bool sync = !channel;
	int err = sync ? open_channel(&channel) : 0;

	if (err || channel == id->rdma.channel)
		return err;
	to_cm_channel(channel)->users++;
	if (id->rdma.channel) {
		move_events(id, &to_cm_channel(channel)->queue);
		release_channel(to_cm_channel(id->rdma.channel));
	}
	id->rdma.channel = channel;
	id->system.sync = sync;
	return 0;
}

static void turn_away(struct cm_id *id)
{
	rnic_reject(id->rnic, NULL);
	rnic_destroy_id(id->rnic);
	free(id);
}

static void drop_event(struct cm_event *event)
{
	queue_remove(queue_of(event->owner), &event->link);
	if (event->rdma.listen_id)
		turn_away(to_cm_id(event->rdma.id));
	free(event);
}

void cm_withdraw_request(struct cm_id *id)
{
	drop_event(id->request);
}

static void ack_event(struct rdma_cm_event *rdma)
{
	struct cm_event *event = container_of(rdma, struct cm_event, rdma);

	nic_ack(&event->owner->unacked, 1);
	free(event);
}

/* A synchronous id keeps its latest event for the program to read. */
static void ack_kept_event(struct cm_id *id)
{
	if (id->rdma.event)
		ack_event(id->rdma.event);
	id->rdma.event = NULL;
}

void cm_leave_channel(struct cm_id *id)
{
	list_for_each(node, &queue_of(id)->events)
		if (to_cm_event(node)->owner == id)
			drop_event(to_cm_event(node));
	ack_kept_event(id);
	nic_await_acks(&id->unacked);
	release_channel(to_cm_channel(id->rdma.channel));
}

struct cm_event *cm_report(struct cm_id *id, enum rdma_cm_event_type type, int status)
{
	struct cm_event *event = calloc(1, sizeof(*event));

	if (!event) {
		nic_warn("no memory to report %s", rdma_event_str(type));
		return NULL;
	}
	event->rdma.id = &id->rdma;
	event->rdma.event = type;
	event->rdma.status = status;
	event->owner = id;
	queue_push(queue_of(id), &event->link);
	return event;
}

/* A request's id takes after its listener as that is now, not as it was when the request came. */
static int introduce(struct cm_id *id, const struct cm_id *listener)
{
	id->request = NULL;
	id->rdma.context = listener->rdma.context;
	return cm_join_channel(id, listener->system.sync ? NULL : listener->rdma.channel);
}

static int take_event(struct rdma_event_channel *channel, struct rdma_cm_event **taken)
{
	struct cm_event *event;
	struct queue *queue = &to_cm_channel(channel)->queue;
	struct list *node;
	int err;

	/* See release_channel(): it may have run just as this thread began to wait. */
	do
		err = queue_take(queue, &node);
	while (err == -EBADF && queue->fd < 0);
	if (err)
		return err;
	event = to_cm_event(node);
	if (event->rdma.listen_id)
		err = introduce(to_cm_id(event->rdma.id), event->owner);
	if (err) {
		turn_away(to_cm_id(event->rdma.id));
		free(event);
		return err;
	}
	event->owner->unacked++;
	*taken = &event->rdma;
	return 0;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	int err;

	if (!channel || !event)
		return minus_one_or_zero(-EINVAL);
	nic_lock();
	err = take_event(channel, event);
	nic_unlock();
	return minus_one_or_zero(err);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	if (!event)
		return minus_one_or_zero(-EINVAL);
	nic_lock();
	ack_event(event);
	nic_unlock();
	return 0;
}

int cm_complete(struct cm_id *id, int err)
{
	if (err || !id->system.sync)
		return minus_one_or_zero(err);
	nic_lock();
	ack_kept_event(id);
	err = take_event(id->rdma.channel, &id->rdma.event);
	if (!err)
		err = id->rdma.event->event == RDMA_CM_EVENT_REJECTED ? -ECONNREFUSED
								      : id->rdma.event->status;
	nic_unlock();
	return minus_one_or_zero(err);
}

int cm_take_request(struct cm_id *listener, struct cm_id **id)
{
	struct rdma_cm_event *event;
	int err = -EINVAL;

	nic_lock();
	if (listener->system.sync && listener->state == CM_LISTENING)
		err = take_event(listener->rdma.channel, &event);
	if (!err) {
		/* The new id keeps the event, and may outlive its listener. */
		*id = to_cm_id(event->id);
		(*id)->rdma.event = event;
		(*id)->unacked++;
		container_of(event, struct cm_event, rdma)->owner = *id;
		nic_ack(&listener->unacked, 1);
	}
	nic_unlock();
	return err;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	struct cm_id *cm = to_cm_id(id);
	int err;

	if (cm->system.sync && !channel)
		return minus_one_or_zero(-EINVAL);
	nic_lock();
	ack_kept_event(cm);
	nic_await_acks(&cm->unacked);
	err = cm_join_channel(cm, channel);
	nic_unlock();
	return minus_one_or_zero(err);
}
