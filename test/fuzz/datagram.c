/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The packets of UD and UC QPs. The input is a series of packets, each behind a byte of options and
 * two of length. They go through the parser, and the valid ones through the two ends of a flow.
 */
#include "datagram/flow.h"
#include "datagram/grh.h"
#include "fuzz.h"
#include "mpa/crc32c.h"
#include "util/bytes.h"

#define SESSION 7

enum option {
	MEND_CRC = 1 << 0,
	SEND_ONE = 1 << 1,
	ABANDON = 1 << 2,
	REFUSE = 1 << 3,
};

struct ends {
	struct packet_pool pool;
	struct flow_sender sender;
	struct flow_receiver receiver;
};

static bool same_header(const struct link_header *a, const struct link_header *b)
{
	return a->kind == b->kind && a->flags == b->flags && a->dest_qp == b->dest_qp &&
	       a->src_qp == b->src_qp && a->round == b->round && a->session == b->session &&
	       a->sequence == b->sequence && a->oldest == b->oldest &&
	       a->ack_round == b->ack_round && a->ack_session == b->ack_session && a->ack == b->ack;
}

static void check_segment(struct span packet, const struct link_header *header,
			  const struct segment *segment)
{
	struct span rebuilt = { exact_copy(packet.data, packet.length), packet.length };
	struct link_header same;
	struct segment again;

	require(packet_size(segment) == packet.length && packet.length <= PACKET_MAX_SIZE);
	require(segment->payload.data + segment->payload.length + PACKET_CRC_SIZE ==
		packet.data + packet.length);
	require((uint64_t)segment->offset + segment->payload.length <= segment->length);
	memset(rebuilt.data, 0, rebuilt.length);
	memcpy(segment_encode(segment, rebuilt.data), segment->payload.data,
	       segment->payload.length);
	packet_seal(header, rebuilt);
	require(packet_check(rebuilt, &same, &again) == PACKET_VALID && same_header(&same, header));
	require(again.opcode == segment->opcode && again.flags == segment->flags &&
		again.immediate == segment->immediate && again.length == segment->length &&
		again.offset == segment->offset && again.qkey == segment->qkey &&
		again.message == segment->message && again.stag == segment->stag &&
		again.to == segment->to);
	free(rebuilt.data);
}

/* A program may hand any bytes to rnic_ah_attr_from_grh(). */
static void check_grh(const uint8_t *bytes)
{
	uint8_t rebuilt[RNIC_GRH_SIZE];
	struct grh grh, again;

	if (!grh_parse(bytes, &grh) ||
	    gid_host_length(&grh.source) != gid_host_length(&grh.destination))
		return;
	grh_encode(&grh, &(struct segment){ 0 }, rebuilt);
	require(grh_parse(rebuilt, &again) && gid_equal(&again.source, &grh.source) &&
		gid_equal(&again.destination, &grh.destination));
	require(again.route.traffic_class == grh.route.traffic_class &&
		again.route.hop_limit == grh.route.hop_limit);
}

static void feed_receiver(struct flow_receiver *receiver, const struct link_header *header,
			  bool refuse)
{
	const struct flow_receiver before = *receiver;

	if (flow_receive(receiver, header) != FLOW_ACCEPT)
		return;
	require(header->kind == PACKET_DATA);
	/* Within a session nothing is accepted twice, and only what was given up is skipped. */
	if (header->session == before.session)
		require(header->sequence == before.expected ||
			(header->sequence == header->oldest &&
			 sequence_before(before.expected, header->sequence)));
	if (refuse)
		flow_refuse(receiver);
	else
		flow_note_taken(receiver, header->session, header->sequence);
}

static void run_sender(struct flow_sender *sender)
{
	uint32_t count = 0;
	size_t bytes = 0;

	for (struct packet *packet; (packet = flow_next_packet(sender)); flow_note_sent(sender))
		require(packet->sequence == sender->next);
	list_for_each(node, &sender->queue) {
		const struct packet *packet = container_of(node, struct packet, node);

		require(packet->sequence == sender->oldest + count++);
		bytes += packet_footprint(packet);
	}
	require(count == sender->end - sender->oldest && bytes == sender->queued_bytes);
	require(count ? sender->in_flight : !sender->in_flight);
}

static void take_packet(struct ends *ends, struct span packet, unsigned int options)
{
	size_t covered = packet.length - PACKET_CRC_SIZE;
	uint32_t sent = ends->sender.never_sent - ends->sender.oldest;
	struct link_header header;
	struct segment segment;

	if (options & MEND_CRC && packet.length >= PACKET_CRC_SIZE)
		store_le32(packet.data + covered, crc32c(packet.data, covered));
	if (packet.length >= RNIC_GRH_SIZE)
		check_grh(packet.data + packet.length - RNIC_GRH_SIZE);
	if (packet_check(packet, &header, &segment) != PACKET_VALID)
		return;
	require(load_le32(packet.data + covered) == crc32c_portable(packet.data, covered));
	if (header.kind == PACKET_DATA)
		check_segment(packet, &header, &segment);
	if (header.kind == PACKET_DATA || header.kind == PACKET_PROBE)
		feed_receiver(&ends->receiver, &header, options & REFUSE);
	require(flow_take_ack(&ends->sender, &header, &ends->pool) <=
		(header.ack_session == SESSION ? sent : 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct ends ends = { 0 };

	packet_pool_init(&ends.pool);
	flow_sender_init(&ends.sender, SESSION);
	while (input.left) {
		unsigned int options = take(&input, 1);
		size_t wanted = take(&input, 2), length = min(wanted, input.left);
		struct span packet = { exact_copy(input.data, length), length };

		input = (struct input){ input.data + length, input.left - length };
		if (options & SEND_ONE)
			flow_enqueue(&ends.sender,
				     packet_alloc(&ends.pool, (options >> 4) * (size_t)2048));
		run_sender(&ends.sender);
		take_packet(&ends, packet, options);
		if (options & ABANDON)
			flow_abandon(&ends.sender, &ends.pool);
		free(packet.data);
	}
	run_sender(&ends.sender);
	flow_abandon(&ends.sender, &ends.pool);
	packet_pool_free(&ends.pool);
	return 0;
}
