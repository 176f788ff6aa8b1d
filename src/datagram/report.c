/* SPDX-License-Identifier: BSD-2-Clause */
/* A lost message gives no completion at either end, so the counters and the log must tell of it. */
#include "cm/loopback_mistake.h"
#include "datagram/qp.h"

void datagram_drop(struct rnic_qp *qp, enum drop_reason reason, const char *why)
{
	switch (reason) {
	case DROP_NO_RECV:
		DATAGRAM_NOTE(qp, dropped_no_recv, TALLY_DROPPED_NO_RECV, 1);
		break;
	case DROP_BAD_CRC:
		DATAGRAM_NOTE(qp, dropped_bad_crc, TALLY_DROPPED_BAD_CRC, 1);
		break;
	case DROP_BAD_QKEY:
		DATAGRAM_NOTE(qp, dropped_bad_qkey, TALLY_DROPPED_BAD_QKEY, 1);
		break;
	case DROP_INVALID:
	case DROP_MISUSE:
		DATAGRAM_NOTE(qp, dropped_invalid, TALLY_DROPPED_INVALID, 1);
		break;
	}
	qp->stat.drop_cause = why;
	qp->stat.received_at_drop = qp->stream.counters.received.fpdus;
	if (qp->datagram->drops_reported & 1U << reason)
		return;
	qp->datagram->drops_reported |= 1U << reason;
	device_log(qp->device, reason == DROP_MISUSE ? RNIC_LOG_WARNING : RNIC_LOG_NOTICE,
		   "QP %u has dropped a message, and will only count more such: %s",
		   qp->attr.qp_num, why);
}

void datagram_report_missing_peer(const struct link *link, enum absence absence)
{
	static const char *const causes[] = {
		[ABSENT_QP] = "its device has no such QP",
		[ABSENT_PORT] = "ICMP says that nothing is there",
		[ABSENT_ROUTE] = "the system has no way there from this end's qp-address",
		[ABSENT_ANSWER] = "it does not answer",
	};
	struct rnic_device *device = link->port->device;
	bool is_unheard = absence != ABSENT_QP && !link->has_answered;
	const char *hint = is_unheard ? loopback_hint_once(device, &link->address) : "";
	char address[64];
	struct text text = { address, sizeof(address), 0 };

	os_address_describe(&link->address, &text);
	stat_note_error(device, link->qp, "cannot reach QP %u at %s: %s", link->peer.qp_num,
			address, causes[absence]);
	device_log(device, *hint ? RNIC_LOG_WARNING : RNIC_LOG_NOTICE,
		   "QP %u cannot reach QP %u at %s: %s%s", link->qp_num, link->peer.qp_num, address,
		   causes[absence], hint);
}

void datagram_count(struct rnic_qp *qp, enum tally_direction direction,
		    const struct segment *segment)
{
	struct rnic_qp_counters *counters = &qp->stream.counters;
	struct rnic_traffic *traffic =
		direction == TALLY_SENT ? &counters->sent : &counters->received;

	tally_packet(qp->device->member.tally, direction, packet_size(segment),
		     segment->length || segment->opcode != SEGMENT_UC_WRITE ||
			     (segment->flags & SEGMENT_IMMEDIATE));
	traffic->bytes += packet_size(segment);
	traffic->fpdus++;
	if (!segment_is_last(segment))
		return;
	traffic->writes += segment->opcode == SEGMENT_UC_WRITE;
	traffic->sends += segment->opcode != SEGMENT_UC_WRITE;
	traffic->immediates += !!(segment->flags & SEGMENT_IMMEDIATE);
}
