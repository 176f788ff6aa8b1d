/* SPDX-License-Identifier: BSD-2-Clause */
/* Cuts the requests of the send queue into packets, and completes each once it has been copied. */
#include "datagram/qp.h"
#include "fault/hooks.h"

#define MEMORY_RETRY_MS 10
/* A path to another host may fragment a packet, and one lost fragment loses it all. */
#define OFF_HOST_PAYLOAD 4096U

#define OPCODE(name) (1U << RNIC_WR_##name)
#define UD_OPCODES (OPCODE(SEND) | OPCODE(SEND_WITH_IMM))
#define UC_OPCODES                                                                           \
	(UD_OPCODES | OPCODE(RDMA_WRITE) | OPCODE(RDMA_WRITE_WITH_IMM) | OPCODE(IMMEDIATE) | \
	 OPCODE(BIND_MW) | OPCODE(LOCAL_INV))

/* Unless a request must wait, it ends with a status. */
struct outcome {
	bool must_wait;
	enum rnic_wc_status status;
	const char *problem;
};

struct gathering {
	struct span spans[DDP_MAX_SGE];
	size_t count;
	uint8_t *out;
};

static void copy_spans(void *argument)
{
	const struct gathering *gathering = argument;
	uint8_t *out = gathering->out;

	for (size_t i = 0; i < gathering->count; out += gathering->spans[i++].length)
		memcpy(out, gathering->spans[i].data, gathering->spans[i].length);
}

static enum ddp_denial fill(struct rnic_qp *qp, struct rdmap_op *op, const struct segment *segment,
			    struct packet *packet)
{
	const struct ddp_buffer source = {
		.length = op->length,
		.bytes = op->flags & RNIC_SEND_INLINE ? (uint8_t *)op->sges : NULL,
		.sges = op->sges,
		.sge_count = op->sge_count,
		.rights = DDP_LOCAL_READ,
		.scope = &qp->stream.config.scope,
	};
	struct gathering gathering;
	struct ddp_access access = { copy_spans, &gathering, op->sges, op->sge_count };
	enum ddp_denial denial = ddp_buffer_map(&source, segment->offset, segment->payload.length,
						gathering.spans, &gathering.count);

	gathering.out = segment_encode(segment, packet->bytes);
	return denial ? denial : ddp_run_access(source.scope, &access);
}

static void enqueue(struct link *link, struct packet *packet)
{
	count_packets(&link->port->device->packets_queued, 1);
	link_enqueue(link, packet);
}

static void release_postponed(struct datagram_qp *own)
{
	struct rnic_device *device = own->qp->device;
	struct link *link;

	if (!own->postponed)
		return;
	io_timer_stop(&device->loop, &own->postpone_timer);
	link = link_get(own->qp, &own->postponed_for);
	if (link) {
		link_enqueue(link, own->postponed);
	} else {
		packet_free(&device->datagrams->pool, own->postponed);
		count_packets(&device->packets_retired, 1);
	}
	own->postponed = NULL;
}

/* The faults strike above the link, which would otherwise repair what they do. */
static void send_with_faults(struct datagram_qp *own, struct link *link, struct packet *packet)
{
	struct rnic_device *device = own->qp->device;
	struct packet_pool *pool = &device->datagrams->pool;
	struct packet_fate fate = fault_in_packet(own->qp, !own->postponed);
	struct packet *copy = fate.is_repeated ? packet_copy(pool, packet_bytes(packet)) : NULL;

	if (copy)
		enqueue(link, copy);
	if (fate.is_dropped) {
		packet_free(pool, packet);
	} else if (fate.is_postponed) {
		/* Its request completes now, so a process that ends must wait for it. */
		count_packets(&device->packets_queued, 1);
		own->postponed = packet;
		own->postponed_for = link->peer;
		device_start_timer(device, &own->postpone_timer, fate.postpone_ms);
	} else {
		enqueue(link, packet);
		if (remote_qp_equal(&own->postponed_for, &link->peer))
			release_postponed(own);
	}
}

static struct outcome wait_for_memory(struct rnic_qp *qp)
{
	device_start_timer(qp->device, &qp->datagram->memory_timer, MEMORY_RETRY_MS);
	return (struct outcome){ .must_wait = true };
}

