/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Connecting by QP number, as InfiniBand does. Two programs make QPs with RNIC_QP_BY_NUMBER, and
 * exchange their addresses and QP numbers by their own means. Each then names its peer, and one or
 * both dial. No id is needed. Both ends must be softrnic, and the connection is ordinary iWARP.
 *
 * Such a QP behaves as on InfiniBand. A Send or Write completes once the peer has placed it. A peer
 * that goes away causes no event and flushes nothing. When the time for retries is over, the oldest
 * request of the send queue fails with RNIC_WC_RETRY_EXC_ERR. That puts the QP in RNIC_QPS_ERROR,
 * and flushes the rest. rnic_modify_qp() to RNIC_QPS_IDLE makes the QP forget its peer.
 */
#ifndef SOFTRNIC_BY_NUMBER_H
#define SOFTRNIC_BY_NUMBER_H

#include <softrnic/cm.h>

/* With this rnr_retry, a Send waits for its receive without limit. */
#define RNIC_RNR_RETRY_FOREVER 7

struct rnic_qp_retries {
	/* A request fails only when this long has passed since the connection was lost. */
	uint32_t retry_ms;
	/*
	 * A Send waits for its receive for rnr_retry periods of the receiver's rnr_delay_us. The
	 * rnr_retry of the end that dials holds in both directions.
	 */
	uint32_t rnr_retry;
	uint32_t rnr_delay_us;
	/*
	 * A request fails when it has waited this long for the peer to name this QP, or a second if
	 * the peer is a QP of the same device. 0 means no limit. A peer that is stopped gets
	 * longer.
	 */
	uint64_t ready_ms;
	uint64_t reserved[3];
};

/*
 * Gives the address at which the device's QPs are reached, which is the "qp-address" setting.
 * -EADDRNOTAVAIL: that setting does not name one host.
 */
RNIC_API int rnic_query_qp_address(struct rnic_device *device, struct sockaddr_storage *addr);

/* Gives the same for a device that would be opened now with @settings, which may be NULL. */
RNIC_API int rnic_resolve_qp_address(const struct rnic_settings *settings,
				     struct sockaddr_storage *addr);

/*
 * Sets the QP's times. Those for a Send's wait apply from its next connection by number on. A QP of
 * an id uses only retry_ms and rnr_delay_us, and only as roce.h says.
 */
RNIC_API int rnic_set_qp_retries(struct rnic_qp *qp, const struct rnic_qp_retries *retries);

/*
 * Names the peer of an idle QP, which from now on admits that peer and no other. @addr's port is
 * ignored, and NULL means this device's own address. The QP may name itself.
 * -EBUSY: the QP has a peer or an id.
 * -EINVAL: the "strict" setting is on, because iWARP hardware cannot do this.
 */
RNIC_API int rnic_set_qp_peer(struct rnic_qp *qp, const struct sockaddr *addr, uint32_t qp_num);

/*
 * Dials the QP's peer, unless that has dialled first. It returns at once, and requests wait for the
 * connection. -EDESTADDRREQ: the QP has no peer.
 */
RNIC_API int rnic_dial_qp_peer(struct rnic_qp *qp);

/*
 * Undoes those two calls, so that an id can connect the QP. Unlike a reset, it keeps all requests.
 * -EISCONN: the QP has had its connection, or is in the error state.
 */
RNIC_API int rnic_forget_qp_peer(struct rnic_qp *qp);

#endif
