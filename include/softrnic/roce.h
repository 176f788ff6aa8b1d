/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Connecting ids as RoCE's connection manager does, on a device whose "as" setting is "roce". The
 * connection is ordinary iWARP. What InfiniBand's messages carry and MPA's do not goes in 32 more
 * bytes of private data, which a peer with the same setting takes off again.
 *
 * The QP of such an id behaves as by_number.h describes: it completes a request once the peer has
 * placed it, and the end of the connection flushes nothing. rnic_disconnect() closes at once, and
 * the program flushes the QP with rnic_modify_qp(). RNIC_EVENT_TIMEWAIT_EXIT follows a second after
 * both that call and RNIC_EVENT_DISCONNECTED.
 */
#ifndef SOFTRNIC_ROCE_H
#define SOFTRNIC_ROCE_H

#include <softrnic/by_number.h>

enum rnic_roce_flags {
	RNIC_ROCE_SRQ = 1 << 0,
	RNIC_ROCE_FLOW_CONTROL = 1 << 1,
	/* qp_num is not that of the QP that the id connects. */
	RNIC_ROCE_OTHER_QP = 1 << 2,
	/*
	 * An initiator gets RNIC_EVENT_CONNECT_RESPONSE in place of RNIC_EVENT_ESTABLISHED. It
	 * holds its RTR back until rnic_establish(), or until a request is posted to the send
	 * queue.
	 */
	RNIC_ROCE_LATE_ESTABLISH = 1 << 3,
};

/* The library acts on the last flag and on rnr_retry_count. The rest is only for the peer. */
struct rnic_roce_param {
	uint32_t flags; /* enum rnic_roce_flags */
	uint32_t qp_num;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	uint8_t retry_count;
	/*
	 * The peer's Sends wait for this many periods of the QP's rnr_delay_us, and 7 means no
	 * limit. Unless the device is strict, they wait for "recv-wait" at least.
	 */
	uint8_t rnr_retry_count;
	/* This is the peer's "qp-address". It is filled in by a query, and ignored otherwise. */
	struct sockaddr_storage qp_address;
	uint64_t reserved[4];
};

/*
 * Makes the id's next connect or accept one of RoCE's.
 * -EINVAL: the device is not RoCE, or the id has no channel. -EISCONN: it is connecting or
 * connected.
 */
RNIC_API int rnic_set_roce_param(struct rnic_id *id, const struct rnic_roce_param *param);

/* Gives what the peer has set. -ENODATA: it has set nothing, or has not been heard from yet. */
RNIC_API int rnic_query_roce_param(struct rnic_id *id, struct rnic_roce_param *param);

/* Answers RNIC_EVENT_CONNECT_RESPONSE, as rnic_reject() does too. -EINVAL: the id has had none. */
RNIC_API int rnic_establish(struct rnic_id *id);

#endif
