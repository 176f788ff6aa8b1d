/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands that expect something on the wire in Full Operation. */
#include <string.h>

#include "../tester/octets.h"
#include "call.h"

/* A message that came while the script was expecting one from another lane. */
struct early_message {
	struct early_message *next;
	struct message message;
};

static enum lane lane_of(unsigned int opcode)
{
	return opcode == READ_RESPONSE	   ? READ_RESPONSES
	       : opcode == ATOMIC_RESPONSE ? ATOMIC_RESPONSES
					   : POSTED_WORK;
}

/* An FPDU's first word, behind a marker if one leads, ends in its opcode. */
static unsigned int next_opcode(struct conn *c)
{
	size_t at = (c->markers_in && c->position_in % MARKER_INTERVAL == 0 ? MARKER_LEN : 0) + 3;

	return link_wait(c->link, at + 1, patience()) ? c->link->in[at] & 15 : OPCODES_DEFINED;
}

/* Only a message that the script has asked for is set aside, so a stray one fails at once. */
static void set_aside_other_lanes(struct peer *peer, enum lane wanted)
{
	for (;;) {
		unsigned int opcode = next_opcode(peer->conn);
		struct inbox *inbox = &peer->inbox[lane_of(opcode)];
		struct early_message *early;

		if (opcode == TERMINATE || opcode >= OPCODES_DEFINED || lane_of(opcode) == wanted ||
		    !inbox->owed)
			return;
		early = trial_alloc(sizeof(*early));
		early->message = get_message(peer->conn, opcode);
		*(inbox->first ? &inbox->last->next : &inbox->first) = early;
		inbox->last = early;
		inbox->owed--;
	}
}

static struct message next_message(struct peer *peer, enum opcode opcode)
{
	struct inbox *inbox = &peer->inbox[lane_of(opcode)];
	const struct early_message *early = inbox->first;

	if (!early) {
		set_aside_other_lanes(peer, lane_of(opcode));
		inbox->owed -= inbox->owed > 0;
		return get_message(peer->conn, opcode);
	}
	inbox->first = early->next;
	if (early->message.head.opcode != opcode)
		stop("message", text("the next message: %s", opcode_text(opcode)),
		     segment_text(&early->message.head));
	return early->message;
}

/* Takes the next message, and judges its fields. `implied` is its data, unless that is given. */
static struct segment *take(enum opcode opcode, const struct value *implied)
{
	struct message m = next_message(peer_arg(), opcode);
	struct exchanged *got = trial_alloc(sizeof(*got));
	struct value data = given("data") || !implied ? value_arg("data") : *implied;

	*got = (struct exchanged){ .head = m.head, .segments = m.count };
	got->head.last = true;
	got->head.mo = 0;
	got->head.data = m.data;
	got->head.len = m.len;
	expect_fields("message.field", &got->head, segment_fields);
	if (given("len"))
		expect_equal("message.length", m.len, number_arg("len", 0));
	if (given("data") || implied)
		expect_payload(&m, data.bytes, data.len);
	return_object(got);
	return &got->head;
}

/* Judges a field by what `for=` implies, unless the statement gives it. */
static void expect_implied(const char *name, uint64_t got, uint64_t implied)
{
	if (!given(name))
		expect_field("message.field", name, got, implied);
}

/* Returns the work request that `for=` names, or NULL. */
static const struct posted *work_arg(const char *op)
{
	const struct posted *p = object_arg("for");

	if (p && (!p->work.op || strncmp(p->work.op, op, strlen(op)) != 0))
		script_error("for must name the result of \"post %s\"", op);
	return p;
}

static void expect_send(void)
{
	const struct posted *p = work_arg("send");
	bool solicited = number_arg("solicited", p && p->work.solicited);
	bool invalidates = given("invalidate") || (p && strcmp(p->work.op, "send") != 0);
	const struct segment *got =
		take((solicited ? SEND_SE : SEND) + invalidates, p ? &p->data : NULL);

	if (invalidates)
		expect_implied("stag", got->stag, number_arg("invalidate", p ? p->work.stag : 0));
}

