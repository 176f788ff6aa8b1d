/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes a device's report, whose fields are a released format (docs/stat.md). It holds nothing
 * that names or comes from the program's memory: no STag, address, wr_id, context or private data.
 */
#include "io/shm.h"
#include "stat/internal.h"

static const char *state_of(const struct rnic_qp *qp)
{
	const struct connection *connection = qp->connection;

	if (qp->attr.state == RNIC_QPS_ERROR)
		return "error";
	if (qp->attr.state == RNIC_QPS_SEND_ERROR)
		return "send_error";
	if (qp->datagram && qp->attr.state != RNIC_QPS_IDLE)
		return qp->attr.state == RNIC_QPS_RTR ? "receiving" : "ready";
	if (connection && connection->state == CONNECTION_OPEN)
		return "connected";
	if (connection)
		return connection->state == CONNECTION_STARTING ? "connecting" : "closing";
	if (qp->peer_is_lost)
		return "peer_lost";
	return qp->id || qp->has_named_peer ? "connecting" : "idle";
}

static const char *type_of(const struct rnic_qp *qp)
{
	if (!qp->datagram)
		return "RC";
	return qp->attr.flags & RNIC_QP_UD ? "UD" : "UC";
}

static void report_traffic(struct writer *writer, const char *key,
			   const struct rnic_traffic *traffic)
{
	write_open(writer, key, '{');
	write_number(writer, "bytes", traffic->bytes);
	write_number(writer, "fpdus", traffic->fpdus);
	write_number(writer, "sends", traffic->sends);
	write_number(writer, "writes", traffic->writes);
	write_number(writer, "read_requests", traffic->read_requests);
	write_number(writer, "read_responses", traffic->read_responses);
	write_number(writer, "immediates", traffic->immediates);
	write_number(writer, "atomic_requests", traffic->atomic_requests);
	write_number(writer, "atomic_responses", traffic->atomic_responses);
	write_number(writer, "terminates", traffic->terminates);
	write_close(writer, '}');
}

static void report_queue(struct writer *writer, const char *key, const struct ring *ring,
			 const struct rnic_cq *cq, const struct cq_source *source)
{
	write_open(writer, key, '{');
	write_number(writer, "posted", ring_count(ring));
	write_number(writer, "depth", ring->depth);
	write_number(writer, "cq", cq->number);
	write_number(writer, "unpolled", source->places_taken);
	write_close(writer, '}');
}

static void report_peer(struct writer *writer, const struct rnic_qp *qp)
{
	const union os_address *peer = qp->id ? &qp->id->addresses.peer : NULL;

	write_address(writer, "local", qp->id ? &qp->id->addresses.local : NULL);
	write_address(writer, "peer", qp->has_named_peer ? &qp->by_number->peer : peer);
	write_number_if_any(writer, "peer_qp", qp->has_named_peer ? qp->by_number->peer_qp_num : 0);
}

static void report_connection(struct writer *writer, const struct rnic_qp *qp)
{
	const struct connection *connection = qp->connection;

	if (!connection) {
		write_text(writer, "connection", NULL);
		return;
	}
	write_open(writer, "connection", '{');
	write_bool(writer, "initiator", connection->mode.initiator);
	write_bool(writer, "acked", connection->acked);
	write_text(writer, "transport",
		   connection->pipe && io_pipe_uses_shm(connection->pipe) ? "shm" : "tcp");
	write_number(writer, "ord", connection->mode.ord);
	write_number(writer, "ord_used", ring_count(&qp->stream.orq));
	write_number(writer, "ird", connection->mode.ird);
	write_number(writer, "ird_used", ring_count(&qp->stream.irq));
	write_close(writer, '}');
}

static void report_losses(struct writer *writer, const struct rnic_qp *qp)
{
	const struct rnic_qp_counters *counters = &qp->stream.counters;

	if (!qp->datagram) {
		write_text(writer, "lost", NULL);
		return;
	}
	write_open(writer, "lost", '{');
	write_number(writer, "no_receive", counters->dropped_no_recv);
	write_number(writer, "bad_crc", counters->dropped_bad_crc);
	write_number(writer, "bad_qkey", counters->dropped_bad_qkey);
	write_number(writer, "invalid", counters->dropped_invalid);
	write_number(writer, "undelivered", counters->undelivered);
	write_number(writer, "retransmits", counters->retransmits);
	write_close(writer, '}');
}

static void report_qp(struct writer *writer, struct rnic_qp *qp)
{
	const struct rdmap_stream *stream = &qp->stream;
	char error[RNIC_SENTENCE_MAX];
	struct text text = { error, sizeof(error), 0 };

	write_open(writer, NULL, '{');
	write_number(writer, "number", qp->attr.qp_num);
	write_text(writer, "type", type_of(qp));
	write_text(writer, "state", state_of(qp));
	if (qp->datagram)
		stat_report_datagram_peer(writer, qp);
	else
		report_peer(writer, qp);
	report_connection(writer, qp);
	report_queue(writer, "send_queue", &stream->sq.ring, qp->attr.send_cq, &qp->sends);
	report_queue(writer, "receive_queue", &stream->config.receives->ring, qp->attr.recv_cq,
		     &qp->receives);
	write_number_if_any(writer, "srq", qp->attr.srq ? qp->attr.srq->number : 0);
	report_traffic(writer, "sent", &stream->counters.sent);
	report_traffic(writer, "received", &stream->counters.received);
	write_number(writer, "receive_waits", stream->counters.recv_waits);
	report_losses(writer, qp);
	stat_describe_error(qp, &text);
	write_text(writer, "last_error", text.length ? error : NULL);
	write_close(writer, '}');
}

