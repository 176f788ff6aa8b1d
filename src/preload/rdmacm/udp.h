/* SPDX-License-Identifier: BSD-2-Clause */
/* This is what rdma_cm does for RDMA_PS_UDP, under either personality. */
#ifndef PRELOAD_RDMACM_UDP_H
#define PRELOAD_RDMACM_UDP_H

#include "preload/rdmacm/cm.h"

static inline bool is_udp(const struct rdma_cm_id *id)
{
	return id->ps == RDMA_PS_UDP;
}

/* These need the lock. */

/* Works like rdma_connect() if @active, and otherwise like rdma_accept(). */
int udp_shake_hands(struct cm_id *id, const struct rdma_conn_param *param, bool active);
/* These finish an @event that has its id and status. The zeroed @room takes the private data. */
void udp_translate_request(struct rdma_cm_event *event, uint8_t *room);
void udp_translate_outcome(struct rdma_cm_event *event, uint8_t *room, enum rnic_event_type type);

/* Works like rdma_init_qp_attr(). */
int udp_init_qp_attr(const struct rdma_cm_id *id, struct ibv_qp_attr *attr, int *mask);
/* Takes the id's new QP to RTS, as librdmacm does. */
int udp_ready_qp(struct rdma_cm_id *id);

#endif
