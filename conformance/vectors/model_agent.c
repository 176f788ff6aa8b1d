/* SPDX-License-Identifier: BSD-2-Clause */
/* The model's side of the agent's protocol, which docs/conformance-agent.md describes. */
#include <inttypes.h>
#include <string.h>

#include "model.h"

enum {
	MAX_PRIVATE_DATA = 255,
	QUEUE_DEPTH = 128,
	STATUS_FLUSHED = 5
};

static struct answer order;

static uint64_t number(const char *key)
{
	return answer_number(order, key);
}

static uint8_t *span(void)
{
	return model.memory + number("off");
}

static const char *nothing_comes(void)
{
	clock_skip_to(clock_us() + 1000 * number("wait"));
	return "none";
}

static const char *hello(struct qp *none)
{
	return text("ok device=model port=1 base=%" PRIu64 " ird=%d ord=%d depth=%d atomics=1",
		    MODEL_BASE, MODEL_DEPTH, MODEL_DEPTH, QUEUE_DEPTH);
}

static void note_memory(enum step_code code)
{
	step_with(STEP(code, 0, number("off")), span(), number("len"))->seen = code == STEP_MEMORY;
}

static const char *peek(struct qp *none)
{
	note_memory(STEP_MEMORY);
	return text("ok data=%s", as_hex(span(), number("len")));
}

static const char *poke(struct qp *none)
{
	answer_bytes(order, span(), number("len"));
	note_memory(STEP_STORE);
	return "ok";
}

static const char *word(struct qp *none)
{
	if (answer_has(order, "set"))
		put_word(span(), number("set"));
	note_memory(answer_has(order, "set") ? STEP_STORE : STEP_MEMORY);
	return text("ok value=%" PRIu64, get_word(span()));
}

static unsigned int rights(void)
{
	return (number("read") ? READABLE : 0) | (number("write") ? WRITABLE : 0) |
	       (number("atomic") ? ATOMIC : 0) | (number("bind") ? BINDABLE : 0);
}

static const char *reg(struct qp *none)
{
	struct tag *tag = new_tag(number("new"), number("pd"));

	tag->offset = number("off");
	tag->size = number("len");
	tag->rights = rights();
	tag->valid = true;
	STEP(STEP_REGISTER, 0, tag->stag, tag->offset, tag->size, MODEL_BASE + tag->offset,
	     tag->rights, tag->pd);
	return text("ok lkey=%u rkey=%u", tag->stag, tag->stag);
}

static struct tag *region(void)
{
	uint64_t handle = number("mr");
	struct tag *tag = model.tags;

	while (tag && (tag->handle != handle || tag->window || !tag->valid))
		tag = tag->next;
	return tag;
}

static const char *dereg(struct qp *none)
{
	struct tag *tag = region();

	if (!tag)
		return "error text=no such region";
	tag->valid = false;
	STEP(STEP_DEREGISTER, 0, tag->stag);
	return "ok";
}

static const char *window(struct qp *none)
{
	struct tag *tag = new_tag(number("new"), number("pd"));

	tag->window = true;
	STEP(STEP_WINDOW, 0, tag->stag, tag->pd);
	return text("ok rkey=%u", tag->stag);
}

static const char *resolve(struct qp *none)
{
	struct qp *qp = new_qp();

	qp->q = number("new");
	qp->named = qp->initiator = true;
	return "ok";
}

/* Takes the next result of this kind behind the cursor. A NULL `qp` stands for any. */
static struct step *take(struct step **cursor, enum step_code code, const struct qp *qp)
{
	bool receive = number("recv");
	struct step *step = *cursor ? (*cursor)->next : steps_of_trial();

	for (; step; step = step->next) {
		*cursor = step;
		if (step->code == code && (!qp || step->connection == qp->number) &&
		    (code != STEP_COMPLETION || step_value(step, "receive") == receive)) {
			step->seen = true;
			break;
		}
	}
	return step;
}

static const char *event(struct qp *none)
{
	static const char *const names[] = { [EVENT_REQUEST] = "CONNECT_REQUEST",
					     [EVENT_ESTABLISHED] = "ESTABLISHED",
					     [EVENT_REJECTED] = "REJECTED",
					     [EVENT_FAILED] = "CONNECT_ERROR",
					     [EVENT_DISCONNECTED] = "DISCONNECTED" };
	struct step *step;
	struct qp *qp;

	for (qp = model.qps; qp; qp = qp->next) {
		if (qp->initiator && !qp->routed) {
			qp->routed = true;
			return text("ok q=%" PRIu64 " event=RDMA_CM_EVENT_ROUTE_RESOLVED", qp->q);
		}
	}
	step = take(&model.heard, STEP_EVENT, NULL);
	for (qp = model.qps; step && qp && qp->number != step->connection;)
		qp = qp->next;
	if (!step || !qp)
		return nothing_comes();
	if (!qp->named)
		qp->q = number("new");
	qp->named = true;
	return text("ok q=%" PRIu64 " event=RDMA_CM_EVENT_%s responder_resources=%" PRIu64
		    " initiator_depth=%" PRIu64 " data=%s",
		    qp->q, names[step_value(step, "event")], step_value(step, "ord"),
		    step_value(step, "ird"), as_hex(step->data, step->len));
}

/* The model's completion queues never overflow, so it has no small one to offer. */
static const char *make_qp(struct qp *qp)
{
	qp->pd = number("pd");
	return text("ok cqe=%d", QUEUE_DEPTH);
}

