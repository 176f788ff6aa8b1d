/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins the model to the tester's links. Time passes only where the tester waits in vain. */
#include <string.h>

#include "model.h"

enum {
	STARTUP_TIMEOUT_MS = 20000
};

struct model model;

static const struct qp *last_read;

/* A Terminate's cause is one of several that would do, and only the case knows the others. */
static void note_causes(struct causes causes)
{
	for (size_t i = 0; i < causes.count; i++)
		STEP(STEP_ALLOWED_CAUSE, last_read->number, causes.list[i])->seen = true;
}

void model_begin(unsigned int settings)
{
	model = (struct model){ .settings = settings, .memory = trial_alloc(MODEL_MEMORY) };
	steps_forget();
	clock_simulate();
	links_carry(&model_carrier, &model_carrier);
	terminate_observer = note_causes;
}

struct qp *new_qp(void)
{
	struct qp *qp = trial_alloc(sizeof(*qp));

	qp->next = model.qps;
	qp->number = model.qps ? model.qps->number + 1 : 1;
	return model.qps = qp;
}

void qp_emit(struct qp *qp, const uint8_t *bytes, size_t len, const char *note)
{
	step_with(STEP(STEP_OUTPUT, qp->number, 0), bytes, len)->note = note;
}

/* A link that no QP is waiting for stays silent. */
static bool open_link(struct link *link, struct link_options options)
{
	struct qp *qp = model.qps;

	if (link->control)
		return true;
	if (link->dialled)
		qp = new_qp();
	else
		while (qp && qp->state != QP_DIALLING)
			qp = qp->next;
	if (!qp)
		return true;
	link->state = qp;
	qp->link = link;
	qp->tcp = options;
	qp->state = QP_AWAITING_FRAME;
	qp->unread = STEP(STEP_OPEN, qp->number, qp->initiator, (uint64_t)options.mss,
			  (uint64_t)options.receive_buffer);
	if (qp->initiator)
		send_request(qp);
	return true;
}

static struct qp *qp_of(const struct link *link)
{
	struct qp *qp = link->state;

	return qp && qp->link == link ? qp : NULL;
}

/* MPA goes on after an error above it, as a design's MPA layer would if it were tested alone. */
static void advance(struct qp *qp)
{
	for (size_t taken = 1; taken;) {
		if (qp->state == QP_AWAITING_FRAME)
			taken = take_frame(qp);
		else
			taken = qp->deframing ? take_fpdu(qp) : 0;
		if (taken) {
			qp->in += taken;
			qp->in_len -= taken;
		}
	}
	qp_transmit(qp);
}

static void take_order(struct link *link, const uint8_t *line, size_t len)
{
	const char *answer =
		text("%s\n", model_obey(text("%.*s", (int)len - 1, (const char *)line)));

	for (struct qp *qp = model.qps; qp; qp = qp->next)
		advance(qp);
	link_arrive(link, LINK_DATA, (const uint8_t *)answer, strlen(answer));
}

static bool send_bytes(struct link *link, const uint8_t *bytes, size_t len)
{
	struct qp *qp = qp_of(link);
	uint8_t *in;

	if (link->control) {
		take_order(link, bytes, len);
	} else if (qp && len) {
		link_record(link, true, LINK_DATA, bytes, len);
		step_with(STEP(STEP_INPUT, qp->number, 0), bytes, len);
		in = trial_alloc(qp->in_len + len);
		if (qp->in_len)
			memcpy(in, qp->in, qp->in_len);
		memcpy(in + qp->in_len, bytes, len);
		qp->in = in;
		qp->in_len += len;
		advance(qp);
	}
	return true;
}

/* Hands the QP's next output to the tester, and returns its step. */
static struct step *deliver_next(struct qp *qp)
{
	while (!qp->link->end && qp->unread->next) {
		struct step *step = qp->unread = qp->unread->next;

		if (step->connection != qp->number ||
		    (step->code != STEP_OUTPUT && step->code != STEP_OUTPUT_END))
			continue;
		link_arrive(qp->link, step->code == STEP_OUTPUT ? LINK_DATA : LINK_FIN, step->data,
			    step->len);
		return step;
	}
	return NULL;
}

/* Returns whether the device does something more, now that the tester has read all and waits. */
static bool wake(struct qp *qp, uint64_t deadline)
{
	uint64_t now = clock_us(), ms = deadline > now ? (deadline - now + 999) / 1000 : 0;

	if (qp_respond(qp)) {
		qp_transmit(qp);
		return true;
	}
	if (qp->state != QP_AWAITING_FRAME || ms < STARTUP_TIMEOUT_MS)
		return false;
	clock_skip_to(deadline);
	STEP(STEP_WAIT, 0, ms);
	end_connection(qp);
	return true;
}

static bool receive(struct link *link, uint64_t deadline)
{
	struct qp *qp = qp_of(link);
	struct step *step = qp ? deliver_next(qp) : NULL;

	if (qp && !step && wake(qp, deadline))
		step = deliver_next(qp);
	if (!step) {
		clock_skip_to(deadline);
		return false;
	}
	step->seen = true;
	last_read = qp;
	return true;
}

static void end_link(struct link *link, enum link_event how)
{
	struct qp *qp = qp_of(link);

	if (link->control) {
		link_arrive(link, LINK_FIN, NULL, 0);
	} else if (qp) {
		link_record(link, true, how, NULL, 0);
		STEP(STEP_INPUT_END, qp->number, how == LINK_RESET);
		if (how == LINK_RESET)
			link->end = LINK_RESET;
		take_end(qp, how == LINK_RESET);
	}
}

void model_finish(void)
{
	for (struct qp *qp = model.qps; qp; qp = qp->next)
		while (qp->link && deliver_next(qp))
			continue;
	STEP(STEP_END, 0, 0);
}

const struct carrier model_carrier = {
	.open = open_link,
	.send = send_bytes,
	.receive = receive,
	.end = end_link,
};
