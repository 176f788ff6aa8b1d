/* SPDX-License-Identifier: BSD-2-Clause */
/* The model's sender: its application's requests, its Responses and its Terminate. */
#include <string.h>

#include "../tester/octets.h"
#include "model.h"

enum {
	LEAST_MULPDU = 128,
	CONTROL_LEN = 4,
	LENGTH_LEN = 2,
	LAYER_RDMAP = 0,
	LAYER_LLP = 2
};

static void emit_segment(struct qp *qp, struct segment *s)
{
	frame_segment(&qp->wire, s);
	qp_emit(qp, s->fpdu.wire, s->fpdu.wire_len, opcode_text(s->opcode));
	qp->wire.out_len = 0;
}

static size_t largest_payload(const struct qp *qp, const struct segment *s)
{
	size_t mss = qp->tcp.mss ? (size_t)qp->tcp.mss : link_mss(qp->link);
	size_t mulpdu = mulpdu_for(mss, qp->wire.markers_out);

	return (mulpdu < LEAST_MULPDU ? LEAST_MULPDU : mulpdu) - header_length(s);
}

static void emit_message(struct qp *qp, struct segment message, const uint8_t *data, size_t len)
{
	size_t done = 0;

	message.data = data;
	message.len = len;
	do {
		struct segment s =
			part_of(&message, done, smaller(largest_payload(qp, &message), len - done));

		emit_segment(qp, &s);
		done += s.len;
	} while (done < len);
}

/* RFC 5040 figure 10 says which headers go with which error. */
static size_t quote(uint8_t *body, enum cause cause, const struct segment *offender)
{
	size_t len = header_length(offender);

	body[2] = TERMINATE_M;
	pack(body + CONTROL_LEN, LENGTH_LEN, offender->fpdu.len);
	if (offender->fpdu.len < len)
		return LENGTH_LEN;
	body[2] |= TERMINATE_D;
	if (cause >> 12 == LAYER_RDMAP && offender->opcode == READ_REQUEST && offender->qn == 1 &&
	    offender->len >= READ_HEADER) {
		body[2] |= TERMINATE_R;
		len += READ_HEADER;
	}
	memcpy(body + CONTROL_LEN + LENGTH_LEN, offender->fpdu.ulpdu, len);
	return LENGTH_LEN + len;
}

void qp_terminate(struct qp *qp, enum cause cause, const struct segment *offender)
{
	uint8_t body[CONTROL_LEN + LENGTH_LEN + UNTAGGED_HEADER + READ_HEADER] = { 0 };
	size_t len = CONTROL_LEN;

	pack(body, 2, cause);
	if (offender && cause != LOCAL_CATASTROPHIC && cause >> 12 != LAYER_LLP)
		len += quote(body, cause, offender);
	if (qp->state == QP_OPEN && qp->may_send)
		emit_message(qp, segment_of(&qp->wire, TERMINATE, 0), body, len);
	end_connection(qp);
}

/* RFC 7306 5.1.1: the carry out of each bit of the mask is dropped. */
static uint64_t atomic_result(const struct segment *s, uint64_t old)
{
	uint64_t data = s->atomic.data, mask = s->atomic.mask;

	if (s->atomic.code == FETCH_ADD)
		return ((old & ~mask) + (data & ~mask)) ^ ((old ^ data) & mask);
	if ((old ^ s->atomic.compare) & s->atomic.compare_mask)
		return old;
	return (old & ~mask) | (data & mask);
}

static void answer_atomic(struct qp *qp, const struct segment *s)
{
	uint8_t *word = memory_at(s->atomic.to), body[12];

	pack(pack(body, 4, s->atomic.id), 8, get_word(word));
	put_word(word, atomic_result(s, get_word(word)));
	qp->asked = qp->asked->next;
	emit_message(qp, segment_of(&qp->wire, ATOMIC_RESPONSE, 0), body, sizeof(body));
}

/* RFC 5040 4.8: the Read Request in a Terminate says how far its Response has got. */
static void answer_read(struct qp *qp, struct segment *read)
{
	struct segment s = segment_of(&qp->wire, READ_RESPONSE, 0);
	uint8_t *header = read->fpdu.ulpdu + UNTAGGED_HEADER;

	s.len = smaller(largest_payload(qp, &s), read->read.size);
	if (s.len && check_access(qp, read->read.stag, read->read.to, s.len, READABLE)) {
		pack(pack(header + 4, 8, read->read.sink_to), 4, read->read.size);
		pack(header + 20, 8, read->read.to);
		qp_terminate(qp, INVALID_STAG, read);
		return;
	}
	s.stag = read->read.sink_stag;
	s.to = read->read.sink_to;
	s.last = s.len == read->read.size;
	if (s.len)
		s.data = memory_at(read->read.to);
	emit_segment(qp, &s);
	read->read.sink_to += s.len;
	read->read.to += s.len;
	read->read.size -= (uint32_t)s.len;
	if (s.last)
		qp->asked = qp->asked->next;
}