static const char *start(struct qp *qp, enum step_code code)
{
	uint8_t *data = trial_alloc(MAX_PRIVATE_DATA);
	struct step *step;

	if (qp->state != (code == STEP_CONNECT ? QP_IDLE : QP_REQUESTED))
		return "error text=the connection is in another state";
	qp->ird = (unsigned int)number("ird");
	qp->ord = (unsigned int)number("ord");
	qp->wire.ours.data = data;
	qp->wire.ours.len = answer_bytes(order, data, MAX_PRIVATE_DATA);
	step = code == STEP_REJECT ? STEP(code, qp->number, 0)
				   : STEP(code, qp->number, qp->ird, qp->ord, qp->pd);
	step_with(step, data, qp->wire.ours.len);
	if (code == STEP_CONNECT)
		qp->state = QP_DIALLING;
	else
		send_reply(qp, code == STEP_REJECT);
	return "ok";
}

static const char *start_connect(struct qp *qp)
{
	return start(qp, STEP_CONNECT);
}

static const char *start_accept(struct qp *qp)
{
	return start(qp, STEP_ACCEPT);
}

static const char *start_reject(struct qp *qp)
{
	return start(qp, STEP_REJECT);
}

static const char *close_qp(struct qp *qp)
{
	STEP(STEP_DISCONNECT, qp->number, 0);
	end_connection(qp);
	return "ok";
}

static struct request buffer(void)
{
	return (struct request){ .id = number("id"),
				 .lkey = (uint32_t)number("lkey"),
				 .offset = number("off"),
				 .size = number("len") };
}

static const char *posted(struct qp *qp, struct request **queue, struct request request)
{
	qp_enqueue(queue, request);
	if (qp->state == QP_ENDED)
		flush_queues(qp);
	return "ok";
}

static const char *post_recv(struct qp *qp)
{
	struct request r = buffer();

	STEP(STEP_RECEIVE, qp->number, r.id, r.lkey, r.offset, r.size);
	return posted(qp, &qp->receives, r);
}

static const char *post_send(struct qp *qp)
{
	static const char *const names[OPERATIONS] = {
		"send",		"send-invalidate", "write", "write-immediate", "read", "fetch-add",
		"compare-swap", "invalidate",	   "bind",
	};
	struct request r = buffer();

	while (r.op < OPERATIONS && strcmp(names[r.op], answer_word(order, "op")) != 0)
		r.op++;
	if (r.op == OPERATIONS || (r.op == OP_BIND && !region()))
		return "error text=no such operation or region";
	if (r.op == OP_BIND)
		r.lkey = region()->stag;
	r.stag = (uint32_t)number("rkey");
	r.to = number("to");
	r.operand = number("operand");
	r.swap = number("swap");
	r.rights = rights();
	r.solicited = number("solicited");
	r.fence = number("fence");
	STEP(STEP_POST, qp->number, r.id, r.lkey, r.offset, r.size, r.op,
	     r.solicited + 2U * r.fence, r.stag, r.to, r.operand, r.swap, r.rights)
		->note = names[r.op];
	return posted(qp, &qp->sends, r);
}

static const char *poll_cq(struct qp *qp)
{
	static const char *const keys[] = { "", "immediate", "invalidated" };
	const struct step *step = take(&qp->polled[!!number("recv")], STEP_COMPLETION, qp);
	const char *answer;

	if (!step)
		return nothing_comes();
	answer = text("ok id=%" PRIu64, step_value(step, "id"));
	if (step_value(step, "failed"))
		return text("%s status=%d text=flushed", answer, STATUS_FLUSHED);
	if (step_value(step, "with"))
		answer = text("%s %s=%" PRIu64, answer, keys[step_value(step, "with")],
			      step_value(step, "value"));
	return text("%s status=0 len=%" PRIu64, answer, step_value(step, "size"));
}

static const char *arm(struct qp *qp)
{
	STEP(STEP_ARM, qp->number, 0);
	qp->armed = true;
	return "ok";
}

static const char *notified(struct qp *none)
{
	return take(&model.notified, STEP_NOTIFICATION, NULL) ? "ok" : nothing_comes();
}

const char *model_obey(const char *line)
{
	static const struct command {
		const char *name;
		const char *(*run)(struct qp *qp);
		bool needs_qp;
	} commands[] = {
		{ "hello", hello, false },
		{ "peek", peek, false },
		{ "poke", poke, false },
		{ "word", word, false },
		{ "reg", reg, false },
		{ "dereg", dereg, false },
		{ "window", window, false },
		{ "resolve", resolve, false },
		{ "event", event, false },
		{ "qp", make_qp, true },
		{ "connect", start_connect, true },
		{ "accept", start_accept, true },
		{ "reject", start_reject, true },
		{ "disconnect", close_qp, true },
		{ "recv", post_recv, true },
		{ "post", post_send, true },
		{ "poll", poll_cq, true },
		{ "arm", arm, true },
		{ "notified", notified, false },
	};
	const char *name = text("%.*s", (int)strcspn(line, " "), line);
	struct qp *qp = model.qps;

	order.line = line;
	if (number("off") > MODEL_MEMORY || number("len") > MODEL_MEMORY - number("off"))
		return "error text=beyond the end of memory";
	while (qp && (!qp->named || qp->q != number("q")))
		qp = qp->next;
	for (const struct command *c = commands; c < commands + LENGTH_OF(commands); c++)
		if (!strcmp(c->name, name))
			return c->needs_qp && !qp ? "error text=no such connection" : c->run(qp);
	return "error text=no such command";
}
