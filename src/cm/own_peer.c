/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Connects a QP that is its own peer. TCP lets a socket connect to itself, and that socket carries
 * one stream, which receives what it sends. There is nothing to agree on, and so no handshake.
 */
#include "cm/by_number.h"
#include "util/error.h"

int own_peer_connect(struct rnic_id *id, struct rnic_qp *qp)
{
	const struct rnic_device_attr *limits = &id->device->limits;
	struct id_addresses *addresses = &id->addresses;
	/* Acknowledgements are Reads, so there is room for one whatever the limits are. */
	uint16_t depth = (uint16_t)max(min(limits->max_ird, limits->max_ord), 1U);
	const struct mpa_mode mode = {
		.initiator = true, .crc = !id->settings.no_crc, .ird = depth, .ord = depth
	};
	int err = id_bind(id, &id->device->qp_address.address, 1);

	if (err)
		return err;
	if (!rdmap_reserve(&qp->stream, &mode))
		return fail_memory();
	addresses->peer = addresses->local;
	err = os_socket_connect(addresses->socket, os_address_family(&addresses->peer),
				&addresses->peer);
	if (!err)
		err = handshake_open_pipe(id, addresses->socket, true, &connection_ops);
	if (err)
		return fail_errno(err, "cannot connect a socket to itself");
	id->phase = ID_DIALING;
	id->qp = qp;
	qp->id = id;
	id_start_connection(id, &mode);
	connection_advance_and_send(&id->connection);
	return 0;
}
