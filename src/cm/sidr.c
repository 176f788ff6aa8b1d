/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm/sidr.h"

#include <stdlib.h>
#include <string.h>

#include "cm/loopback_mistake.h"
#include "util/error.h"

#define FIRST_UNPRIVILEGED_PORT 1024
/* A free UDP port may be the number of another id, so several are tried. */
#define MAX_FREE_PORTS 32

bool sidr_attach(struct rnic_id *id)
{
	id->sidr = calloc(1, sizeof(*id->sidr));
	return id->sidr;
}

void sidr_free(struct rnic_id *id)
{
	if (id->sidr)
		sidr_leave_exchange(id);
	free(id->sidr);
}

int sidr_check_id(const struct rnic_id *id)
{
	if (!id->sidr)
		return fail(-EINVAL, "the id was not made by rnic_create_ud_id()");
	return id->device->loop.inherited ? fail_inherited() : 0;
}

int rnic_create_ud_id(struct rnic_device *device, struct rnic_channel *channel, void *context,
		      struct rnic_id **id)
{
	BEGIN_CALL();
	struct rnic_id *made;
	int err;

	if (!device || !id)
		return fail_null();
	if (channel_check_device(channel, device))
		return -EINVAL;
	device_lock(device);
	err = id_create(device, channel, context, &made);
	if (err)
		return device_unlock(device, err);
	if (!sidr_attach(made)) {
		id_destroy(made);
		return device_unlock(device, fail_memory());
	}
	*id = made;
	return device_unlock(device, 0);
}

bool sidr_is_registered(const struct rnic_id *id)
{
	return !id->settings.no_port_mapper && portmap_registry_open(&id->device->portmap.registry);
}

/* Only the system can say whether the program may have an address, or a privileged number. */
static int try_address(union os_address *address)
{
	uint16_t port = os_address_port(address);
	union os_address tried = *address;
	os_handle socket;
	int err;

	if (port >= FIRST_UNPRIVILEGED_PORT)
		os_address_set_port(&tried, 0);
	socket = os_datagram_bind(&tried);
	if (socket < 0)
		return port && socket == -EADDRINUSE ? 0 : socket;
	err = os_socket_local(socket, &tried);
	os_socket_close(socket);
	if (!port)
		os_address_set_port(address, os_address_port(&tried));
	return err;
}

int sidr_bind(struct rnic_id *id, const union os_address *address)
{
	struct portmap_claim claim = {
		.use = id->addresses.exclusive ? PORTMAP_EXCLUSIVE : PORTMAP_SHARED,
		.ipv6_only = id->settings.ipv6_only,
		.is_for_ud = true,
	};
	int tries = os_address_port(address) ? 1 : MAX_FREE_PORTS, err;

	do {
		claim.address = *address;
		err = try_address(&claim.address);
		if (!err && sidr_is_registered(id))
			err = portmap_register(&id->device->portmap.registry, &id->addresses.entry,
					       &claim);
	} while (err == -EADDRINUSE && --tries);
	if (!err)
		id->addresses.local = claim.address;
	return err;
}

int sidr_open(struct sidr_socket *socket, struct rnic_device *device, os_handle handle,
	      io_datagram_fn *received, void *owner)
{
	int err = io_datagram_open(&socket->io, &device->loop, handle, received);

	socket->is_open = !err;
	socket->owner = owner;
	return device_check_limit(device, err);
}

void sidr_close(struct sidr_socket *socket)
{
	if (socket->is_open)
		io_datagram_close(&socket->io);
	socket->is_open = false;
}

int sidr_send(struct sidr_socket *socket, const union os_address *local,
	      const union os_address *peer, const struct sidr_message *message)
{
	uint8_t bytes[SIDR_MESSAGE_SIZE];

	sidr_encode(message, bytes);
	return io_datagram_send(&socket->io,
				&(struct os_datagram){ *local, *peer, bytes, sizeof(bytes) });
}

int sidr_add_private_data(struct sidr_message *message, const struct rnic_conn_param *param)
{
	uint32_t limit = sidr_max_private_data(message->type);

	if (param && uses_reserved(param))
		return fail_reserved();
	if (!param || !param->private_data_len)
		return 0;
	if (param->private_data_len > limit)
		return fail(-EMSGSIZE, "%u bytes of private data are above the limit of %u",
			    param->private_data_len, limit);
	if (!param->private_data)
		return fail_null();
	message->private_data_length = (uint8_t)param->private_data_len;
	memcpy(message->private_data, param->private_data, param->private_data_len);
	return 0;
}

bool sidr_keep_private_data(struct rnic_id *id, const struct sidr_message *message)
{
	const struct mpa_startup frame = {
		.rejected = message->type == SIDR_REJECT,
		.ird = MPA_DEPTH_UNSTATED,
		.ord = MPA_DEPTH_UNSTATED,
		.private_data = message->private_data,
		.private_data_length = message->private_data_length,
	};

	return handshake_keep_peer_frame(id, &frame);
}

void sidr_succeed(struct rnic_id *id, uint32_t qp_num, const union os_address *qp_address)
{
	char why[RNIC_SENTENCE_MAX];
	struct text text = { why, sizeof(why), 0 };

	handshake_stop(id);
	text_add(&text, "the service is UD QP %u, at ", qp_num);
	os_address_describe(qp_address, &text);
	id_set_ending(id, why);
	id->status = 0;
	id->phase = ID_CLOSED;
	id_log(id, NULL, RNIC_LOG_INFO);
	loopback_check_id(id, qp_address);
}
