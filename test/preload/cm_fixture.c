/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm_fixture.h"

#include <string.h>

static struct rdma_event_channel *channel;

struct sockaddr_in loopback_at(__be16 port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = port,
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
}

struct rdma_cm_id *new_id(void)
{
	struct rdma_cm_id *id;

	if (!channel)
		channel = rdma_create_event_channel();
	ok(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	return kept(id);
}

const struct rdma_cm_event *await_whole_cm_event(enum rdma_cm_event_type type)
{
	static uint8_t private_data[UINT8_MAX];
	static struct rdma_cm_event copy;
	struct rdma_conn_param *param = &copy.param.conn;
	struct rdma_cm_event *event;

	ok(rdma_get_cm_event(channel, &event));
	ck_assert_str_eq(rdma_event_str(event->event), rdma_event_str(type));
	copy = *event;
	if (param->private_data)
		param->private_data =
			memcpy(private_data, param->private_data, param->private_data_len);
	ok(rdma_ack_cm_event(event));
	return &copy;
}

struct rdma_cm_id *await_cm_event(enum rdma_cm_event_type type)
{
	return kept(await_whole_cm_event(type)->id);
}

struct rdma_cm_id *new_listener(int backlog)
{
	struct sockaddr_in address = loopback_at(0);
	struct rdma_cm_id *id = new_id();

	ok(rdma_bind_addr(id, (struct sockaddr *)&address));
	ok(rdma_listen(id, backlog));
	return id;
}

struct rdma_cm_id *resolve(struct sockaddr *peer)
{
	struct rdma_cm_id *id = new_id();

	ok(rdma_resolve_addr(id, NULL, peer, 1000));
	await_cm_event(RDMA_CM_EVENT_ADDR_RESOLVED);
	ok(rdma_resolve_route(id, 1000));
	await_cm_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

void equip(struct rdma_cm_id *id, struct end *end)
{
	struct ibv_qp_init_attr init;

	open_end(end, id->verbs);
	init = qp_wanted(end);
	ok(rdma_create_qp(id, end->pd, &init));
	end->qp = id->qp;
}

struct rdma_cm_id *accept_with_b(void)
{
	struct rdma_cm_id *id = await_cm_event(RDMA_CM_EVENT_CONNECT_REQUEST);

	equip(id, &b);
	ok(rdma_accept(id, NULL));
	return id;
}

void join_by_cm(void)
{
	struct rdma_cm_id *id = resolve(rdma_get_local_addr(new_listener(1)));

	equip(id, &a);
	ok(rdma_connect(id, NULL));
	accept_with_b();
	await_cm_event(RDMA_CM_EVENT_ESTABLISHED);
	await_cm_event(RDMA_CM_EVENT_ESTABLISHED);
}
