/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Unreliable QPs, as InfiniBand has them. One with RNIC_QP_UD sends datagrams to any such QP. One
 * with RNIC_QP_UC has a single peer, and also Writes. iWARP has neither, so they go over UDP in a
 * format of softrnic's own, and are reached at rnic_query_qp_address().
 *
 * A new QP is idle, and drops what comes. rnic_modify_qp() to RNIC_QPS_RTR lets it receive, and to
 * RNIC_QPS_RTS lets it send too. A request completes once its data has been copied, whether or not
 * its destination exists. One that fails, as any does whose opcode the type lacks, puts the QP in
 * RNIC_QPS_SEND_ERROR, from which it can be moved to RNIC_QPS_RTS again. A message that finds no
 * receive is dropped and counted. The others arrive once and in order, for as long as both ends
 * live and can reach each other.
 */
#ifndef SOFTRNIC_DATAGRAM_H
#define SOFTRNIC_DATAGRAM_H

#include <softrnic/cm.h>

/* A longer Send of a UD QP completes with RNIC_WC_LOC_LEN_ERR. */
#define RNIC_UD_MAX_LENGTH 4096
/*
 * A receive of a UD QP begins with a Global Route Header, which byte_len counts. As in RoCE v2, it
 * is an IPv6 header, or else 20 zeros and an IPv4 header. A datagram that does not fit is dropped,
 * and the receive stays posted.
 */
#define RNIC_GRH_SIZE 40
/* A Send whose Q_Key has this bit carries the Q_Key of its own QP instead. */
#define RNIC_QKEY_OWN 0x80000000U

struct rnic_ah_attr {
	/* The port is ignored. AF_UNSPEC means this device's own address. */
	struct sockaddr_storage addr;
	/* The receiver finds these three in its GRH. They do not affect the route. */
	uint32_t flow_label; /* 20 bits */
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint64_t reserved[4];
};

/*
 * Makes an address handle, which names a host to the UD QPs of @pd. It may be destroyed as soon as
 * the requests that use it have been posted.
 * -EAFNOSUPPORT: the address is neither IPv4 nor IPv6.
 * -EOPNOTSUPP: it is a multicast group, or the device acts as iWARP hardware under "strict".
 */
RNIC_API int rnic_create_ah(struct rnic_pd *pd, const struct rnic_ah_attr *attr,
			    struct rnic_ah **ah);
RNIC_API int rnic_destroy_ah(struct rnic_ah *ah);

/*
 * Gives the way back to the sender of a datagram, from the RNIC_GRH_SIZE bytes at @grh.
 * -EPROTONOSUPPORT: they hold no IP header. -ENOENT: the datagram was not sent to this device.
 */
RNIC_API int rnic_ah_attr_from_grh(struct rnic_device *device, const void *grh,
				   struct rnic_ah_attr *attr);

/* A UD QP takes only datagrams that carry its Q_Key. That is 0 when it is new or made idle. */
RNIC_API int rnic_set_qp_qkey(struct rnic_qp *qp, uint32_t qkey);

/*
 * Names the peer of an idle UC QP, which needs one before it leaves that state. It sends to that
 * peer and hears no other. The QP may name itself. -EBUSY: the QP is not idle.
 */
RNIC_API int rnic_set_uc_peer(struct rnic_qp *qp, const struct rnic_ah_attr *attr, uint32_t qp_num);

/*
 * What has completed may still be in the device, which rnic_close_device() and rnic_drain_device()
 * wait for. This does so too, but takes no lock and allocates nothing, so it may precede _exit() in
 * a signal handler. It also lets a connection acknowledge the message that was polled last.
 * -ETIMEDOUT: there was no progress for the "linger" setting.
 */
RNIC_API int rnic_await_datagrams(struct rnic_device *device);

#endif
