/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>

#include "datagram/qp.h"

/* An acknowledgement waits this long for a packet to ride on. A probe waits at least as long. */
#define FIRST_INTERVAL_MS 2U
#define MAX_INTERVAL_MS 256U
/*
 * A peer that is known to exist may only have lost its core, so its sender waits until probes are
 * this far apart. For any other host, it waits for the first probe.
 */
#define STALLED_INTERVAL_MS 128U
/* So much may queue for a peer that does not keep up, before it holds up its sender. */
#define MAX_LINK_BACKLOG (16U << 20)
#define MAX_DEVICE_BACKLOG (64U << 20)

static struct rnic_device *device_of(const struct link *link)
{
	return link->port->device;
}

/* The timer is left to run out, so that steady traffic never has to set the system's. */
static void expect_work(struct link *link)
{
	if (io_timer_armed(&link->timer) && link->interval_ms == FIRST_INTERVAL_MS)
		return;
	link->interval_ms = FIRST_INTERVAL_MS;
	device_start_timer(device_of(link), &link->timer, link->interval_ms);
}

/* So many @packets have left the queue, which held @bytes_before. */
static void note_progress(struct link *link, uint32_t packets, size_t bytes_before)
{
	struct rnic_device *device = device_of(link);

	device->datagrams->queued_bytes -= bytes_before - link->sender.queued_bytes;
	count_packets(&device->packets_retired, packets);
	link->has_moved = true;
	link->is_stalled = false;
	link->silent_ms = 0;
	expect_work(link);
	if (link->qp)
		datagram_resume(link->qp);
	io_loop_wake(&device->loop, &device->datagrams->progress);
}

static void give_up(struct link *link, enum absence absence)
{
	size_t bytes = link->sender.queued_bytes;
	uint32_t lost = flow_abandon(&link->sender, &device_of(link)->datagrams->pool);

	if (!lost)
		return;
	if (link->qp)
		DATAGRAM_NOTE(link->qp, undelivered, TALLY_UNDELIVERED, lost);
	if (!link->is_given_up)
		datagram_report_missing_peer(link, absence);
	link->is_given_up = true;
	note_progress(link, lost, bytes);
}

static int send_packet(struct link *link, enum packet_kind kind, uint8_t flags, struct span bytes)
{
	struct link_header header = flow_header(&link->sender, &link->receiver, kind);
	int err;

	header.flags |= flags;
	header.dest_qp = link->peer.qp_num;
	header.src_qp = link->qp_num;
	packet_seal(&header, bytes);
	err = io_udp_send(&link->port->udp, &link->address, bytes.data, bytes.length);
	/* Only an ACK can tell of a gap. */
	if (!err && (kind == PACKET_ACK || !link->receiver.has_gap))
		link->owes_ack = false;
	if (err && err != -EAGAIN)
		give_up(link, ABSENT_ROUTE);
	return err;
}

static void send_control(struct link *link, enum packet_kind kind)
{
	uint8_t bytes[LINK_HEADER_SIZE + PACKET_CRC_SIZE];

	send_packet(link, kind, 0, (struct span){ bytes, sizeof(bytes) });
}

static void transmit(struct link *link)
{
	struct packet *packet;

	while ((packet = flow_next_packet(&link->sender)) &&
	       !send_packet(link, PACKET_DATA, packet->wants_ack ? PACKET_ACK_NOW : 0,
			    packet_bytes(packet)))
		if (flow_note_sent(&link->sender) && link->qp)
			DATAGRAM_NOTE(link->qp, retransmits, TALLY_RETRANSMITS, 1);
}

enum link_room link_room(const struct link *link, bool hurry)
{
	bool may_queue = hurry || link->is_stalled || link->is_given_up;

	if (flow_has_room(&link->sender) ||
	    (may_queue && link->sender.queued_bytes < MAX_LINK_BACKLOG &&
	     device_of(link)->datagrams->queued_bytes < MAX_DEVICE_BACKLOG))
		return LINK_HAS_ROOM;
	return link->is_given_up ? LINK_IS_DEAD : LINK_IS_FULL;
}

void link_enqueue(struct link *link, struct packet *packet)
{
	if (flow_is_empty(&link->sender)) {
		link->has_moved = true;
		expect_work(link);
	}
	device_of(link)->datagrams->queued_bytes += packet_footprint(packet);
	flow_enqueue(&link->sender, packet);
	transmit(link);
}

