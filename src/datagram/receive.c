/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Places the segments that come, and completes their receives. As on InfiniBand, the sender never
 * hears of an error, and a UC message that loses a segment leaves its receive for the next.
 */
#include "datagram/qp.h"
#include "ddp/tagged.h"

/* Returns the receive that the next message would fill, or NULL. */
static const struct rdmap_recv *next_receive(const struct rnic_qp *qp, bool may_take)
{
	const struct ring *posted = &qp->stream.config.receives->ring;

	if (qp->stream.rx.has_recv)
		return qp->stream.rx.recv;
	return may_take && !ring_empty(posted) ? ring_first(posted) : NULL;
}

/* The QP keeps the receive in its stream, from where a flush would complete it. */
static void take_receive(struct rnic_qp *qp)
{
	struct ring *posted = &qp->stream.config.receives->ring;
	struct rdmap_rx *rx = &qp->stream.rx;

	if (rx->has_recv)
		return;
	holding_note_depth(qp);
	memcpy(rx->recv, ring_pop(posted), posted->entry_size);
	rx->has_recv = true;
	if (qp->attr.srq)
		srq_note_input(qp->attr.srq, qp, true);
}

static enum rnic_wc_status place(struct rnic_qp *qp, uint32_t offset, struct span data)
{
	const struct rdmap_recv *recv = qp->stream.rx.recv;
	struct ddp_scope scope = qp->stream.config.scope;
	const struct ddp_buffer buffer = {
		.length = recv->length,
		.sges = recv->sges,
		.sge_count = recv->sge_count,
		.rights = DDP_LOCAL_WRITE,
		.scope = &scope,
	};

	scope.pd = qp->stream.config.receives->pd;
	return ddp_buffer_place(&buffer, offset, data) ? RNIC_WC_LOC_PROT_ERR : RNIC_WC_SUCCESS;
}

/* A peer can cause a length error, so only a bad receive of the program's own ends the QP. */
static void fail_receive(struct rnic_qp *qp, enum rnic_wc_status status)
{
	struct rdmap_rx *rx = &qp->stream.rx;

	datagram_drop(qp, DROP_INVALID,
		      status == RNIC_WC_LOC_LEN_ERR ? "it is longer than its receive"
						    : "its receive has a bad STag");
	qp->datagram->is_within_message = rx->has_recv = false;
	datagram_complete(qp, &(struct rnic_wc){ .wr_id = rx->recv->wr_id,
						 .status = status,
						 .opcode = RNIC_WC_RECV });
	if (status != RNIC_WC_LOC_PROT_ERR)
		return;
	stat_note_error(qp->device, qp, "a receive has a bad STag");
	qp_enter_error(qp, -ECONNABORTED);
}

static void complete_receive(struct link *link, const struct segment *segment)
{
	struct rnic_qp *qp = link->qp;
	struct rnic_wc wc = {
		.wr_id = qp->stream.rx.recv->wr_id,
		.opcode = segment->opcode == SEGMENT_UC_WRITE ? RNIC_WC_RECV_RDMA_WITH_IMM
							      : RNIC_WC_RECV,
		.byte_len = segment->length,
		.flags = segment->flags & SEGMENT_SOLICITED ? RNIC_WC_SOLICITED : 0,
		.src_qp = link->peer.qp_num,
	};

	if (segment->flags & SEGMENT_IMMEDIATE) {
		wc.flags |= RNIC_WC_WITH_IMM;
		wc.imm_data = segment->immediate;
	}
	if (segment->opcode == SEGMENT_UD_SEND) {
		wc.flags |= RNIC_WC_WITH_GRH;
		if (gid_host_length(&link->peer.gid) != IPV4_SIZE)
			wc.flags |= RNIC_WC_IPV6;
		wc.byte_len += RNIC_GRH_SIZE;
	}
	qp->stream.rx.has_recv = false;
	datagram_complete(qp, &wc);
}

static bool fits(const struct segment *segment, const struct rdmap_recv *recv)
{
	uint64_t grh_size = segment->opcode == SEGMENT_UD_SEND ? RNIC_GRH_SIZE : 0;

	return grh_size + segment->length <= recv->length;
}

static enum rnic_wc_status place_send(struct link *link, const struct segment *segment)
{
	struct rnic_qp *qp = link->qp;
	uint32_t skipped = qp_is_ud(qp) ? RNIC_GRH_SIZE : 0;
	uint8_t grh[RNIC_GRH_SIZE];

	if (!fits(segment, qp->stream.rx.recv))
		return RNIC_WC_LOC_LEN_ERR;
	if (skipped) {
		grh_encode(&(struct grh){ link->peer.gid, link->port->gid, segment->route },
			   segment, grh);
		if (place(qp, 0, (struct span){ grh, sizeof(grh) }))
			return RNIC_WC_LOC_PROT_ERR;
	}
	return place(qp, skipped + segment->offset, segment->payload);
}

