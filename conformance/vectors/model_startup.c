/* SPDX-License-Identifier: BSD-2-Clause */
/* How the model's connections begin and end (RFC 5044 section 7, RFC 6581). */
#include <string.h>

#include "../tester/octets.h"
#include "../tester/startup.h"
#include "model.h"

enum {
	KEY_LEN = 16,
	HEADER_LEN = 20,
	ENHANCED_LEN = 4,
	MAX_PRIVATE_DATA = 512
};

static uint8_t own_flags(void)
{
	return (model.settings & WANTS_MARKERS ? FLAG_M : 0) |
	       (model.settings & WANTS_NO_CRC ? 0 : FLAG_C);
}

static unsigned int own_revision(void)
{
	return model.settings & REVISION_1 ? 1 : 2;
}

static void emit_frame(struct qp *qp, const char *key, const char *note)
{
	const struct frame *f = &qp->wire.ours;
	size_t extra = f->flags & FLAG_S ? ENHANCED_LEN : 0;
	uint8_t *bytes = trial_alloc(HEADER_LEN + extra + f->len), *at = bytes + KEY_LEN;

	memcpy(bytes, key, KEY_LEN);
	at = pack(pack(pack(at, 1, f->flags), 1, f->revision), 2, extra + f->len);
	if (extra) {
		at = pack(at, 2, f->peer_to_peer << 15 | !!(f->rtr & RTR_SEND) << 14 | f->ird);
		at = pack(at, 2,
			  !!(f->rtr & RTR_WRITE) << 15 | !!(f->rtr & RTR_READ) << 14 | f->ord);
	}
	memcpy(at, f->data, f->len);
	qp_emit(qp, bytes, HEADER_LEN + extra + f->len, note);
}

/* The application hears the depths and the private data of the peer's frame. */
static void tell_of_frame(struct qp *qp, enum model_event event)
{
	const struct frame *f = &qp->wire.theirs;

	step_with(STEP(STEP_EVENT, qp->number, event, f->ird, f->ord), f->data, f->len);
}

void qp_establish(struct qp *qp)
{
	qp->established = true;
	if (qp->initiator)
		tell_of_frame(qp, EVENT_ESTABLISHED);
	else
		STEP(STEP_EVENT, qp->number, EVENT_ESTABLISHED);
}

static void close_and_flush(struct qp *qp)
{
	qp->state = QP_ENDED;
	if (qp->link && qp->link->end != LINK_RESET)
		STEP(STEP_OUTPUT_END, qp->number, 0);
	flush_queues(qp);
}

void end_connection(struct qp *qp)
{
	bool application_knows = qp->initiator || qp->state != QP_AWAITING_FRAME;

	if (qp->state == QP_ENDED)
		return;
	close_and_flush(qp);
	if (application_knows)
		STEP(STEP_EVENT, qp->number, qp->established ? EVENT_DISCONNECTED : EVENT_FAILED);
}

static void begin_full_operation(struct qp *qp)
{
	struct conn *wire = &qp->wire;

	wire->crc = (wire->ours.flags | wire->theirs.flags) & FLAG_C;
	wire->markers_in = wire->ours.flags & FLAG_M;
	wire->markers_out = wire->theirs.flags & FLAG_M;
	qp->state = QP_OPEN;
	qp->deframing = true;
	qp->may_send = qp->initiator;
	STEP(STEP_FULL_OPERATION, qp->number, qp->startup_len, wire->crc, wire->markers_in,
	     wire->markers_out);
	/* RFC 6581 9.1. The peer's 0x3FFF is larger than any depth, and so changes nothing. */
	if (wire->theirs.flags & FLAG_S && wire->theirs.ird < qp->ord)
		qp->ord = wire->theirs.ird;
}

/* A second Request follows an enhanced one on which the responder has closed (RFC 6581 10). */
void send_request(struct qp *qp)
{
	struct frame *f = &qp->wire.ours;
	bool enhanced = own_revision() == 2 && !f->revision;

	f->flags = own_flags() | (enhanced ? FLAG_S : 0);
	f->revision = enhanced ? 2 : 1;
	f->peer_to_peer = enhanced && !(model.settings & CLIENT_SERVER);
	f->rtr = f->peer_to_peer ? RTR_ANY : 0;
	f->ird = qp->ird;
	f->ord = qp->ord;
	emit_frame(qp, REQUEST_KEY, "MPA Request");
}