bool qp_respond(struct qp *qp)
{
	struct segment *s = qp->asked ? &qp->asked->request : NULL;

	if (!s)
		return false;
	if (s->opcode == READ_REQUEST)
		answer_read(qp, s);
	else if (check_access(qp, s->atomic.stag, s->atomic.to, 8, ATOMIC))
		qp_terminate(qp, INVALID_STAG, s);
	else
		answer_atomic(qp, s);
	return true;
}

static void send_send(struct qp *qp, const struct request *r)
{
	static const enum opcode opcodes[2][2] = { { SEND, SEND_SE },
						   { SEND_INVALIDATE, SEND_SE_INVALIDATE } };
	bool invalidates = r->op == OP_SEND_INVALIDATE;
	struct segment s = segment_of(&qp->wire, opcodes[invalidates][r->solicited], 0);

	s.stag = invalidates ? r->stag : 0;
	emit_message(qp, s, model.memory + r->offset, r->size);
}

/* Verbs have four bytes of Immediate Data. The model sends them in both halves of the eight. */
static void send_write(struct qp *qp, const struct request *r)
{
	struct segment s = segment_of(&qp->wire, WRITE, 0);
	uint8_t immediate[8];

	s.stag = r->stag;
	s.to = r->to;
	emit_message(qp, s, model.memory + r->offset, r->size);
	if (r->op != OP_WRITE_IMMEDIATE)
		return;
	pack(pack(immediate, 4, r->operand), 4, r->operand);
	emit_message(qp, segment_of(&qp->wire, r->solicited ? IMMEDIATE_SE : IMMEDIATE, 0),
		     immediate, sizeof(immediate));
}

static void send_read(struct qp *qp, const struct request *r)
{
	struct segment s = segment_of(&qp->wire, READ_REQUEST, 0);

	s.read.sink_stag = r->lkey;
	s.read.sink_to = MODEL_BASE + r->offset;
	s.read.size = (uint32_t)r->size;
	s.read.stag = r->stag;
	s.read.to = r->to;
	emit_segment(qp, &s);
}

static void send_atomic(struct qp *qp, struct request *r)
{
	struct segment s = segment_of(&qp->wire, ATOMIC_REQUEST, 0);
	bool swaps = r->op == OP_COMPARE_SWAP;

	s.atomic.code = swaps ? COMPARE_SWAP : FETCH_ADD;
	s.atomic.id = r->atomic_id = s.msn;
	s.atomic.stag = r->stag;
	s.atomic.to = r->to;
	s.atomic.data = swaps ? r->swap : r->operand;
	s.atomic.mask = swaps ? UINT64_MAX : 0;
	s.atomic.compare = swaps ? r->operand : 0;
	s.atomic.compare_mask = UINT64_MAX;
	emit_segment(qp, &s);
}

static bool bind_window(const struct qp *qp, const struct request *r)
{
	struct tag *window = tag_named(r->stag);

	if (!window || !window->window || window->valid)
		return false;
	window->valid = true;
	window->owner = qp;
	window->offset = r->offset;
	window->size = r->size;
	window->rights = r->rights;
	return true;
}

static bool needs_response(const struct request *r)
{
	return r->op == OP_READ || r->op == OP_FETCH_ADD || r->op == OP_COMPARE_SWAP;
}

/* Returns false for a local error. */
static bool carry_out(struct qp *qp, struct request *r)
{
	if (!may_use_buffer(qp, r))
		return false;
	if (r->op == OP_BIND)
		return bind_window(qp, r);
	if (r->op == OP_INVALIDATE)
		return invalidate_window(qp, r->stag);
	if (r->op == OP_READ)
		send_read(qp, r);
	else if (needs_response(r))
		send_atomic(qp, r);
	else if (r->op == OP_WRITE || r->op == OP_WRITE_IMMEDIATE)
		send_write(qp, r);
	else
		send_send(qp, r);
	return true;
}

void qp_transmit(struct qp *qp)
{
	unsigned int outstanding = 0;

	while (!qp->tcp.receive_buffer && qp_respond(qp))
		continue;
	if (qp->state != QP_OPEN || !qp->may_send || qp->asked)
		return;
	for (struct request *r = qp->sends; r; r = r->next) {
		if (!r->sent) {
			if ((r->fence && outstanding) ||
			    (needs_response(r) && outstanding >= qp->ord))
				break;
			if (!carry_out(qp, r)) {
				complete_sends(qp);
				qp_terminate(qp, LOCAL_CATASTROPHIC, NULL);
				return;
			}
			r->sent = true;
			r->done = !needs_response(r);
		}
		outstanding += !r->done;
	}
	complete_sends(qp);
}
