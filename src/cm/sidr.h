/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These ids find a UD QP, as <softrnic/ud_service.h> describes. InfiniBand calls that Service ID
 * Resolution (SIDR). They have the addresses, events and backlog of any id, but never a connection.
 *
 *   sidr.c            such an id and its port       sidr_initiator.c  the request, and its repeats
 *   sidr_message.c    the datagrams                 sidr_responder.c  the listener, and answers
 *   sidr_directory.c  tells other hosts the real ports of this host's listeners
 *
 * Each function here needs the device locked.
 */
#ifndef CM_SIDR_H
#define CM_SIDR_H

#include "cm/id.h"
#include "cm/sidr_message.h"
#include "io/datagram.h"

_Static_assert(IO_DATAGRAM_MAX > SIDR_MESSAGE_SIZE, "a datagram that is cut must not parse");

struct sidr_socket {
	struct io_datagram_socket io;
	bool is_open;
	void *owner;
};

struct sidr_id {
	/* A listener has the first, and so has the id of a request until that is answered. */
	struct sidr_service *service;
	struct sidr_exchange *exchange;

	/* An initiator alone uses the rest. */
	struct sidr_socket socket;
	union os_address asked; /* the socket is connected to this */
	bool asks_directory;
	struct sidr_message request;
	uint32_t interval_ms, waited_ms, silent_ms;
	bool has_found;
	struct rnic_ud_service found;
};

/* sidr.c */

/* Makes a new id one of this kind. It returns false for lack of memory. */
bool sidr_attach(struct rnic_id *id);
void sidr_free(struct rnic_id *id);
int sidr_check_id(const struct rnic_id *id);
/* Works like port_space_bind(), but leaves the id no socket. */
int sidr_bind(struct rnic_id *id, const union os_address *address);
/* Returns whether the id's ports are nominal. Otherwise they are UDP's own. */
bool sidr_is_registered(const struct rnic_id *id);

/* Takes over @handle, as io_datagram_open() does. */
int sidr_open(struct sidr_socket *socket, struct rnic_device *device, os_handle handle,
	      io_datagram_fn *received, void *owner);
/* Closes the socket, if it is open. */
void sidr_close(struct sidr_socket *socket);
#define sidr_socket_of(pointer) container_of(pointer, struct sidr_socket, io)
int sidr_send(struct sidr_socket *socket, const union os_address *local,
	      const union os_address *peer, const struct sidr_message *message);

/* Checks @param, which may be NULL, and copies its private data to a @message that has its type. */
int sidr_add_private_data(struct sidr_message *message, const struct rnic_conn_param *param);
/* Keeps the peer's private data for rnic_query_id(), as handshake_keep_peer_frame() does. */
bool sidr_keep_private_data(struct rnic_id *id, const struct sidr_message *message);
/* Closes an id whose request has been accepted with the QP @qp_num. */
void sidr_succeed(struct rnic_id *id, uint32_t qp_num, const union os_address *qp_address);

/* sidr_directory.c */

/* Answers for every listener at the host of @address, for as long as @socket stays open. */
int sidr_open_directory(struct sidr_socket *socket, struct rnic_device *device,
			const union os_address *address);

/* sidr_initiator.c */

/* Gives an id that has resolved its peer a port, unless it has one. The listener is told of it. */
int sidr_take_port(struct rnic_id *id);

/* sidr_responder.c */

int sidr_listen(struct rnic_id *id);
void sidr_stop_listening(struct rnic_id *id);
/* Works like responder_reject(). */
int sidr_reject(struct rnic_id *id, const struct rnic_conn_param *param);
/* The id's request has had its answer, or will get none. It does nothing to any other id. */
void sidr_leave_exchange(struct rnic_id *id);

#endif
