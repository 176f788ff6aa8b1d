/* SPDX-License-Identifier: BSD-2-Clause */
/* The model's receiver: MPA, and then the checks of RFC 5041 7.1, RFC 5040 7.2 and RFC 7306 8.2. */
#include <string.h>

#include "../tester/octets.h"
#include "model.h"

enum {
	LENGTH_LEN = 2,
	IMMEDIATE_LEN = 8,
	ATOMIC_RESPONSE_LEN = 12
};

/* The functions that take a segment return this, or the cause for a Terminate. */
enum {
	TAKEN = -1
};

static int take_write(struct qp *qp, const struct segment *s)
{
	static const enum cause causes[] = { [DENIED_UNKNOWN] = TAGGED_INVALID_STAG,
					     [DENIED_FOREIGN] = TAGGED_FOREIGN_STAG,
					     [DENIED_RIGHTS] = TAGGED_INVALID_STAG,
					     [DENIED_WRAP] = TAGGED_TO_WRAP,
					     [DENIED_BOUNDS] = TAGGED_OUT_OF_BOUNDS };
	enum denial denial;

	/* RFC 5041 5.2: neither the STag nor the TO of an empty segment is checked. */
	if (!s->len)
		return TAKEN;
	denial = check_access(qp, s->stag, s->to, s->len,
			      s->opcode == WRITE ? WRITABLE : LOCAL_ONLY);
	if (denial)
		return causes[denial];
	memcpy(memory_at(s->to), s->data, s->len);
	return TAKEN;
}

static struct request *oldest_unanswered(const struct qp *qp)
{
	struct request *r = qp->sends;

	while (r && r->done)
		r = r->next;
	return r && r->sent ? r : NULL;
}

static int take_read_response(struct qp *qp, const struct segment *s)
{
	struct request *read = oldest_unanswered(qp);
	uint64_t at;
	int cause;

	if (!read || read->op != OP_READ)
		return UNEXPECTED_OPCODE;
	at = s->to - MODEL_BASE - read->offset;
	if (s->len && s->stag != read->lkey)
		return TAGGED_INVALID_STAG;
	if (s->len && (at > read->size || s->len > read->size - at))
		return TAGGED_OUT_OF_BOUNDS;
	cause = take_write(qp, s);
	if (cause != TAKEN)
		return cause;
	read->placed += s->len;
	if (s->last && read->placed < read->size)
		return OPERATION_UNSPECIFIED;
	read->done = s->last;
	return TAKEN;
}

static int take_atomic_response(struct qp *qp, const struct segment *s)
{
	struct request *atomic = oldest_unanswered(qp);

	if (!atomic || atomic->op == OP_READ)
		return UNEXPECTED_OPCODE;
	if (s->len != ATOMIC_RESPONSE_LEN || !s->last || unpack(s->data, 4) != atomic->atomic_id)
		return OPERATION_UNSPECIFIED;
	if (atomic->size != 8 || !may_use_buffer(qp, atomic))
		return LOCAL_CATASTROPHIC;
	put_word(model.memory + atomic->offset, unpack(s->data + 4, 8));
	atomic->done = true;
	return TAKEN;
}

static void notify(struct qp *qp, enum opcode opcode)
{
	if (qp->armed &&
	    (opcode == SEND_SE || opcode == SEND_SE_INVALIDATE || opcode == IMMEDIATE_SE)) {
		qp->armed = false;
		STEP(STEP_NOTIFICATION, qp->number, 0);
	}
}

static int take_send(struct qp *qp, const struct segment *s)
{
	bool invalidates = s->opcode == SEND_INVALIDATE || s->opcode == SEND_SE_INVALIDATE;
	const struct request *buffer = qp->receives;

	if (!buffer)
		return NO_BUFFER;
	if (s->mo > buffer->size)
		return BAD_MO;
	if (s->len > buffer->size - s->mo)
		return TOO_LONG;
	if (!may_use_buffer(qp, buffer))
		return LOCAL_CATASTROPHIC;
	memcpy(model.memory + buffer->offset + s->mo, s->data, s->len);
	if (!s->last)
		return TAKEN;
	if (invalidates && !invalidate_window(qp, s->stag))
		return CANNOT_INVALIDATE;
	complete_receive(qp, s->mo + s->len, invalidates ? WITH_INVALIDATE : WITH_NOTHING,
			 invalidates ? s->stag : 0);
	notify(qp, s->opcode);
	return TAKEN;
}

