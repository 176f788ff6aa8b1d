/* SPDX-License-Identifier: BSD-2-Clause */
/* Each listener serves up to 256 QP numbers, and lives while one of them is in use. */
#include <stdlib.h>

#include "cm/by_number.h"
#include "util/error.h"

static void read_events(struct io_task *task)
{
	struct qp_listener *listener = container_of(task, struct qp_listener, reader);
	struct rnic_event event;

	while (event_take(&listener->channel, &event))
		by_number_handle_event(listener, &event);
}

static void close_listener(struct qp_listener *listener)
{
	if (listener->id)
		id_destroy(listener->id);
	io_task_cancel(&listener->reader);
	channel_free(&listener->channel);
	free(listener);
}

static int start_listening(struct rnic_device *device, struct qp_listener *listener,
			   const union os_address *address)
{
	int err = id_create(device, &listener->channel, NULL, &listener->id);

	if (err)
		return err;
	by_number_configure(listener->id);
	/* It is for the end that dials to say how long it waits for a QP to name its peer. */
	listener->id->settings.startup_timeout = SETTING_FOREVER;
	err = id_bind(listener->id, address, 1);
	return err ? err : listener_open(listener->id);
}

static int open_listener(struct rnic_device *device)
{
	struct qp_listener *listener;
	union os_address address;
	int err = qp_address_get(device, &address);

	if (err)
		return err;
	listener = calloc(1, sizeof(*listener));
	if (!listener)
		return fail_memory();
	channel_init(&listener->channel, device);
	io_task_init(&listener->reader, read_events);
	listener->channel.reader = &listener->reader;
	err = start_listening(device, listener, &address);
	if (err) {
		device_log(device, err == -EMFILE ? RNIC_LOG_NOTICE : RNIC_LOG_WARNING,
			   "a new QP cannot listen at its qp-address: %s", rnic_last_error());
		close_listener(listener);
		return err;
	}
	device->qp_address.newest = listener;
	return 0;
}

static int take_next_number(struct rnic_qp *qp)
{
	struct qp_address *own = &qp->device->qp_address;
	int err = own->newest ? 0 : open_listener(qp->device);
	struct qp_listener *listener = own->newest;

	if (err)
		return err;
	listener->users++;
	by_number_leave_listener(qp);
	qp->by_number->listener = listener;
	if (!qp_address_issue_number(qp, os_address_port(&listener->id->addresses.local),
				     &own->issued))
		own->newest = NULL;
	return 0;
}

int by_number_join_listener(struct rnic_qp *qp)
{
	return qp_address_take_number(qp, take_next_number);
}

void by_number_leave_listener(struct rnic_qp *qp)
{
	struct qp_listener *listener = qp->by_number->listener;

	qp->by_number->listener = NULL;
	if (!listener || --listener->users)
		return;
	if (qp->device->qp_address.newest == listener)
		qp->device->qp_address.newest = NULL;
	close_listener(listener);
}
