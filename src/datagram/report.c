/* SPDX-License-Identifier: BSD-2-Clause */
/* A lost message gives no completion at either end, so the counters and the log must tell of it. */
#include "datagram/qp.h"

void datagram_drop(struct rnic_qp *qp, enum drop_reason reason, const char *why)
{
	struct rnic_qp_counters *counters = &qp->stream.counters;
	uint64_t *const counts[] = {
		[DROP_NO_RECV] = &counters->dropped_no_recv,
		[DROP_BAD_CRC] = &counters->dropped_bad_crc,
		[DROP_BAD_QKEY] = &counters->dropped_bad_qkey,
		[DROP_INVALID] = &counters->dropped_invalid,
	};

	++*counts[reason];
	if (qp->datagram->drops_reported & 1U << reason)
		return;
	qp->datagram->drops_reported |= 1U << reason;
	device_log(qp->device, RNIC_LOG_NOTICE,
		   "QP %u has dropped a message, and will only count more such: %s",
		   qp->attr.qp_num, why);
}

void datagram_report_missing_peer(const struct link *link, const char *why)
{
	bool may_be_elsewhere = !link->has_answered && os_address_is_loopback(&link->address);
	char address[64];
	struct text text = { address, sizeof(address), 0 };

	os_address_describe(&link->address, &text);
	device_log(link->port->device, RNIC_LOG_NOTICE, "QP %u cannot reach QP %u at %s: %s%s",
		   link->qp_num, link->peer.qp_num, address, why,
		   may_be_elsewhere ? ". If it is on another host or in another network namespace, "
				      "give each end its own --qp-address"
				    : "");
}

void datagram_count(struct rnic_traffic *traffic, const struct segment *segment)
{
	traffic->bytes += packet_size(segment);
	traffic->fpdus++;
	if (!segment_is_last(segment))
		return;
	traffic->writes += segment->opcode == SEGMENT_UC_WRITE;
	traffic->sends += segment->opcode != SEGMENT_UC_WRITE;
	traffic->immediates += !!(segment->flags & SEGMENT_IMMEDIATE);
}