/*
 * A program that sends to itself knows that the segment has come. If that may be dropped, it must
 * not lie in the socket until the program has posted a receive, or made its QP ready.
 */
static void hasten_drop(const struct link *link, const struct segment *segment)
{
	const struct rnic_qp *peer = link_peer_on_device(link);
	uint32_t unacknowledged = link->sender.end - link->sender.oldest;

	if (!peer)
		return;
	if (peer->attr.state == RNIC_QPS_IDLE ||
	    (segment_needs_receive(segment) &&
	     unacknowledged > ring_count(&peer->stream.config.receives->ring)))
		io_udp_catch_up(&peer->datagram->port->udp);
}

static struct outcome send_segment(struct rnic_qp *qp, struct link *link, struct rdmap_op *op,
				   const struct segment *segment, bool hurry)
{
	struct packet_pool *pool = &qp->device->datagrams->pool;
	enum link_room room = link_room(link, hurry);
	enum ddp_denial denial;
	struct packet *packet;

	if (room == LINK_IS_FULL)
		return (struct outcome){ .must_wait = true };
	packet = packet_alloc(pool, packet_size(segment));
	if (!packet)
		return wait_for_memory(qp);
	denial = fill(qp, op, segment, packet);
	if (denial) {
		packet_free(pool, packet);
		return (struct outcome){ false, RNIC_WC_LOC_PROT_ERR, ddp_denial_text(denial) };
	}
	datagram_count(qp, TALLY_SENT, segment);
	if (room == LINK_IS_DEAD) {
		packet_free(pool, packet);
		DATAGRAM_NOTE(qp, undelivered, TALLY_UNDELIVERED, 1);
	} else if (qp->device->faults.plan.count) {
		send_with_faults(qp->datagram, link, packet);
	} else {
		enqueue(link, packet);
	}
	hasten_drop(link, segment);
	return (struct outcome){ 0 };
}

static struct outcome send_message(struct rnic_qp *qp, const struct remote_qp *peer,
				   struct rdmap_op *op, struct segment *segment, bool hurry)
{
	struct datagram_qp *own = qp->datagram;
	struct link *link = link_get(qp, peer);
	struct outcome outcome;

	if (!link)
		return wait_for_memory(qp);
	segment->length = op->length;
	segment->flags = op->flags & RNIC_SEND_SOLICITED ? SEGMENT_SOLICITED : 0;
	if (rdmap_ops[op->opcode].has_immediate) {
		segment->flags |= SEGMENT_IMMEDIATE;
		segment->immediate = op->opcode == RNIC_WR_SEND_WITH_IMM ? op->immediate >> 32 << 32
									 : op->immediate;
	}
	do {
		segment->offset = own->send_offset;
		segment->payload.length = min(op->length - own->send_offset,
					      link->is_on_host ? UC_MAX_PAYLOAD : OFF_HOST_PAYLOAD);
		outcome = send_segment(qp, link, op, segment, hurry);
		if (outcome.must_wait || outcome.status)
			break;
		own->send_offset += (uint32_t)segment->payload.length;
	} while (own->send_offset < op->length);
	return outcome;
}

static struct outcome send_ud(struct rnic_qp *qp, struct rdmap_op *op, bool hurry)
{
	const struct destination *to =
		ring_at(&qp->datagram->destinations, qp->stream.sq.ring.head);
	struct segment segment = { .opcode = SEGMENT_UD_SEND,
				   .route = to->route,
				   .qkey = to->qkey };

	if (to->is_of_other_pd)
		return (struct outcome){
			false, RNIC_WC_LOC_QP_OP_ERR,
			"the address handle belongs to another protection domain"
		};
	if (op->length > RNIC_UD_MAX_LENGTH)
		return (struct outcome){ false, RNIC_WC_LOC_LEN_ERR,
					 "a datagram has at most 4096 bytes" };
	return send_message(qp, &to->qp, op, &segment, hurry);
}

static struct outcome send_uc(struct rnic_qp *qp, struct rdmap_op *op, bool hurry)
{
	struct segment segment = { .opcode = SEGMENT_UC_SEND,
				   .message = qp->datagram->send_message };

