/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "cm/qp_address.h"
#include "datagram/qp.h"
#include "util/bytes.h"

/* Any packet from a new peer makes a link, so their number is bounded. */
#define MAX_LINKS 65536
#define EVICTION_TRIES 16

static uint32_t mix(uint32_t hash, uint32_t word)
{
	uint64_t product = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint32_t)(product >> 32);
}

static uint32_t key_of(const struct datagrams *all, uint32_t qp_num, const struct remote_qp *peer)
{
	uint32_t hash = mix(mix(all->salt, qp_num), peer->qp_num);

	for (size_t i = 0; i < sizeof(peer->gid); i += 4)
		hash = mix(hash, load_be32(peer->gid.bytes + i));
	return hash;
}

struct link *link_find(struct port *port, uint32_t qp_num, const struct remote_qp *peer)
{
	struct datagrams *all = port->device->datagrams;

	for (struct hash_node *node = hash_find(&all->links, key_of(all, qp_num, peer)); node;
	     node = node->next) {
		struct link *link = container_of(node, struct link, node);

		if (link->port == port && link->qp_num == qp_num &&
		    remote_qp_equal(&link->peer, peer))
			return link;
	}
	return NULL;
}

static struct rnic_qp *find_on_device(struct rnic_device *device, const struct remote_qp *peer)
{
	struct rnic_qp *qp = qp_find(device, peer->qp_num);

	return qp && qp->datagram && gid_equal(&qp->datagram->port->gid, &peer->gid) ? qp : NULL;
}

struct rnic_qp *link_peer_on_device(const struct link *link)
{
	return link->is_on_device ? find_on_device(link->port->device, &link->peer) : NULL;
}

/* A link's peer finds its place again from the next packet, so an idle link can be forgotten. */
static bool evict_one(struct datagrams *all)
{
	for (int i = 0; i < EVICTION_TRIES; i++) {
		struct link *link = container_of(list_pop(&all->by_use), struct link, use_node);

		list_append(&all->by_use, &link->use_node);
		/* Its QP keeps its port open, as a callback of a socket requires. */
		if (link->qp && !link->held && !link->owes_ack && !io_timer_armed(&link->timer)) {
			link_free(link);
			return true;
		}
	}
	return false;
}

static struct link *make_link(struct rnic_qp *qp, const struct remote_qp *peer)
{
	struct datagrams *all = qp->device->datagrams;
	struct port *port = qp->datagram->port;
	struct link *link;

	if (all->links.count >= MAX_LINKS && !evict_one(all))
		return NULL;
	link = calloc(1, sizeof(*link));
	if (!link || !hash_add(&all->links, &link->node, key_of(all, qp->attr.qp_num, peer))) {
		free(link);
		return NULL;
	}
	list_append(&all->by_use, &link->use_node);
	list_append(&qp->datagram->links, &link->qp_node);
	link->port = port;
	port->users++;
	link->qp = qp;
	link->qp_num = qp->attr.qp_num;
	link->peer = *peer;
	link->address = gid_address(&peer->gid, port_of_qp_num(peer->qp_num), &port->udp.local);
	link->is_on_host =
		gid_equal(&peer->gid, &port->gid) || os_address_is_loopback(&link->address);
	link->is_on_device = find_on_device(qp->device, peer);
	all->last_session += all->last_session == UINT32_MAX ? 2 : 1;
	link_init(link, all->last_session);
	return link;
}

struct link *link_get(struct rnic_qp *qp, const struct remote_qp *peer)
{
	struct link *link = link_find(qp->datagram->port, qp->attr.qp_num, peer);

	if (!link)
		return make_link(qp, peer);
	list_remove(&link->use_node);
	list_append(&qp->device->datagrams->by_use, &link->use_node);
	return link;
}

void link_free(struct link *link)
{
	struct rnic_device *device = link->port->device;
	struct datagrams *all = device->datagrams;

	ASSERT(!link->held);
	all->queued_bytes -= link->sender.queued_bytes;
	flow_abandon(&link->sender, &all->pool);
	io_timer_stop(&device->loop, &link->timer);
	io_task_cancel(&link->ack_task);
	hash_remove(&all->links, &link->node);
	list_remove(&link->use_node);
	list_remove(&link->qp_node);
	port_leave(link->port);
	free(link);
}