static void expect_immediate(void)
{
	take(flag_arg("solicited") ? IMMEDIATE_SE : IMMEDIATE, NULL);
}

/* RFC 5041 5.2 leaves the STag and TO of an empty tagged message open. */
static void expect_aimed(const struct segment *got, uint32_t stag, uint64_t to)
{
	if (!got->len)
		return;
	expect_implied("stag", got->stag, stag);
	expect_implied("to", got->to, to);
}

static void expect_write(void)
{
	const struct posted *p = work_arg("write");
	const struct segment *got = take(WRITE, p ? &p->data : NULL);

	if (p)
		expect_aimed(got, p->work.stag, p->work.to);
}

static void expect_read_request(void)
{
	const struct posted *p = work_arg("read");
	const struct segment *got = take(READ_REQUEST, NULL);

	expect_fields("message.field", got, read_fields);
	if (p)
		expect_implied("size", got->read.size, p->data.len);
	if (p && p->data.len) {
		expect_implied("source-stag", got->read.stag, p->work.stag);
		expect_implied("source-to", got->read.to, p->work.to);
	}
}

/* Returns what the script takes the source of this Read to hold. */
static struct value source_of(const struct exchanged *request)
{
	const struct area *area = request->target;
	uint64_t at = area ? request->head.read.to - area->region.to : 0;
	size_t size = request->head.read.size;

	if (!size)
		return (struct value){ 0 };
	if (!area || at > area->region.len || size > area->region.len - at)
		script_error("that Read is not within a region, so give its data here");
	return (struct value){ .bytes = area->content + at, .len = size };
}

static void expect_read_response(void)
{
	const struct exchanged *request = request_arg(READ_REQUEST);
	struct value source = request && !given("data") ? source_of(request) : value_arg("data");
	const struct segment *got = take(READ_RESPONSE, request ? &source : NULL);

	if (request)
		expect_aimed(got, request->head.read.sink_stag, request->head.read.sink_to);
}

static void expect_atomic_request(void)
{
	bool adds = variant() == FETCH_ADD;
	const struct posted *p = work_arg(adds ? "fetch-add" : "compare-swap");
	const struct segment *got = take(ATOMIC_REQUEST, NULL);

	expect_implied("code", got->atomic.code, (uint64_t)variant());
	expect_fields("message.field", got, atomic_fields);
	expect_fields("message.field", got, adds ? fetch_add_fields : compare_swap_fields);
	if (!p)
		return;
	expect_implied("remote-stag", got->atomic.stag, p->work.stag);
	expect_implied("remote-to", got->atomic.to, p->work.to);
	expect_implied(adds ? "add" : "swap", got->atomic.data,
		       adds ? p->work.operand : p->work.swap);
	expect_implied("mask", got->atomic.mask, adds ? 0 : UINT64_MAX);
	if (adds)
		return;
	expect_implied("compare", got->atomic.compare, p->work.operand);
	expect_implied("compare-mask", got->atomic.compare_mask, UINT64_MAX);
}

static void expect_atomic_answer(void)
{
	const struct exchanged *request = request_arg(ATOMIC_REQUEST);
	struct segment *got = take(ATOMIC_RESPONSE, NULL);

	if (got->len != ATOMIC_RESPONSE_LEN)
		stop("atomic.length", "an Atomic Response of 12 bytes", segment_text(got));
	got->atomic.id = (uint32_t)unpack(got->data, 4);
	got->atomic.data = unpack(got->data + 4, 8);
	expect_fields("message.field", got, atomic_response_fields);
	if (request)
		expect_implied("id", got->atomic.id, request->head.atomic.id);
}

