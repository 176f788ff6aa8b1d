/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding a UD QP by an address and a port, as with rdma_cm's RDMA_PS_UDP. One request gets one
 * answer, and no connection is left. The ports are neither those of other ids, nor UDP's.
 *
 *   Initiator:  create_ud_id, resolve_addr, request_ud, query_ud_service, destroy_id
 *   Responder:  create_ud_id, bind_addr, listen, get_request, accept_ud or reject, ...
 *
 * An id that has had or given its answer is RNIC_ID_CLOSED, with status 0 if that was to accept.
 */
#ifndef SOFTRNIC_UD_SERVICE_H
#define SOFTRNIC_UD_SERVICE_H

#include <softrnic/datagram.h>

/* A request carries up to so much private data, and an answer so much. More gives -EMSGSIZE. */
#define RNIC_UD_REQUEST_DATA 180
#define RNIC_UD_ANSWER_DATA 136

/* A Send needs these to reach the QP that has been found. */
struct rnic_ud_service {
	struct rnic_ah_attr ah_attr; /* the peer's "qp-address", which need not be the one asked */
	uint32_t qp_num;
	uint32_t qkey;
	uint64_t reserved[4];
};

/* Works like rnic_create_id(). The id takes the calls below in place of connect and accept. */
RNIC_API int rnic_create_ud_id(struct rnic_device *device, struct rnic_channel *channel,
			       void *context, struct rnic_id **id);

/*
 * Asks the listener that the id has resolved for its QP. Of @param, which may be NULL, only the
 * private data counts. The outcome is RNIC_EVENT_ESTABLISHED, REJECTED or CONNECT_ERROR, and the
 * id may then ask again. -EDESTADDRREQ: the id has no peer.
 */
RNIC_API int rnic_request_ud(struct rnic_id *id, const struct rnic_conn_param *param);

/* Answers a request with the number and Q_Key of one of the device's QPs. No event follows. */
RNIC_API int rnic_accept_ud(struct rnic_id *id, uint32_t qp_num, uint32_t qkey,
			    const struct rnic_conn_param *param);

/* Gives what the id's latest request has found. -ENOTCONN: that has not been accepted. */
RNIC_API int rnic_query_ud_service(struct rnic_id *id, struct rnic_ud_service *service);

#endif
