/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A QP that acts as InfiniBand's outlives its connection: the receives stay posted, and a request
 * of the send queue waits. When the time for retries is over, the oldest request fails, and only
 * then is the QP flushed. Each function here needs the device locked.
 */
#ifndef CM_LOST_PEER_H
#define CM_LOST_PEER_H

#include "verbs/qp.h"

/* The connection has ended or could not be made. Requests fail once @retry_ms have passed. */
void lost_peer_begin(struct rnic_qp *qp, uint32_t retry_ms);
/* Requests have been posted to a QP that has no connection. */
void lost_peer_sends_posted(struct rnic_qp *qp);
/* The QP is being flushed, reset or destroyed. */
void lost_peer_stop_timer(struct rnic_qp *qp);

#endif
