/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every process that listens shares one UDP port, and answers there for all the others from the
 * registry. So a listener needs no UDP port of its own number, and any of them may exit.
 */
#include "cm/sidr.h"

static void received(struct io_datagram_socket *io, const struct os_datagram *datagram, int err)
{
	struct rnic_device *device = sidr_socket_of(io)->owner;
	struct sidr_message request, answer;
	union os_address wanted;

	if (err || !sidr_parse(datagram->data, datagram->length, &request) ||
	    request.type != SIDR_REQUEST)
		return;
	wanted = datagram->local;
	os_address_set_port(&wanted, request.port);
	answer = (struct sidr_message){
		.handle = request.handle,
		.port = request.port,
		.other_port = portmap_look_up_ud(&device->portmap.registry, &wanted),
	};
	answer.type = answer.other_port ? SIDR_REDIRECT : SIDR_NO_LISTENER;
	sidr_send(sidr_socket_of(io), &datagram->local, &datagram->peer, &answer);
}

int sidr_open_directory(struct sidr_socket *socket, struct rnic_device *device,
			const union os_address *address)
{
	union os_address shared = *address;

	os_address_set_port(&shared, SIDR_DIRECTORY_PORT);
	return sidr_open(socket, device, os_datagram_serve(&shared, SIDR_TURN_OFFSET), received,
			 device);
}