/* A report on a packet that has been given up already says nothing about those that followed. */
void link_bounce(struct link *link, uint32_t session, uint32_t sequence, enum absence absence)
{
	if (session == link->sender.session && !sequence_before(sequence, link->sender.oldest))
		give_up(link, absence);
}

static void take_ack(struct link *link, const struct link_header *header)
{
	struct datagrams *all = device_of(link)->datagrams;
	size_t bytes = link->sender.queued_bytes;
	uint32_t freed;

	if (header->ack_session != link->sender.session)
		return;
	link->has_answered = true;
	device_of(link)->qp_address.has_met_peer |=
		os_address_port(&link->address) != os_address_port(&link->port->udp.local);
	link->is_given_up = false;
	link->silent_ms = 0;
	freed = flow_take_ack(&link->sender, header, &all->pool);
	if (freed)
		note_progress(link, freed, bytes);
	transmit(link);
}

/* One ACK serves a whole batch of packets, so even an urgent one waits for the end of that. */
static void owe_ack(struct link *link, bool now)
{
	link->owes_ack = true;
	if (now)
		io_task_schedule(&device_of(link)->loop, &link->ack_task);
	else
		expect_work(link);
}

void link_flush_ack(struct link *link)
{
	if (link->owes_ack)
		send_control(link, PACKET_ACK);
}

static void run_ack_task(struct io_task *task)
{
	link_flush_ack(container_of(task, struct link, ack_task));
}

void link_note_taken(struct link *link, uint32_t session, uint32_t sequence, bool ack_now)
{
	flow_note_taken(&link->receiver, session, sequence);
	owe_ack(link, ack_now);
}

void link_receive(struct link *link, const struct arrival *arrival)
{
	const struct link_header *header = &arrival->header;
	enum flow_answer answer = FLOW_IGNORE;

	if (header->kind == PACKET_NO_QP) {
		link_bounce(link, header->ack_session, header->ack, ABSENT_QP);
		return;
	}
	if (link->qp && header->kind != PACKET_ACK)
		answer = flow_receive(&link->receiver, header);
	if (answer == FLOW_ACK)
		owe_ack(link, true);
	else if (answer == FLOW_ACCEPT && !datagram_arrive(link, arrival))
		flow_refuse(&link->receiver);
	take_ack(link, header);
}

/* On this host, ICMP never fails to report a socket that has gone. So silence means a stop. */
static uint32_t silence_allowed(const struct link *link)
{
	const struct connection_settings *settings = &device_of(link)->settings;

	if (link->is_on_host)
		return settings->patient_window ? SETTING_FOREVER : settings->peer_timeout;
	return link->has_answered && !link->is_given_up ? settings->peer_timeout : settings->linger;
}

/* The packets may only be waiting in the socket of a stopped peer, so they are not sent again. */
static void probe(struct link *link)
{
	uint32_t allowed = silence_allowed(link);

	/* Time is counted in intervals, so that a peer is not blamed if this process stops. */
	link->silent_ms += link->interval_ms;
	if (allowed != SETTING_FOREVER && link->silent_ms >= allowed) {
		give_up(link, ABSENT_ANSWER);
		return;
	}
	link->interval_ms = min(2 * link->interval_ms, MAX_INTERVAL_MS);
	link->is_stalled |= link->interval_ms >= STALLED_INTERVAL_MS ||
			    !(link->is_on_host || link->has_answered);
	transmit(link);
	send_control(link, PACKET_PROBE);
	if (link->qp)
		datagram_resume(link->qp);
}

static void timer_expired(struct io_timer *timer)
{
	struct link *link = container_of(timer, struct link, timer);

	if (!flow_is_empty(&link->sender) && !link->has_moved)
		probe(link);
	link->has_moved = false;
	link_flush_ack(link);
	if (!flow_is_empty(&link->sender))
		device_start_timer(device_of(link), timer, link->interval_ms);
	else if (!link->qp)
		link_free(link);
}

void link_init(struct link *link, uint32_t session)
{
	flow_sender_init(&link->sender, session);
	io_timer_init(&link->timer, timer_expired);
	io_task_init(&link->ack_task, run_ack_task);
}
