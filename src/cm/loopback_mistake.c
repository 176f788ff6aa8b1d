/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm/loopback_mistake.h"

#include "os/datagram.h"
#include "portmap/endpoint.h"

#define WAIT_MS 2000
#define ADVICE "give every end --qp-address auto (SOFTRNIC_QP_ADDRESS=auto)"
#define HINT ". If it is on another host or in another network namespace, " ADVICE

static bool may_be_mistaken(const struct rnic_device *device, const union os_address *peer)
{
	const struct qp_address *own = &device->qp_address;

	return !own->has_met_peer &&
	       (os_address_is_loopback(peer) || os_address_is_loopback(&own->address));
}

const char *loopback_hint(const struct rnic_device *device, const union os_address *peer)
{
	return may_be_mistaken(device, peer) ? HINT : "";
}

const char *loopback_hint_once(struct rnic_device *device, const union os_address *peer)
{
	if (device->suspicion.is_reported || !may_be_mistaken(device, peer))
		return "";
	device->suspicion.is_reported = true;
	return HINT;
}

static bool is_in_doubt(const struct rnic_device *device, const union os_address *peer)
{
	uint64_t counts[TALLY_COUNTERS] = { 0 };

	device_add_tallies(device, counts);
	return !device->suspicion.is_reported && may_be_mistaken(device, peer) &&
	       !counts[TALLY_PACKETS + TALLY_RECEIVED];
}

static bool has_network(void)
{
	enum os_address_choice choice;
	union os_address address;

	return !os_address_routable(&address, &choice) && choice != OS_ONLY_LOOPBACK;
}

static void warn_if_still_waiting(struct io_timer *timer)
{
	struct rnic_device *device = container_of(timer, struct rnic_device, suspicion.timer);
	struct loopback_suspicion *suspicion = &device->suspicion;
	const struct rnic_qp *qp = qp_find(device, suspicion->qp_num);
	char address[64];

	/* A QP in the error state has told the program, and a request that failed had the hint. */
	if (!qp || qp->attr.state == RNIC_QPS_ERROR || !is_in_doubt(device, &suspicion->peer) ||
	    !has_network())
		return;
	suspicion->is_reported = true;
	os_address_describe(&suspicion->peer, &(struct text){ address, sizeof(address), 0 });
	device_log(device, RNIC_LOG_WARNING, "QP %u has found no QP %u at %s" HINT,
		   suspicion->qp_num, suspicion->peer_qp_num, address);
}

static bool may_suspect(const struct rnic_device *device, const union os_address *peer)
{
	return !io_timer_armed(&device->suspicion.timer) && is_in_doubt(device, peer);
}

void loopback_suspect(struct rnic_qp *qp, const union os_address *peer, uint32_t peer_qp_num)
{
	struct loopback_suspicion *suspicion = &qp->device->suspicion;

	if (!may_suspect(qp->device, peer))
		return;
	suspicion->qp_num = qp->attr.qp_num;
	suspicion->peer = *peer;
	suspicion->peer_qp_num = peer_qp_num;
	suspicion->timer.expired = warn_if_still_waiting;
	device_start_timer(qp->device, &suspicion->timer, WAIT_MS);
}

static bool is_elsewhere(const union os_address *peer)
{
	union os_address local;

	return !os_address_route(peer, &local) && !os_address_is_loopback(&local) &&
	       !portmap_same_host(&local, peer);
}

/* Binding the port finds out without sending anything. */
static bool is_vacant(const union os_address *peer)
{
	os_handle socket = os_datagram_bind(peer);

	os_socket_close(socket);
	return socket >= 0;
}

void loopback_check_uc_peer(struct rnic_qp *qp, const union os_address *peer, uint32_t peer_qp_num)
{
	if (may_suspect(qp->device, peer) &&
	    (os_address_is_loopback(peer) ? is_vacant(peer) : is_elsewhere(peer)))
		loopback_suspect(qp, peer, peer_qp_num);
}

void loopback_check_id(struct rnic_id *id, const union os_address *qp_address)
{
	struct rnic_device *device = id->device;
	char peer[64];

	if (device->suspicion.is_reported ||
	    !(os_address_is_loopback(qp_address) ||
	      (os_address_family(&device->qp_address.address) &&
	       os_address_is_loopback(&device->qp_address.address))) ||
	    !is_elsewhere(&id->addresses.peer))
		return;
	device->suspicion.is_reported = true;
	os_address_describe(&id->addresses.peer, &(struct text){ peer, sizeof(peer), 0 });
	device_log(device, RNIC_LOG_WARNING,
		   "peer %s is on another host, so datagrams cannot pass while a QP is at a "
		   "loopback address: " ADVICE,
		   peer);
}
