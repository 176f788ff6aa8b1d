/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A listener, and the connections that it has accepted but not handed out. It holds "max-pending"
 * unfinished handshakes, of which the oldest gives way, and as many whole requests, after which
 * new connections wait in the kernel.
 */
#include <string.h>

#include "cm/id.h"
#include "util/error.h"

static struct rnic_id *oldest(struct backlog *backlog)
{
	return list_first(&backlog->ids, struct rnic_id, backlog_link);
}

static void hold_if_full(struct rnic_id *listener)
{
	io_listener_hold(&listener->socket,
			 listener->requests.count >= listener->settings.max_pending);
}

static void join(struct rnic_id *id, struct rnic_id *listener, struct backlog *backlog)
{
	id->listener = listener;
	id->backlog = backlog;
	list_append(&backlog->ids, &id->backlog_link);
	backlog->count++;
	hold_if_full(listener);
}

void listener_forget(struct rnic_id *id)
{
	if (!id->listener)
		return;
	list_remove(&id->backlog_link);
	id->backlog->count--;
	hold_if_full(id->listener);
	id->listener = NULL;
}

void listener_offer(struct rnic_id *id)
{
	struct rnic_id *listener = id->listener;

	listener_forget(id);
	join(id, listener, &listener->requests);
	event_raise(&id->request, listener->channel, RNIC_EVENT_CONNECT_REQUEST, 0);
}

void listener_hand_out(struct rnic_id *id)
{
	struct rnic_id *listener = id->listener;

	listener_forget(id);
	id->context = listener->context;
	id->device->objects++;
	if (!id_blocks(listener))
		id_set_channel(id, listener->channel);
}

void listener_move_requests(struct rnic_id *listener)
{
	list_for_each(link, &listener->requests.ids)
		event_move(&container_of(link, struct rnic_id, backlog_link)->request,
			   listener->channel);
}

static bool make_room(struct io_listener *socket)
{
	struct rnic_id *listener = container_of(socket, struct rnic_id, socket);

	if (!listener->handshakes.count)
		return false;
	id_end(oldest(&listener->handshakes), -ECANCELED,
	       "its unfinished handshake was the oldest, and gave way to a new connection");
	return true;
}

static void accepted(struct io_listener *socket, os_handle fd)
{
	struct rnic_id *listener = container_of(socket, struct rnic_id, socket);
	struct rnic_id *id = id_new(listener->device, &listener->settings);
	int err = id ? os_socket_peer(fd, &id->peer) : -ENOMEM;

	if (!err)
		err = responder_await_request(id, fd);
	if (err) {
		device_log(listener->device, RNIC_LOG_NOTICE, "a new connection was dropped: %s",
			   strerror(-err));
		os_socket_close(fd);
		if (id)
			id_free(id);
		return;
	}
	if (listener->handshakes.count >= listener->settings.max_pending)
		make_room(socket);
	join(id, listener, &listener->handshakes);
}

static const struct io_listener_ops listener_ops = {
	.accepted = accepted,
	.make_room = make_room,
};

void listener_close(struct rnic_id *listener)
{
	list_for_each(link, &listener->handshakes.ids)
		id_give_up(container_of(link, struct rnic_id, backlog_link));
	list_for_each(link, &listener->requests.ids)
		responder_reject(container_of(link, struct rnic_id, backlog_link), NULL);
	io_listener_close(&listener->socket);
}

int rnic_listen(struct rnic_id *id)
{
	int err;

	if (!id)
		return fail_null();
	device_lock(id->device);
	if (id->phase != ID_IDLE || !os_address_family(&id->bound) || id->candidate_count)
		return device_unlock(id->device,
				     fail(-EINVAL, "only an id that is just bound can listen"));
	err = io_listener_open(&id->socket, &id->device->loop, id->fd, &listener_ops);
	if (err)
		return device_unlock(id->device, fail_errno(err, "cannot listen"));
	id->fd = OS_NO_HANDLE;
	id->phase = ID_LISTENING;
	return device_unlock(id->device, 0);
}

static bool has_request(void *subject)
{
	const struct rnic_id *listener = subject;

	return listener->phase != ID_LISTENING || !id_blocks(listener) || listener->requests.count;
}

static int await_request(struct rnic_id *listener, struct rnic_id **id, uint64_t deadline)
{
	struct rnic_event event;

	if (listener->device->loop.inherited)
		return fail_inherited();
	if (!id_wait(listener, deadline, has_request))
		return fail(-EAGAIN, "no request came");
	if (listener->phase != ID_LISTENING || !channel_take(&listener->own_channel, &event))
		return fail(-EINVAL, "the id is not a listener with no channel");
	*id = event.id;
	return 0;
}

int rnic_get_request(struct rnic_id *listener, struct rnic_id **id, int timeout_ms)
{
	if (!listener || !id)
		return fail_null();
	device_lock(listener->device);
	return device_unlock(listener->device,
			     await_request(listener, id, os_deadline(timeout_ms)));
}