void send_reply(struct qp *qp, bool rejects)
{
	const struct frame *asked = &qp->wire.theirs;
	struct frame *f = &qp->wire.ours;

	f->flags = own_flags() | (asked->flags & FLAG_S) | (rejects ? FLAG_R : 0);
	f->revision = asked->revision;
	f->peer_to_peer = asked->peer_to_peer;
	if (f->peer_to_peer)
		f->rtr = asked->rtr ? asked->rtr : RTR_ANY;
	f->ird = asked->ord == DEPTH_UNMANAGED ? DEPTH_UNMANAGED : qp->ird;
	f->ord = asked->ird == DEPTH_UNMANAGED || asked->ird < qp->ord ? asked->ird : qp->ord;
	emit_frame(qp, REPLY_KEY, "MPA Reply");
	if (rejects) {
		close_and_flush(qp);
		return;
	}
	begin_full_operation(qp);
	qp->rtr_due = f->rtr;
	if (!qp->rtr_due)
		qp_establish(qp);
}

/* Some hardware refuses STag 0 even in a message of length zero. */
static void post_rtr(struct qp *qp, unsigned int types)
{
	struct request *rtr = trial_alloc(sizeof(*rtr));

	*rtr = (struct request){ .next = qp->sends, .rtr = true, .stag = 1, .lkey = 1 };
	rtr->op = types & RTR_WRITE ? OP_WRITE : types & RTR_SEND ? OP_SEND : OP_READ;
	qp->sends = rtr;
}

static void take_reply(struct qp *qp)
{
	const struct frame *reply = &qp->wire.theirs;
	bool rtr_wanted = qp->wire.ours.peer_to_peer && reply->peer_to_peer;

	if (reply->flags & FLAG_R) {
		close_and_flush(qp);
		tell_of_frame(qp, EVENT_REJECTED);
		return;
	}
	begin_full_operation(qp);
	if (reply->ord != DEPTH_UNMANAGED && reply->ord > qp->ird)
		qp->ird = reply->ord;
	if (qp->ird > MODEL_DEPTH) {
		qp_terminate(qp, INSUFFICIENT_IRD, NULL);
	} else if (rtr_wanted && !reply->rtr) {
		qp_terminate(qp, NO_MATCHING_RTR, NULL);
	} else {
		if (rtr_wanted)
			post_rtr(qp, reply->rtr);
		qp_establish(qp);
	}
}

static void read_enhanced_data(struct frame *f)
{
	uint64_t first = unpack(f->data, 2), second = unpack(f->data + 2, 2);

	f->peer_to_peer = first & 0x8000;
	f->rtr = (first & 0x4000 ? RTR_SEND : 0) | (second & 0x8000 ? RTR_WRITE : 0) |
		 (second & 0x4000 ? RTR_READ : 0);
	f->ird = first & DEPTH_UNMANAGED;
	f->ord = second & DEPTH_UNMANAGED;
	f->data += ENHANCED_LEN;
	f->len -= ENHANCED_LEN;
}

size_t take_frame(struct qp *qp)
{
	unsigned int newest = qp->initiator ? qp->wire.ours.revision : own_revision();
	struct frame *f = &qp->wire.theirs;

	if (qp->in_len < HEADER_LEN)
		return 0;
	*f = (struct frame){ .flags = qp->in[16],
			     .revision = qp->in[17],
			     .data = qp->in + HEADER_LEN,
			     .len = unpack(qp->in + 18, 2) };
	if (f->revision == 1)
		f->flags &= (uint8_t)~FLAG_S;
	if (memcmp(qp->in, qp->initiator ? REPLY_KEY : REQUEST_KEY, KEY_LEN) != 0 || !f->revision ||
	    f->revision > newest || f->len > MAX_PRIVATE_DATA ||
	    (f->flags & FLAG_S && f->len < ENHANCED_LEN)) {
		STEP(STEP_MPA_ERROR, qp->number, MPA_STARTUP);
		end_connection(qp);
		return 0;
	}
	if (qp->in_len < HEADER_LEN + f->len)
		return 0;
	qp->startup_len = HEADER_LEN + f->len;
	if (f->flags & FLAG_S)
		read_enhanced_data(f);
	if (qp->initiator) {
		take_reply(qp);
	} else {
		qp->state = QP_REQUESTED;
		tell_of_frame(qp, EVENT_REQUEST);
	}
	return qp->startup_len;
}

void take_end(struct qp *qp, bool reset)
{
	bool starting = qp->state == QP_AWAITING_FRAME;

	if (starting || (qp->deframing && (reset || qp->in_len)))
		STEP(STEP_MPA_ERROR, qp->number, MPA_CLOSED);
	qp->deframing = false;
	if (starting && !qp->in_len && qp->wire.ours.flags & FLAG_S) {
		close_and_flush(qp);
		if (!reset)
			link_arrive(qp->link, LINK_FIN, NULL, 0);
		qp->link = NULL;
		qp->state = QP_DIALLING;
	} else {
		end_connection(qp);
	}
}