static void report_listener(struct writer *writer, struct list *link)
{
	const struct rnic_id *id = container_of(link, struct rnic_id, link);
	struct listener_load load;

	if (!id->listener)
		return;
	load = listener_load(id->listener);
	write_open(writer, NULL, '{');
	write_number(writer, "number", id->number);
	write_address(writer, "address", &id->addresses.local);
	write_bool(writer, "ud", id->sidr);
	write_number(writer, "real_port",
		     id_tcp_port(&id->addresses.local, id->addresses.moved_to));
	write_bool(writer, "internal", id_is_internal(id));
	write_number(writer, "handshakes", load.handshakes);
	write_number(writer, "requests", load.requests);
	write_close(writer, '}');
}

static void report_request(struct writer *writer, struct list *link)
{
	const struct rnic_id *id = container_of(link, struct rnic_id, link);
	const char *state = id->backlog ? "not_taken" : "not_answered";

	if (id->phase != ID_AWAITING_REQUEST && id->phase != ID_REQUESTED)
		return;
	write_open(writer, NULL, '{');
	write_number(writer, "number", id->number);
	write_address(writer, "local", &id->addresses.local);
	write_address(writer, "peer", &id->addresses.peer);
	write_text(writer, "state", id->phase == ID_REQUESTED ? state : "handshake");
	write_close(writer, '}');
}

static void report_cq(struct writer *writer, struct list *link)
{
	static const char *const armings[] = {
		[CQ_UNARMED] = "no",
		[CQ_ARMED_FOR_SOLICITED] = "solicited",
		[CQ_ARMED] = "yes",
	};
	const struct rnic_cq *cq = container_of(link, struct rnic_cq, link);

	write_open(writer, NULL, '{');
	write_number(writer, "number", cq->number);
	write_number(writer, "depth", cq->entries.depth);
	write_number(writer, "unpolled", cq->entries.ready_count);
	write_number(writer, "delayed", cq->entries.count - cq->entries.ready_count);
	write_text(writer, "armed", armings[cq->arming]);
	write_number(writer, "waiting_threads", cq->sleepers);
	write_number(writer, "events_not_acked", cq->events.unacked);
	write_bool(writer, "overflowed", cq->overflowed);
	write_close(writer, '}');
}

static void report_srq(struct writer *writer, struct list *link)
{
	const struct rnic_srq *srq = container_of(link, struct rnic_srq, link);

	write_open(writer, NULL, '{');
	write_number(writer, "number", srq->number);
	write_number(writer, "posted", ring_count(&srq->queue.ring));
	write_number(writer, "depth", srq->queue.ring.depth);
	write_number(writer, "limit", srq->limit);
	write_close(writer, '}');
}

static void report_channel(struct writer *writer, struct list *link)
{
	const struct rnic_channel *channel = container_of(link, struct rnic_channel, link);
	const char *oldest = NULL;

	if (!list_empty(&channel->events))
		oldest = rnic_event_type_str(
			list_first(&channel->events, struct event, channel_link)->type);
	write_open(writer, NULL, '{');
	if (os_wakeup_descriptor(&channel->wakeup) == OS_NO_HANDLE)
		write_text(writer, "descriptor", NULL);
	else
		write_number(writer, "descriptor",
			     (uint64_t)os_wakeup_descriptor(&channel->wakeup));
	write_number(writer, "events", stat_count_events(channel));
	write_text(writer, "oldest", oldest);
	write_close(writer, '}');
}

static void report_each(struct writer *writer, const char *key, const struct list *objects,
			void (*report)(struct writer *writer, struct list *link))
{
	write_open(writer, key, '[');
	list_for_each(link, objects)
		report(writer, link);
	write_close(writer, ']');
}

static void report_errors(struct writer *writer, const struct stat_device *stat)
{
	write_number(writer, "error_count", stat->error_count);
	write_open(writer, "errors", '[');
	for (uint64_t back = 1; back <= min(stat->error_count, STAT_ERRORS); back++) {
		const struct stat_error *error =
			&stat->errors[(stat->error_count - back) % STAT_ERRORS];

		write_open(writer, NULL, '{');
		write_number(writer, "age_ms", (os_now() - error->time) / OS_MS);
		write_number_if_any(writer, "qp", error->qp_num);
		write_text(writer, "text", error->text);
		write_close(writer, '}');
	}
	write_close(writer, ']');
}

void stat_report(struct writer *writer, struct rnic_device *device)
{
	write_open(writer, NULL, '{');
	write_text(writer, "softrnic", rnic_version());
	write_text(writer, "as", device_is_roce(device) ? "roce" : "iwarp");
	write_number(writer, "age_ms", (os_now() - device->stat.opened) / OS_MS);
	write_number(writer, "regions_and_windows", device->stags.count);
	write_open(writer, "stuck", '[');
	stat_look(device, writer);
	write_close(writer, ']');
	report_errors(writer, &device->stat);
	report_each(writer, "listeners", &device->ids, report_listener);
	report_each(writer, "requests", &device->ids, report_request);
	report_each(writer, "channels", &device->channels, report_channel);
	report_each(writer, "cqs", &device->cqs, report_cq);
	report_each(writer, "srqs", &device->srqs, report_srq);
	write_open(writer, "qps", '[');
	stat_walk_qps(device, writer, report_qp);
	write_close(writer, ']');
	write_close(writer, '}');
}
