/* SPDX-License-Identifier: BSD-2-Clause */
/* The listeners behind QP numbers. Each serves 256 numbers, and lives while one is in use. */
#include <stdlib.h>

#include "preload/address.h"
#include "preload/direct.h"

#define NUMBERS 256

struct listener {
	struct handler handler;
	struct rnic_id *id;
	uint16_t port;
	unsigned int issued; /* none is issued twice, so a stale peer cannot reach a new QP */
	unsigned int users;
};

static struct listener *newest;

static void forget_parents_listener(void)
{
	newest = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_parents_listener);
}

static void on_event(struct handler *handler, const struct rnic_event *event)
{
	direct_take_request(event->id);
}

static int start_listening(struct listener *listener, const union ibv_gid *gid)
{
	struct sockaddr_storage addr = gid_to_sockaddr(gid, 0);
	struct rnic_id_attr attr;
	int err = rnic_bind_sockaddr(listener->id, (struct sockaddr *)&addr);

	if (!err)
		err = direct_configure(listener->id);
	/* How long to wait for a QP's RTR is for the end that dials to say. */
	if (!err)
		err = rnic_set_id_option(listener->id, "startup-timeout", "forever");
	if (!err)
		err = rnic_listen(listener->id);
	if (!err)
		err = rnic_query_id(listener->id, &attr);
	if (!err)
		listener->port = ntohs(port_of((struct sockaddr *)&attr.local_addr));
	return err;
}

static int open_listener(void)
{
	struct listener *listener;
	union ibv_gid gid;
	int err = local_gid(&gid);

	if (err)
		return err;
	listener = calloc(1, sizeof(*listener));
	if (!listener)
		return -ENOMEM;
	listener->handler.handle = on_event;
	err = rnic_create_id(nic.device, nic.events, &listener->handler, &listener->id);
	if (!err)
		err = start_listening(listener, &gid);
	if (err) {
		nic_warn("a new QP cannot listen at its qp-address: %s", rnic_last_error());
		if (listener->id)
			rnic_destroy_id(listener->id);
		free(listener);
		return err;
	}
	newest = listener;
	return 0;
}

static void leave(struct listener *listener)
{
	if (!listener || --listener->users)
		return;
	if (listener == newest)
		newest = NULL;
	rnic_destroy_id(listener->id);
	free(listener);
}

int direct_assign_number(struct qp *qp, uint32_t *qp_num)
{
	struct listener *before;
	int err = 0;

	if (!qp->direct) {
		qp->direct = calloc(1, sizeof(*qp->direct));
		if (!qp->direct)
			return -ENOMEM;
		list_init(&qp->direct->retries.link);
	}
	if (!newest || newest->issued == NUMBERS)
		err = open_listener();
	if (err)
		return err;
	*qp_num = newest->port * NUMBERS + newest->issued++;
	newest->users++;
	qp->direct->qp = qp;
	before = qp->direct->listener;
	qp->direct->listener = newest;
	leave(before);
	return 0;
}

uint16_t direct_port_of(uint32_t qp_num)
{
	return qp_num / NUMBERS;
}

void direct_destroy(struct qp *qp)
{
	struct direct *direct = qp->direct;

	if (!direct)
		return;
	direct_reset(qp);
	for (size_t i = 0; i < EARLY_REQUESTS && direct->early[i]; i++)
		direct_refuse(direct->early[i]);
	leave(direct->listener);
	free(direct);
	qp->direct = NULL;
}