/* Each segment checks the whole Write, so that one which overruns its region changes nothing. */
static const char *place_write(struct rnic_qp *qp, const struct segment *segment)
{
	const struct ddp_scope *scope = &qp->stream.config.scope;
	const struct ddp_segment tagged = {
		.header = { .stag = segment->stag, .to = segment->to + segment->offset },
		.payload = segment->payload,
	};
	enum ddp_denial denial;
	uint8_t *memory;

	if (!segment->length)
		return NULL;
	if (qp->withheld_rights & DDP_REMOTE_WRITE)
		return "the QP's access flags do not allow a Write";
	denial = ddp_stag_resolve(scope, segment->stag, DDP_REMOTE_WRITE, segment->to,
				  segment->length, &memory);
	if (!denial)
		denial = ddp_place_tagged(scope, &tagged);
	return denial ? ddp_denial_text(denial) : NULL;
}

static const char *find_objection(const struct link *link, const struct segment *segment)
{
	const struct rnic_qp *qp = link->qp;

	if (qp->attr.state == RNIC_QPS_IDLE || qp->attr.state == RNIC_QPS_ERROR)
		return "the QP is not ready to receive";
	if (qp_is_ud(qp) != (segment->opcode == SEGMENT_UD_SEND))
		return "it comes from a QP of another type";
	if (!qp_is_ud(qp) && !remote_qp_equal(&link->peer, &qp->datagram->peer))
		return "it does not come from the QP's peer";
	return NULL;
}

static bool continues(const struct segment *segment, const struct segment *awaited)
{
	return segment->message == awaited->message && segment->offset == awaited->offset &&
	       segment->opcode == awaited->opcode && segment->length == awaited->length;
}

/* Returns whether the segment is to be placed, and counts its message or another as dropped. */
static bool admit(struct link *link, const struct segment *segment)
{
	const char *objection = find_objection(link, segment);
	struct rnic_qp *qp = link->qp;
	struct datagram_qp *own = qp->datagram;

	if (objection) {
		if (!segment->offset)
			datagram_drop(qp, DROP_INVALID, objection);
		return false;
	}
	if (qp_is_ud(qp) && segment->qkey != own->qkey) {
		datagram_drop(qp, DROP_BAD_QKEY, "its Q_Key is not the QP's");
		return false;
	}
	if (own->is_within_message && !continues(segment, &own->awaited)) {
		own->is_within_message = false;
		datagram_drop(qp, DROP_INVALID, "one of its packets is missing");
	}
	return own->is_within_message || !segment->offset;
}

static void advance(struct link *link, const struct segment *segment)
{
	struct rnic_qp *qp = link->qp;
	struct datagram_qp *own = qp->datagram;
	bool is_last = segment_is_last(segment), is_write = segment->opcode == SEGMENT_UC_WRITE;

	datagram_count(qp, TALLY_RECEIVED, segment);
	io_loop_note_received(&qp->device->loop, !segment_needs_receive(segment),
			      is_write && is_last);
	own->is_within_message = !is_last;
	if (!is_last) {
		own->awaited = *segment;
		own->awaited.offset += (uint32_t)segment->payload.length;
	} else if (segment_needs_receive(segment)) {
		complete_receive(link, segment);
	}
}

bool datagram_deliver(struct link *link, const struct segment *segment, bool may_take)
{
	struct rnic_qp *qp = link->qp;
	const struct rdmap_recv *recv = next_receive(qp, may_take);
	enum rnic_wc_status status = RNIC_WC_SUCCESS;
	const char *problem = NULL;

	if (!admit(link, segment))
		return true;
	if (segment_needs_receive(segment) && !recv)
		return false;
	/* Anyone can send a datagram, so one that does not fit must cost the program nothing. */
	if (qp_is_ud(qp) && !fits(segment, recv)) {
		datagram_drop(qp, DROP_MISUSE, "its receive cannot hold it and the 40-byte GRH");
		return true;
	}
	if (segment_needs_receive(segment))
		take_receive(qp);
	buffer_uses_end_all(qp);
	if (segment->opcode == SEGMENT_UC_WRITE)
		problem = place_write(qp, segment);
	else
		status = place_send(link, segment);

	if (problem) {
		qp->datagram->is_within_message = false;
		datagram_drop(qp, DROP_MISUSE, problem);
	} else if (status) {
		fail_receive(qp, status);
	} else {
		advance(link, segment);
	}
	return true;
}

void datagram_drop_unreceived(struct rnic_qp *qp)
{
	qp->datagram->is_within_message = false;
	datagram_drop(qp, DROP_NO_RECV, "no receive was posted for it");
	/* What is still in the socket has come too, and must not reach a later receive. */
	io_udp_catch_up(&qp->datagram->port->udp);
}