/* Which of a message's segments offended is the device's to say, so only a lone one is compared. */
static void expect_a_terminate(void)
{
	const struct exchanged *offender = object_arg("for");
	struct value causes = value_arg("a cause");

	await_terminate(peer_arg()->conn,
			offender && offender->segments == 1 ? &offender->head : NULL,
			(struct causes){ causes.object, causes.len });
}

static void expect_nothing(void)
{
	const struct peer *peer = peer_arg();
	struct link *link = peer->conn->link;
	size_t left = number_arg("ms", trial_settings.quiet_ms);

	for (const struct inbox *inbox = peer->inbox; inbox < peer->inbox + LANES; inbox++)
		if (inbox->first)
			stop("silence", "nothing", segment_text(&inbox->first->message.head));
	/* The wait goes in steps, since one as long as the timeout would count as a timeout. */
	do {
		unsigned int step = (unsigned int)smaller(left, trial_settings.quiet_ms);

		if (link_wait(link, 1, step))
			stop("silence", "nothing", hex_text(link->in, link->in_len));
		left -= step;
	} while (left && !link->end);
}

static void expect_raw(void)
{
	struct value raw = value_arg("the bytes");
	struct conn *c = peer_arg()->conn;

	if (!link_wait(c->link, raw.len, patience()))
		stop("message.data", hex_text(raw.bytes, raw.len), link_silence(c->link));
	expect_bytes("message.data", c->link->in, raw.bytes, raw.len);
	link_consume(c->link, raw.len);
	c->position_in += c->theirs.key ? raw.len : 0;
}

static void expect_still_alive(void)
{
	struct conn *c = peer_arg()->conn;

	/* The Send would land in that buffer, and a sound device would get the blame. */
	if (c->unreaped[RECEIVE_QUEUE])
		script_error("expect the completions of the earlier receives before this");
	expect_alive(c);
}

static const struct param payload_params[] = { { "data", .type = BYTES },
					       UP_TO("len", MAX_BYTES),
					       { 0 } };
static const struct param for_work[] = { { "for", .type = WORK }, { 0 } };
static const struct param for_message[] = { { "for", .type = MESSAGE }, { 0 } };

#define EXPECT(name, run, variant, ...)                        \
	{                                                      \
		name, run, MESSAGE, true, variant, .params = { \
			__VA_ARGS__,                           \
			segment_fields,                        \
			payload_params                         \
		}                                              \
	}

const struct command receive_commands[] = {
	EXPECT("expect send", expect_send, 0, for_work,
	       PARAMS(FLAG("solicited"), UP_TO("invalidate", UINT32_MAX))),
	EXPECT("expect write", expect_write, 0, for_work),
	EXPECT("expect read-request", expect_read_request, 0, for_work, read_fields),
	EXPECT("expect read-response", expect_read_response, 0, for_message),
	EXPECT("expect fetch-add", expect_atomic_request, FETCH_ADD, for_work, fetch_add_fields,
	       atomic_fields),
	EXPECT("expect compare-swap", expect_atomic_request, COMPARE_SWAP, for_work,
	       compare_swap_fields, atomic_fields),
	EXPECT("expect atomic-response", expect_atomic_answer, 0, for_message,
	       atomic_response_fields),
	EXPECT("expect immediate", expect_immediate, 0, PARAMS(FLAG("solicited"))),
	{ "expect terminate", expect_a_terminate, .on_connection = true,
	  .params = { PARAMS({ "a cause", WORD, .positional = true, .read = read_causes }),
		      for_message } },
	{ "expect silence", expect_nothing, .on_connection = true,
	  .params = { PARAMS(UP_TO("ms", HOUR_MS)) } },
	{ "expect raw", expect_raw, .on_connection = true,
	  .params = { PARAMS(
		  { "the bytes", BYTES, .least = 1, .most = MAX_BYTES, .positional = true }) } },
	{ "expect alive", expect_still_alive, .on_connection = true },
	{ 0 },
};