static int take_immediate(struct qp *qp, const struct segment *s)
{
	if (!qp->receives)
		return NO_BUFFER;
	if (s->len != IMMEDIATE_LEN || s->mo || !s->last)
		return OPERATION_UNSPECIFIED;
	complete_receive(qp, 0, WITH_IMMEDIATE, (uint32_t)unpack(s->data, 4));
	notify(qp, s->opcode);
	return TAKEN;
}

static int check_source(const struct qp *qp, uint32_t stag, uint64_t to, uint64_t len,
			unsigned int rights)
{
	static const int causes[] = { [GRANTED] = TAKEN,
				      [DENIED_UNKNOWN] = INVALID_STAG,
				      [DENIED_FOREIGN] = FOREIGN_STAG,
				      [DENIED_RIGHTS] = NO_RIGHTS,
				      [DENIED_WRAP] = TO_WRAP,
				      [DENIED_BOUNDS] = OUT_OF_BOUNDS };

	return len ? causes[check_access(qp, stag, to, len, rights)] : TAKEN;
}

static int check_read(const struct qp *qp, struct segment *s)
{
	if (s->len != READ_HEADER)
		return OPERATION_UNSPECIFIED;
	s->read.sink_stag = (uint32_t)unpack(s->data, 4);
	s->read.sink_to = unpack(s->data + 4, 8);
	s->read.size = (uint32_t)unpack(s->data + 12, 4);
	s->read.stag = (uint32_t)unpack(s->data + 16, 4);
	s->read.to = unpack(s->data + 20, 8);
	return check_source(qp, s->read.stag, s->read.to, s->read.size, READABLE);
}

static int check_atomic(const struct qp *qp, struct segment *s)
{
	if (s->len != ATOMIC_HEADER)
		return OPERATION_UNSPECIFIED;
	s->atomic.code = s->data[3] & 15;
	s->atomic.id = (uint32_t)unpack(s->data + 4, 4);
	s->atomic.stag = (uint32_t)unpack(s->data + 8, 4);
	s->atomic.to = unpack(s->data + 12, 8);
	s->atomic.data = unpack(s->data + 20, 8);
	s->atomic.mask = unpack(s->data + 28, 8);
	s->atomic.compare = unpack(s->data + 36, 8);
	s->atomic.compare_mask = unpack(s->data + 44, 8);
	if (s->atomic.code != FETCH_ADD && s->atomic.code != COMPARE_SWAP)
		return UNEXPECTED_OPCODE;
	if (s->atomic.to % 8)
		return STREAM_CATASTROPHIC;
	return check_source(qp, s->atomic.stag, s->atomic.to, 8, ATOMIC);
}

static int take_request(struct qp *qp, struct segment *s)
{
	struct asked **end = &qp->asked;
	unsigned int depth = 0;
	int cause;

	for (; *end; end = &(*end)->next)
		depth++;
	if (depth >= qp->ird)
		return NO_BUFFER;
	if (s->mo || !s->last)
		return OPERATION_UNSPECIFIED;
	cause = s->opcode == READ_REQUEST ? check_read(qp, s) : check_atomic(qp, s);
	if (cause == TAKEN) {
		*end = trial_alloc(sizeof(**end));
		(*end)->request = *s;
	}
	return cause;
}

static int check_headers(const struct qp *qp, const struct segment *s)
{
	struct segment proper;

	if (s->ddp_version != 1)
		return s->tagged ? TAGGED_BAD_VERSION : UNTAGGED_BAD_VERSION;
	if (s->qn >= QUEUES)
		return BAD_QUEUE;
	if (s->rdmap_version != 1)
		return BAD_RDMAP_VERSION;
	if (s->opcode >= OPCODES_DEFINED)
		return UNEXPECTED_OPCODE;
	proper = segment_of(&(struct conn){ 0 }, s->opcode, 0);
	if (s->tagged != proper.tagged || s->qn != proper.qn)
		return UNEXPECTED_OPCODE;
	if (!s->tagged && s->msn != qp->wire.msn_in[s->qn] + 1)
		return MSN_OUT_OF_RANGE;
	return TAKEN;
}

static int take_rtr(struct qp *qp, struct segment *s)
{
	bool read = s->opcode == READ_REQUEST && s->len == READ_HEADER && !unpack(s->data + 12, 4);
	unsigned int type = read ? RTR_READ : 0;

	if (!s->len && (s->opcode == SEND || s->opcode == WRITE))
		type = s->opcode == SEND ? RTR_SEND : RTR_WRITE;
	if (!(type & qp->rtr_due) || !s->last)
		return NO_MATCHING_RTR;
	qp->rtr_due = 0;
	qp_establish(qp);
	return read ? take_request(qp, s) : TAKEN;
}