	if (rdmap_ops[op->opcode].completion != RNIC_WC_SEND) {
		segment.opcode = SEGMENT_UC_WRITE;
		segment.stag = op->remote_stag;
		segment.to = op->remote_to;
	}
	return send_message(qp, &qp->datagram->peer, op, &segment, hurry);
}

static struct outcome run_local(struct rnic_qp *qp, const struct rdmap_op *op)
{
	const struct ddp_scope *scope = &qp->stream.config.scope;
	struct ddp_tagged_buffer *buffer;
	const char *problem;

	if (op->opcode == RNIC_WR_BIND_MW) {
		problem = ddp_bind_window(scope, &op->binding);
		return (struct outcome){ false, problem ? RNIC_WC_MW_BIND_ERR : 0, problem };
	}
	problem = ddp_find_to_invalidate(scope, op->invalidate_stag, false, &buffer);
	if (!problem)
		ddp_invalidate(buffer);
	return (struct outcome){ false, problem ? RNIC_WC_LOC_PROT_ERR : 0, problem };
}

static void finish_oldest(struct rnic_qp *qp, enum rnic_wc_status status)
{
	struct rdmap_send_queue *sq = &qp->stream.sq;
	const struct rdmap_op *op = ring_pop(&sq->ring);

	sq->framed = sq->sent = sq->ring.head;
	qp->datagram->send_offset = 0;
	qp->datagram->send_message++;
	if (status || op->flags & RNIC_SEND_SIGNALED)
		datagram_complete(qp, &(struct rnic_wc){
					      .wr_id = op->wr_id,
					      .status = status,
					      .opcode = rdmap_ops[op->opcode].completion,
					      .byte_len = status ? 0 : op->length,
				      });
}

bool datagram_can_run(const struct rnic_qp *qp, enum rnic_wr_opcode opcode)
{
	return (qp_is_ud(qp) ? UD_OPCODES : UC_OPCODES) & 1U << opcode;
}

static struct outcome run_oldest(struct rnic_qp *qp, bool hurry)
{
	struct rdmap_op *op = ring_first(&qp->stream.sq.ring);

	if (qp->attr.state != RNIC_QPS_RTS)
		return (struct outcome){ .status = RNIC_WC_FLUSH_ERR };
	if (!datagram_can_run(qp, op->opcode))
		return (struct outcome){ false, RNIC_WC_LOC_QP_OP_ERR,
					 "its type of QP does not have that opcode" };
	if (rdmap_ops[op->opcode].kind == RDMAP_OP_LOCAL)
		return run_local(qp, op);
	return qp_is_ud(qp) ? send_ud(qp, op, hurry) : send_uc(qp, op, hurry);
}

void datagram_send(struct rnic_qp *qp, bool hurry)
{
	while (!ring_empty(&qp->stream.sq.ring)) {
		struct outcome outcome = run_oldest(qp, hurry);

		if (outcome.must_wait)
			return;
		if (outcome.problem) {
			qp->attr.state = RNIC_QPS_SEND_ERROR;
			stat_note_error(qp->device, qp, "a request has failed: %s",
					outcome.problem);
			device_log(qp->device, RNIC_LOG_WARNING,
				   "a request of QP %u has failed: %s", qp->attr.qp_num,
				   outcome.problem);
		}
		finish_oldest(qp, outcome.status);
	}
}

void datagram_send_all(struct rnic_qp *qp)
{
	datagram_send(qp, true);
	release_postponed(qp->datagram);
}

void datagram_resume(struct rnic_qp *qp)
{
	if (!ring_empty(&qp->stream.sq.ring))
		io_task_schedule(&qp->device->loop, &qp->datagram->send_task);
}

static void run_send_task(struct io_task *task)
{
	datagram_send(container_of(task, struct datagram_qp, send_task)->qp, false);
}

static void retry_allocation(struct io_timer *timer)
{
	datagram_send(container_of(timer, struct datagram_qp, memory_timer)->qp, false);
}

static void stop_postponing(struct io_timer *timer)
{
	release_postponed(container_of(timer, struct datagram_qp, postpone_timer));
}

void datagram_send_init(struct datagram_qp *own)
{
	io_task_init(&own->send_task, run_send_task);
	io_timer_init(&own->memory_timer, retry_allocation);
	io_timer_init(&own->postpone_timer, stop_postponing);
}
