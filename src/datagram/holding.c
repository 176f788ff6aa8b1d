/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A message with no receive is dropped. But a program that reposts as it polls runs out of them
 * whenever it loses its core, which on hardware it would have to itself. So while the program has
 * yet to see the completions that used up its receives, a message waits briefly. It is not
 * acknowledged meanwhile, which slows its sender down.
 *
 * A program that tests the drop must still see it. So nothing waits for a program that posts only a
 * few receives, which hardware would overrun too, or for one that has sent the message itself.
 */
#include "datagram/qp.h"

/* A wait is counted in ticks, so that a stop of the whole process does not use it up. */
#define TICK_MS 5U
/* Until a wait has helped, it lasts a tick for each unpolled completion, within these bounds. */
#define LEAST_TICKS 4U
#define MOST_TICKS 40U
/* A program may empty its CQ before it reposts. One that polls in vain again does not mean to. */
#define VAIN_POLLS 2
#define MAX_HELD_BYTES (32U << 20)
/* A program that means to keep up with a stream posts at least so many receives. */
#define LEAST_DEPTH 64U

static uint32_t *most_posted(const struct rnic_qp *qp)
{
	return qp->attr.srq ? &qp->attr.srq->most_posted : &qp->datagram->holding.most_posted;
}

void holding_note_depth(struct rnic_qp *qp)
{
	uint32_t *most = most_posted(qp);

	*most = max(*most, ring_count(&qp->stream.config.receives->ring));
}

static bool has_caught_up(const struct rnic_qp *qp)
{
	return qp->attr.recv_cq->vain_polls >= VAIN_POLLS;
}

/* Returns how many ticks a message that has come over @link may wait from now. */
static uint32_t patience(const struct link *link)
{
	const struct rnic_qp *qp = link->qp;
	const struct holding *holding = &qp->datagram->holding;
	uint32_t limit = qp->device->settings.recv_wait / TICK_MS;
	uint32_t due = qp->attr.recv_cq->entries.count;

	if (device_is_strict(qp->device) || has_caught_up(qp) || *most_posted(qp) < LEAST_DEPTH ||
	    link_peer_on_device(link) || holding->given_up == qp->stream.config.receives->ring.tail)
		return 0;
	if (holding->has_helped)
		return limit;
	if (!due || (!qp->attr.srq && list_empty(&qp->receives.entries)))
		return 0;
	return min(limit, min(max(due, LEAST_TICKS), MOST_TICKS));
}

static void set_waiting(struct rnic_qp *qp, bool waiting)
{
	struct io_timer *timer = &qp->datagram->holding.timer;

	qp->stream.rx.awaits_recv = waiting;
	if (qp->attr.srq)
		srq_note_input(qp->attr.srq, qp, false);
	if (waiting && !io_timer_armed(timer))
		device_start_timer(qp->device, timer, TICK_MS);
}

static void release(struct rnic_qp *qp, struct packet *packet)
{
	struct datagrams *all = qp->device->datagrams;

	packet->link->held--;
	link_note_taken(packet->link, packet->session, packet->sequence, packet->wants_ack);
	all->held_bytes -= packet_footprint(packet);
	packet_free(&all->pool, packet);
}

/* Delivers what is held, until a message has no receive. With @drop, it drops all that need one. */
static void deliver_held(struct rnic_qp *qp, bool drop)
{
	struct list *held = &qp->datagram->holding.held;

	while (!list_empty(held)) {
		struct packet *packet = list_first(held, struct packet, node);
		struct segment segment;

		segment_parse(packet_bytes(packet), &segment);
		if (!datagram_deliver(packet->link, &segment, !drop)) {
			if (!drop)
				break;
			datagram_drop_unreceived(qp);
		}
		release(qp, packet);
	}
	set_waiting(qp, !list_empty(held));
}

static bool hold(struct link *link, const struct arrival *arrival)
{
	struct datagrams *all = link->qp->device->datagrams;
	struct packet *packet =
		all->held_bytes < MAX_HELD_BYTES ? packet_copy(&all->pool, arrival->bytes) : NULL;

	if (!packet)
		return false;
	packet->link = link;
	packet->session = arrival->header.session;
	packet->sequence = arrival->header.sequence;
	packet->wants_ack = arrival->header.flags & PACKET_ACK_NOW;
	link->held++;
	all->held_bytes += packet_footprint(packet);
	list_append(&link->qp->datagram->holding.held, &packet->node);
	set_waiting(link->qp, true);
	return true;
}

bool datagram_arrive(struct link *link, const struct arrival *arrival)
{
	const struct link_header *header = &arrival->header;
	struct rnic_qp *qp = link->qp;
	struct holding *holding = &qp->datagram->holding;

	if (qp->stream.rx.awaits_recv)
		return hold(link, arrival);
	if (!datagram_deliver(link, &arrival->segment, true)) {
		holding->ticks_left = patience(link);
		if (holding->ticks_left) {
			DATAGRAM_NOTE(qp, recv_waits, TALLY_RECV_WAITS, 1);
			return hold(link, arrival);
		}
		datagram_drop_unreceived(qp);
	}
	link_note_taken(link, header->session, header->sequence, header->flags & PACKET_ACK_NOW);
	return true;
}

void holding_resume(struct rnic_qp *qp)
{
	struct holding *holding = &qp->datagram->holding;

	if (ring_empty(&qp->stream.config.receives->ring))
		return;
	/* The wait may have been over before these receives came, though no tick has seen that. */
	holding->has_helped = !has_caught_up(qp);
	holding->ticks_left = qp->device->settings.recv_wait / TICK_MS;
	deliver_held(qp, !holding->has_helped);
}

static void tick(struct io_timer *timer)
{
	struct datagram_qp *own = container_of(timer, struct datagram_qp, holding.timer);
	struct rnic_qp *qp = own->qp;

	if (list_empty(&own->holding.held))
		return;
	if (--own->holding.ticks_left && !has_caught_up(qp)) {
		device_start_timer(qp->device, timer, TICK_MS);
		return;
	}
	own->holding.has_helped = false;
	own->holding.given_up = qp->stream.config.receives->ring.tail;
	deliver_held(qp, true);
}

void holding_cancel(struct rnic_qp *qp)
{
	struct holding *holding = &qp->datagram->holding;

	while (!list_empty(&holding->held))
		release(qp, list_first(&holding->held, struct packet, node));
	set_waiting(qp, false);
	io_timer_stop(&qp->device->loop, &holding->timer);
	holding->has_helped = false;
}

void holding_init(struct holding *holding)
{
	list_init(&holding->held);
	io_timer_init(&holding->timer, tick);
}