static int take_segment(struct qp *qp, struct segment *s)
{
	int cause = check_headers(qp, s);

	if (cause != TAKEN)
		return cause;
	if (!s->tagged)
		qp->wire.msn_in[s->qn] += s->last;
	if (qp->rtr_due && s->opcode != TERMINATE)
		return take_rtr(qp, s);
	switch (s->opcode) {
	case WRITE:
		return take_write(qp, s);
	case READ_RESPONSE:
		return take_read_response(qp, s);
	case READ_REQUEST:
	case ATOMIC_REQUEST:
		return take_request(qp, s);
	case ATOMIC_RESPONSE:
		return take_atomic_response(qp, s);
	case IMMEDIATE:
	case IMMEDIATE_SE:
		return take_immediate(qp, s);
	case TERMINATE:
		end_connection(qp);
		return TAKEN;
	default:
		return take_send(qp, s);
	}
}

/* Returns false if the ULPDU is shorter than its DDP header. */
static bool read_header(struct segment *s)
{
	const uint8_t *at = s->fpdu.ulpdu;

	s->tagged = s->fpdu.len && at[0] & 0x80;
	if (s->fpdu.len < header_length(s))
		return false;
	s->last = at[0] & 0x40;
	s->ddp_version = at[0] & 3;
	s->rdmap_version = at[1] >> 6;
	s->opcode = at[1] & 15;
	s->stag = (uint32_t)unpack(at + 2, 4);
	if (s->tagged) {
		s->to = unpack(at + 6, 8);
	} else {
		s->qn = (uint32_t)unpack(at + 6, 4);
		s->msn = (uint32_t)unpack(at + 10, 4);
		s->mo = (uint32_t)unpack(at + 14, 4);
	}
	s->data = at + header_length(s);
	s->len = s->fpdu.len - header_length(s);
	return true;
}

static void take_ulpdu(struct qp *qp, uint8_t *ulpdu, size_t len)
{
	struct segment s = { .fpdu = { .ulpdu = ulpdu, .len = len } };
	bool whole = read_header(&s);
	int cause;

	step_with(STEP(STEP_ULPDU, qp->number, 0), ulpdu, len)->note =
		whole ? opcode_text(s.opcode) : NULL;
	if (qp->state != QP_OPEN)
		return;
	qp->may_send = true;
	cause = whole ? take_segment(qp, &s) : OPERATION_UNSPECIFIED;
	if (cause != TAKEN)
		qp_terminate(qp, (enum cause)cause, &s);
	complete_sends(qp);
}

static bool marker_at(const struct qp *qp, size_t offset)
{
	return qp->wire.markers_in && (qp->wire.position_in + offset) % MARKER_INTERVAL == 0;
}

size_t take_fpdu(struct qp *qp)
{
	size_t lead = marker_at(qp, 0) ? MARKER_LEN : 0, len, body_len, at = 0;
	uint8_t *body, crc[CRC_LEN];
	bool markers_agree = true, crc_agrees;

	if (qp->in_len < lead + LENGTH_LEN)
		return 0;
	len = unpack(qp->in + lead, LENGTH_LEN);
	body_len = (LENGTH_LEN + len + 3) / 4 * 4;
	if (qp->in_len < body_len + CRC_LEN)
		return 0;
	body = trial_alloc(body_len + CRC_LEN);
	for (size_t done = 0; done < body_len + CRC_LEN; at += 4) {
		if (at + 4 > qp->in_len)
			return 0;
		/* RFC 5044 4.2: the two low bits of FPDUPTR count as zero. */
		if (marker_at(qp, at)) {
			markers_agree &= (unpack(qp->in + at + 2, 2) & ~3U) == (at ? at - lead : 0);
		} else {
			memcpy(body + done, qp->in + at, 4);
			done += 4;
		}
	}
	qp->wire.position_in += at;
	castagnoli(qp->in, at - CRC_LEN, crc);
	crc_agrees = !qp->wire.crc || !memcmp(crc, body + body_len, CRC_LEN);
	if (crc_agrees && markers_agree) {
		take_ulpdu(qp, body + LENGTH_LEN, len);
	} else {
		qp->deframing = false;
		STEP(STEP_MPA_ERROR, qp->number, crc_agrees ? MPA_MARKER : MPA_CRC);
		qp_terminate(qp, crc_agrees ? BAD_MARKER : BAD_CRC, NULL);
	}
	return at;
}
