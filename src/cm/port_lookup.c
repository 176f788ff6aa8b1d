/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An initiator learns its peer's real port before it dials, so that a listener that has moved is
 * not mistaken for the TCP server that has its number. The registry knows this host's listeners,
 * and other hosts are asked. If none is found, iWARP dials the nominal port, whoever has it. RoCE's
 * ports have nothing to do with TCP's, so its attempt fails.
 */
#include "cm/id.h"
#include "portmap/query.h"

static void note_port(struct id_addresses *addresses, uint16_t port)
{
	addresses->peer_moved_to = port == os_address_port(&addresses->peer) ? 0 : port;
}

static uint16_t look_up_locally(struct rnic_id *id)
{
	union os_address listener = id->addresses.peer;

	/* TCP takes the wildcard to mean loopback. */
	if (os_address_is_wildcard(&listener) && !os_address_route(&id->addresses.peer, &listener))
		os_address_set_port(&listener, os_address_port(&id->addresses.peer));
	return portmap_look_up(&id->device->portmap.registry, PORTMAP_LISTENING, &listener);
}

bool port_lookup_at_once(struct rnic_id *id)
{
	struct port_lookup *lookup = &id->handshake.lookup;
	bool is_roce = device_is_roce(id->device);
	uint16_t port;

	lookup->outcome = PORTMAP_ACCEPTED;
	lookup->error = 0;
	lookup->was_skipped = false;
	id->addresses.peer_moved_to = 0;
	if (id->settings.no_port_mapper)
		return true;
	if (id_peer_is_local(id)) {
		port = look_up_locally(id);
		note_port(&id->addresses, port);
		/* Without the registry no listener has moved. */
		if (!port && is_roce && portmap_registry_open(&id->device->portmap.registry))
			lookup->error = -ECONNREFUSED;
		return true;
	}
	lookup->was_skipped =
		!is_roce && portmap_is_absent(&id->device->portmap, &id->addresses.peer);
	return lookup->was_skipped;
}

static void query_ended(void *owner, enum portmap_outcome outcome, uint16_t port)
{
	struct rnic_id *id = owner;

	id->handshake.lookup.query = NULL;
	id->handshake.lookup.outcome = outcome;
	note_port(&id->addresses, port);
	if (outcome != PORTMAP_ACCEPTED && device_is_roce(id->device))
		id->handshake.lookup.error = outcome == PORTMAP_SILENT ? -ETIMEDOUT : -ECONNREFUSED;
	/* The wait counts against "connect-retry", which would otherwise last far too long. */
	if (outcome == PORTMAP_SILENT)
		id->handshake.retry_waited_ms += id->settings.port_mapper_wait;
	initiator_dial_found_port(id);
}

int port_lookup_ask(struct rnic_id *id)
{
	struct id_addresses *addresses = &id->addresses;
	/* RoCE has no nominal port to fall back on, so it waits as for any step of connecting. */
	uint32_t wait_ms = device_is_roce(id->device) ? id->settings.startup_timeout
						      : id->settings.port_mapper_wait;
	struct portmap_question question = {
		.listener = addresses->peer,
		.dialler = addresses->bound,
		.patience = wait_ms * OS_MS,
		.ended = query_ended,
		.owner = id,
	};
	union os_address real;
	int err = os_socket_local(addresses->socket, &real);

	if (err)
		return err;
	question.real_dialler_port = os_address_port(&real);
	os_address_set_port(&question.dialler,
			    os_address_port(addresses->moved_to ? &addresses->local : &real));
	err = portmap_ask(&id->device->portmap, &question, &id->handshake.lookup.query);
	if (!err)
		return -EINPROGRESS;
	if (device_is_roce(id->device) || err == -ENOMEM || err == -EMFILE || err == -ENFILE)
		return err;
	/* If UDP is barred, TCP may still get through to the nominal port. */
	return 0;
}

void port_lookup_stop(struct rnic_id *id)
{
	if (!id->handshake.lookup.query)
		return;
	portmap_cancel(id->handshake.lookup.query);
	id->handshake.lookup.query = NULL;
	id_close_socket(id);
}

/* Until a Reply has come, the silence may be that of a mapper which is just about to start. */
void port_lookup_confirm(struct rnic_id *id)
{
	struct port_lookup *lookup = &id->handshake.lookup;

	if (lookup->outcome == PORTMAP_UNREACHABLE || lookup->outcome == PORTMAP_SILENT)
		portmap_remember(&id->device->portmap, &id->addresses.peer, lookup->outcome);
	lookup->was_skipped = false;
}

bool port_lookup_doubt(struct rnic_id *id)
{
	if (!id->handshake.lookup.was_skipped)
		return false;
	id->handshake.lookup.was_skipped = false;
	portmap_forget(&id->device->portmap, &id->addresses.peer);
	return true;
}
