/* SPDX-License-Identifier: BSD-2-Clause */
#include "datagram/flow.h"

/* The kernel charges a socket about this much for each datagram, beyond its bytes. */
#define PACKET_COST 1024U
/* One sender fits in the buffer that Linux gives by default, and several do at the start. */
#define MAX_WINDOW (192U << 10)
#define FIRST_WINDOW (64U << 10)
#define LEAST_WINDOW (4U << 10)
/* After a loss, the window grows by about this much for each window that is acknowledged. */
#define WINDOW_STEP 2048U
#define ACKS_PER_WINDOW 4

static uint32_t cost_of(const struct packet *packet)
{
	return packet->size + PACKET_COST;
}

void flow_sender_init(struct flow_sender *sender, uint32_t session)
{
	*sender = (struct flow_sender){ .session = session, .window = FIRST_WINDOW };
	list_init(&sender->queue);
	sender->unsent = &sender->queue;
}

void flow_enqueue(struct flow_sender *sender, struct packet *packet)
{
	packet->sequence = sender->end++;
	list_append(&sender->queue, &packet->node);
	sender->queued_bytes += packet_footprint(packet);
	if (sender->unsent == &sender->queue)
		sender->unsent = &packet->node;
}

struct packet *flow_next_packet(struct flow_sender *sender)
{
	struct packet *packet;

	if (sender->next == sender->end || sender->in_flight >= sender->window)
		return NULL;
	packet = container_of(sender->unsent, struct packet, node);
	packet->wants_ack = sender->unasked + cost_of(packet) >= sender->window / ACKS_PER_WINDOW;
	return packet;
}

bool flow_note_sent(struct flow_sender *sender)
{
	const struct packet *packet = container_of(sender->unsent, struct packet, node);
	bool is_repeat = sender->next != sender->never_sent;

	sender->in_flight += cost_of(packet);
	sender->unasked = packet->wants_ack ? 0 : sender->unasked + cost_of(packet);
	sender->unsent = sender->unsent->next;
	sender->next++;
	sender->never_sent += !is_repeat;
	return is_repeat;
}

/* Returns the packet's cost. */
static uint32_t free_oldest(struct flow_sender *sender, struct packet_pool *pool)
{
	struct packet *packet = list_first(&sender->queue, struct packet, node);
	uint32_t cost = cost_of(packet);

	if (sender->next == sender->oldest++) {
		sender->next++;
		sender->unsent = packet->node.next;
	} else {
		sender->in_flight -= cost;
	}
	sender->unasked = min(sender->unasked, sender->in_flight);
	sender->queued_bytes -= packet_footprint(packet);
	packet_free(pool, packet);
	return cost;
}

static void begin_round(struct flow_sender *sender)
{
	sender->round++;
	sender->has_lost = true;
	sender->window = max(sender->window / 2, LEAST_WINDOW);
	sender->next = sender->oldest;
	sender->unsent = sender->queue.next;
	sender->in_flight = sender->unasked = 0;
}

uint32_t flow_take_ack(struct flow_sender *sender, const struct link_header *header,
		       struct packet_pool *pool)
{
	uint32_t count = header->ack - sender->oldest;

	if (header->ack_session != sender->session)
		return 0;
	if (count > sender->never_sent - sender->oldest)
		count = 0;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t cost = free_oldest(sender, pool);

		sender->window += sender->has_lost ? cost * WINDOW_STEP / sender->window : cost;
		sender->window = min(sender->window, MAX_WINDOW);
	}
	if (header->flags & PACKET_GAP && header->ack_round == sender->round)
		begin_round(sender);
	return count;
}

uint32_t flow_abandon(struct flow_sender *sender, struct packet_pool *pool)
{
	uint32_t count = sender->end - sender->oldest;

	while (!flow_is_empty(sender))
		free_oldest(sender, pool);
	sender->never_sent = sender->end;
	return count;
}

/* Whichever end has started afresh, the sender's oldest packet is the place to begin. */
static void follow_sender(struct flow_receiver *receiver, const struct link_header *header)
{
	if (header->session != receiver->session)
		*receiver = (struct flow_receiver){
			.session = header->session,
			.former_session = receiver->session,
			.expected = header->oldest,
			.taken = header->oldest,
		};
	if (sequence_before(receiver->expected, header->oldest))
		receiver->expected = receiver->taken = header->oldest;
	if (header->round != receiver->round)
		receiver->gap_is_known = false;
	receiver->round = header->round;
}

enum flow_answer flow_receive(struct flow_receiver *receiver, const struct link_header *header)
{
	bool was_known;

	/* A probe is no straggler, since its sender is still waiting for an answer. */
	if (header->session == receiver->former_session && header->kind != PACKET_PROBE)
		return FLOW_IGNORE;
	follow_sender(receiver, header);
	was_known = receiver->gap_is_known;
	receiver->has_gap = sequence_before(receiver->expected, header->sequence);
	receiver->gap_is_known = receiver->has_gap;
	if (header->kind == PACKET_PROBE)
		return FLOW_ACK;
	if (header->sequence != receiver->expected)
		return receiver->has_gap && was_known ? FLOW_IGNORE : FLOW_ACK;
	receiver->expected++;
	return FLOW_ACCEPT;
}

void flow_refuse(struct flow_receiver *receiver)
{
	receiver->expected--;
	receiver->gap_is_known = true;
}

void flow_note_taken(struct flow_receiver *receiver, uint32_t session, uint32_t sequence)
{
	if (session == receiver->session && !sequence_before(sequence, receiver->taken))
		receiver->taken = sequence + 1;
}

struct link_header flow_header(const struct flow_sender *sender,
			       const struct flow_receiver *receiver, enum packet_kind kind)
{
	return (struct link_header){
		.kind = kind,
		.flags = kind == PACKET_ACK && receiver->has_gap ? PACKET_GAP : 0,
		.round = sender->round,
		.session = sender->session,
		.sequence = sender->next,
		.oldest = sender->oldest,
		.ack_round = receiver->round,
		.ack_session = receiver->session,
		.ack = receiver->taken,
	};
}
