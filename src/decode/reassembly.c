/* SPDX-License-Identifier: BSD-2-Clause */
#include "decode/reassembly.h"

#include <stdlib.h>
#include <string.h>

#include "decode/memory.h"

/* The wait for a missing segment ends at these limits, which are about a TCP receiver's. */
#define HELD_COUNT_MAX 16384
#define HELD_BYTES_MAX (32 << 20)

/* The wait is shorter for a segment that was acknowledged, since it will not be sent again. */
#define ACKED_WAIT_COUNT 1024

struct held {
	struct list link;
	struct tcp_segment segment;
	uint8_t payload[];
};

static bool after(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) > 0;
}

void reassembly_init(struct reassembly *reassembly,
		     void (*deliver)(struct reassembly *, const struct stream_event *))
{
	*reassembly = (struct reassembly){ .deliver = deliver };
	list_init(&reassembly->streams[0].held);
	list_init(&reassembly->streams[1].held);
}

static const struct tcp_segment *first_held(const struct reassembly *reassembly, int side)
{
	const struct list *held = &reassembly->streams[side].held;

	return list_empty(held) ? NULL : &list_first(held, struct held, link)->segment;
}

static bool answers_unseen(const struct reassembly *reassembly, int side,
			   const struct tcp_segment *segment)
{
	const struct stream *other = &reassembly->streams[!side];

	if (!other->started)
		return other->awaited;
	return segment->flags & TCP_ACK && !other->finished && after(segment->ack, other->next);
}

static bool is_due(const struct reassembly *reassembly, int side, const struct tcp_segment *segment)
{
	return segment && !after(segment->seq, reassembly->streams[side].next) &&
	       !answers_unseen(reassembly, side, segment);
}

static void advance(struct reassembly *reassembly, struct stream_event *event, uint32_t end)
{
	struct stream *stream = &reassembly->streams[event->side];

	if (!after(end, stream->next))
		return;
	event->length = end - stream->next;
	stream->next = end;
	reassembly->deliver(reassembly, event);
}

/* Delivers what is new in @segment. Of bytes that were sent twice, the first copy counts. */
static void release(struct reassembly *reassembly, int side, const struct tcp_segment *segment)
{
	struct stream *stream = &reassembly->streams[side];
	struct stream_event event = {
		.kind = STREAM_GAP,
		.side = side,
		.stamp = segment->stamp,
		.answers_unseen = answers_unseen(reassembly, side, segment),
		.one_sided = !reassembly->streams[!side].started,
	};

	if (stream->finished)
		return;
	advance(reassembly, &event, segment->seq);
	if (stream->next - segment->seq < segment->captured) {
		event.kind = STREAM_DATA;
		event.data = segment->payload + (stream->next - segment->seq);
		advance(reassembly, &event, segment->seq + segment->captured);
	}
	event.kind = STREAM_GAP;
	event.data = NULL;
	advance(reassembly, &event, segment->seq + segment->length);
	if (segment->flags & TCP_FIN && stream->next == segment->seq + segment->length) {
		stream->finished = true;
		event.kind = STREAM_FIN;
		event.length = 0;
		reassembly->deliver(reassembly, &event);
	}
}

static void hold(struct reassembly *reassembly, int side, const struct tcp_segment *segment)
{
	struct list *head = &reassembly->streams[side].held, *place = head;
	struct held *held = must_have(malloc(sizeof(*held) + segment->captured));

	held->segment = *segment;
	held->segment.payload = memcpy(held->payload, segment->payload, segment->captured);
	while (place->prev != head &&
	       after(container_of(place->prev, struct held, link)->segment.seq, segment->seq))
		place = place->prev;
	list_append(place, &held->link);
	reassembly->held_count++;
	reassembly->held_bytes += sizeof(*held) + segment->captured;
}

static void release_first(struct reassembly *reassembly, int side)
{
	struct list *node = list_pop(&reassembly->streams[side].held);
	struct held *held = container_of(node, struct held, link);

	reassembly->held_count--;
	reassembly->held_bytes -= sizeof(*held) + held->segment.captured;
	release(reassembly, side, &held->segment);
	free(held);
}

/* Returns the side whose first held segment was sent earlier. At least one side must hold one. */
static int earlier_side(const struct reassembly *reassembly)
{
	const struct tcp_segment *first[] = { first_held(reassembly, 0),
					      first_held(reassembly, 1) };
	bool answers[2];

	if (!first[0] || !first[1])
		return !first[0];
	for (int side = 0; side < 2; side++)
		answers[side] =
			first[side]->flags & TCP_ACK && after(first[side]->ack, first[!side]->seq);
	if (answers[0] != answers[1])
		return answers[0];
	return first[1]->stamp.packet < first[0]->stamp.packet;
}

static void release_due(struct reassembly *reassembly)
{
	while (reassembly->held_count) {
		int side = earlier_side(reassembly);

		if (!is_due(reassembly, side, first_held(reassembly, side)))
			side = !side;
		if (!is_due(reassembly, side, first_held(reassembly, side)))
			return;
		release_first(reassembly, side);
	}
}

void reassembly_flush(struct reassembly *reassembly)
{
	while (reassembly->held_count)
		release_first(reassembly, earlier_side(reassembly));
}

static bool waited_enough(const struct reassembly *reassembly, int side,
			  const struct tcp_segment *latest)
{
	if (reassembly->held_count > HELD_COUNT_MAX || reassembly->held_bytes > HELD_BYTES_MAX)
		return true;
	return reassembly->held_count > ACKED_WAIT_COUNT &&
	       answers_unseen(reassembly, side, latest);
}

static void start(struct stream *stream, uint32_t seq)
{
	if (!stream->started)
		stream->first = stream->next = seq;
	stream->started = true;
}

void reassembly_add(struct reassembly *reassembly, int side, const struct tcp_segment *captured)
{
	struct tcp_segment segment = *captured;
	bool syn = segment.flags & TCP_SYN;

	if (segment.flags & TCP_RST) {
		struct stream_event event = { STREAM_RESET, side, .stamp = segment.stamp };

		reassembly_flush(reassembly);
		reassembly->deliver(reassembly, &event);
		return;
	}
	segment.seq += syn;
	if (syn && segment.flags & TCP_ACK)
		start(&reassembly->streams[!side], segment.ack);
	if (syn || segment.length || segment.flags & TCP_FIN) {
		start(&reassembly->streams[side], segment.seq);
		if (!first_held(reassembly, side) && is_due(reassembly, side, &segment))
			release(reassembly, side, &segment);
		else
			hold(reassembly, side, &segment);
	}
	release_due(reassembly);
	while (waited_enough(reassembly, side, &segment)) {
		release_first(reassembly, earlier_side(reassembly));
		release_due(reassembly);
	}
}
