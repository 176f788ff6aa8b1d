/* SPDX-License-Identifier: BSD-2-Clause */
/* Each listener serves up to 256 QP numbers, and lives while one of them is in use. */
#include <stdlib.h>
#include <string.h>

#include "cm/by_number.h"
#include "util/error.h"

/* A failure may pass, so the next call tries again. */
static int choose_address(struct rnic_device *device)
{
	static const char *const reasons[] = {
		[OS_BY_DEFAULT_ROUTE] = "the source of the default route",
		[OS_ONLY_INTERFACE] = "on the one interface that is up",
		[OS_FIRST_INTERFACE] = ("on the first of several interfaces, since there is no "
					"default route. If peers cannot reach it, name an address"),
		[OS_ONLY_LOOPBACK] = "since no other interface has an address",
	};
	enum os_address_choice choice;
	union os_address address;
	int err = os_address_routable(&address, &choice);
	char name[64];

	if (err) {
		err = fail_errno(err, "qp-address auto cannot read this host's addresses");
		device_log(device, RNIC_LOG_WARNING, "%s", rnic_last_error());
		return err;
	}
	os_address_describe(&address, &(struct text){ name, sizeof(name), 0 });
	*strrchr(name, ':') = '\0';
	device_log(device, choice == OS_FIRST_INTERFACE ? RNIC_LOG_WARNING : RNIC_LOG_INFO,
		   "qp-address auto is %s, %s", name, reasons[choice]);
	device->qp_address.address = address;
	return 0;
}

static void look_up_address(struct rnic_device *device)
{
	struct qp_address *own = &device->qp_address;
	union os_address found[OS_MAX_ADDRESSES];
	int count = os_address_lookup(own->name, 0, found);

	own->is_invalid = count < 0 || os_address_is_wildcard(found);
	if (own->is_invalid)
		device_log(device, RNIC_LOG_WARNING,
			   "qp-address must be one address of this host, not '%.300s': %s",
			   own->name,
			   count < 0 ? "no address has that name" : "peers cannot dial a wildcard");
	else
		own->address = found[0];
}

int by_number_address(struct rnic_device *device, union os_address *address)
{
	struct qp_address *own = &device->qp_address;

	if (!own->is_invalid && !os_address_family(&own->address)) {
		int err = 0;

		if (strcmp(own->name, "auto") == 0)
			err = choose_address(device);
		else
			look_up_address(device);
		if (err)
			return err;
	}
	if (own->is_invalid)
		return fail(-EADDRNOTAVAIL, "the qp-address '%.300s' is not one host's", own->name);
	*address = own->address;
	return 0;
}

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
	int err = by_number_address(device, &address);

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
	/* The system may hand out a port again at once, and a stale peer must not reach a new QP.
	 */
	listener->issued = device->qp_address.issued % NUMBERS_PER_LISTENER;
	device->qp_address.newest = listener;
	return 0;
}

static int take_next_number(struct rnic_qp *qp)
{
	struct qp_address *own = &qp->device->qp_address;
	struct qp_listener *listener;

	if (!own->newest || own->newest->issued == NUMBERS_PER_LISTENER) {
		int err = open_listener(qp->device);

		if (err)
			return err;
	}
	listener = own->newest;
	listener->users++;
	by_number_leave_listener(qp);
	qp->by_number->listener = listener;
	qp->attr.qp_num = os_address_port(&listener->id->addresses.local) * NUMBERS_PER_LISTENER +
			  listener->issued++;
	own->issued = listener->issued;
	return 0;
}

int by_number_join_listener(struct rnic_qp *qp)
{
	int err;

	/* A QP that is connected by an id may have the number already. */
	do
		err = take_next_number(qp);
	while (!err && qp_find(qp->device, qp->attr.qp_num));
	return err;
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
