/* SPDX-License-Identifier: BSD-2-Clause */
/* What a UD or UC QP waits for. Mostly that is a message that was lost without a completion. */
#include "datagram/qp.h"
#include "stat/internal.h"

#define link_at(node) container_of(node, struct link, qp_node)

static const struct link *find_stalled_link(const struct rnic_qp *qp)
{
	list_for_each(node, &qp->datagram->links)
		if (link_at(node)->is_stalled && !link_at(node)->is_given_up &&
		    !flow_is_empty(&link_at(node)->sender))
			return link_at(node);
	return NULL;
}

/* A UD QP with many peers outlives some of them, and is stuck only if it has no other. */
static const struct link *find_missing_peer(const struct rnic_qp *qp)
{
	const struct link *missing = NULL;

	list_for_each(node, &qp->datagram->links) {
		missing = link_at(node);
		if (!missing->is_given_up)
			return NULL;
	}
	return missing;
}

struct finding stat_look_at_datagram_sends(const struct rnic_qp *qp)
{
	const struct link *stalled = find_stalled_link(qp);

	if (stalled)
		return (struct finding){ WAIT_DATAGRAMS_NOT_TAKEN, stalled->sender.oldest };
	if (qp->stream.counters.undelivered && find_missing_peer(qp))
		return (struct finding){ WAIT_PEER_MISSING, 0 };
	return (struct finding){ WAIT_NOTHING, 0 };
}

struct finding stat_look_at_drops(const struct rnic_qp *qp)
{
	uint64_t received = qp->stream.counters.received.fpdus;

	if (!qp->stat.drop_cause || qp->stat.received_at_drop != received)
		return (struct finding){ WAIT_NOTHING, 0 };
	return (struct finding){ WAIT_DROPPED, received };
}

static void add_link(const struct link *link, struct text *text)
{
	text_add(text, "QP %u at ", link->peer.qp_num);
	os_address_describe(&link->address, text);
}

void stat_explain_not_taken(const struct rnic_qp *qp, struct text *text)
{
	const struct link *link = find_stalled_link(qp);

	text_add(text, "has ");
	stat_add_count(text, link->sender.end - link->sender.oldest, "packet");
	text_add(text, " for ");
	add_link(link, text);
	text_add(text, ", which is not reading. It may be stopped or out of reach.");
}

void stat_explain_missing_peer(const struct rnic_qp *qp, struct text *text)
{
	text_add(text, "has lost ");
	stat_add_count(text, qp->stream.counters.undelivered, "packet");
	text_add(text, ", because it cannot reach ");
	add_link(find_missing_peer(qp), text);
	text_add(text, ". Its requests complete all the same.");
}

void stat_explain_drops(const struct rnic_qp *qp, struct text *text)
{
	const struct rnic_qp_counters *counters = &qp->stream.counters;

	text_add(text, "has dropped ");
	stat_add_count(text,
		       counters->dropped_no_recv + counters->dropped_bad_crc +
			       counters->dropped_bad_qkey + counters->dropped_invalid,
		       qp_is_ud(qp) ? "datagram" : "message");
	text_add(text, ", the latest because %s, and has received nothing since.",
		 qp->stat.drop_cause);
}

void stat_report_datagram_peer(struct writer *writer, const struct rnic_qp *qp)
{
	const struct datagram_qp *own = qp->datagram;
	const union os_address *host = &qp->device->qp_address.address;
	union os_address local =
		gid_address(&own->port->gid, port_of_qp_num(qp->attr.qp_num), host);
	union os_address peer = gid_address(&own->peer.gid, port_of_qp_num(own->peer.qp_num), host);

	write_address(writer, "local", &local);
	write_address(writer, "peer", own->has_peer ? &peer : NULL);
	write_number_if_any(writer, "peer_qp", own->has_peer ? own->peer.qp_num : 0);
}
