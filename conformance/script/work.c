/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands that post work on the device, and those that expect it to complete. */
#include <string.h>

#include "call.h"

/* Without `len=`, a request takes `usual_len` bytes, or if that is 0 the rest of its region. */
static struct posted *new_request(enum work_queue queue, size_t usual_len)
{
	struct posted *p = trial_alloc(sizeof(*p));
	size_t len;

	p->conn = peer_arg()->conn;
	p->queue = queue;
	p->area = object_arg("a region");
	len = number_arg("len",
			 usual_len ? usual_len : p->area->region.len - place_arg(p->area, 0));
	p->at = place_arg(p->area, len);
	p->work.buffer = slice_of(p->area->region, p->at, len);
	p->data.bytes = memcpy(script_bytes(len), p->area->content + p->at, len);
	p->data.len = len;
	return_object(p);
	return p;
}

static void post_a_receive(void)
{
	struct posted *p = new_request(RECEIVE_QUEUE, 0);

	p->id = post_receive_into(p->conn, p->work.buffer);
}

static void post_operation(void)
{
	struct posted *p = new_request(SEND_QUEUE, variant() == ATOMIC_REQUEST ? 8 : 0);
	struct work *w = &p->work;

	w->op = given("invalidate")  ? "send-invalidate"
		: given("immediate") ? "write-immediate"
				     : strchr(running()->command->name, ' ') + 1;
	w->stag = (uint32_t)number_arg("invalidate", number_arg("stag", TESTER_STAG));
	w->to = number_arg("to", TESTER_TO);
	/* A command has at most one of these three. */
	w->operand = number_arg("add", 0) | number_arg("compare", 0) | number_arg("immediate", 0);
	w->swap = number_arg("swap", 0);
	w->solicited = flag_arg("solicited");
	w->fence = flag_arg("fence");
	p->id = post(p->conn, *w);
	peer_arg()->inbox[POSTED_WORK].owed += 1 + given("immediate");
}

static void post_invalidate(void)
{
	struct posted *p = trial_alloc(sizeof(*p));

	p->conn = peer_arg()->conn;
	p->queue = SEND_QUEUE;
	p->area = object_arg("a region");
	p->work = (struct work){ .op = "invalidate", .stag = p->area->region.stag };
	p->data.bytes = p->area->content;
	p->id = post(p->conn, p->work);
	return_object(p);
}

static void expect_reported(struct answer answer, const char *key, const char *check)
{
	if (given(key) && expect(check, answer_has(answer, key),
				 text("a completion that reports %s", key), "one that does not"))
		expect_equal(check, answer_number(answer, key), number_arg(key, 0));
}

static void expect_completion(void)
{
	struct posted *p = object_arg("a work request");
	struct value data = value_arg("data");
	struct completion done;

	if (data.len > p->data.len)
		script_error("%zu bytes do not fit that request's %zu", data.len, p->data.len);
	/* Verbs leave the length of any other completion open. */
	if (given("len") && p->queue != RECEIVE_QUEUE)
		script_error("only the completion of a receive has a length");
	done = expect_success(p->conn, p->queue);
	expect_equal("completion.order", done.id, p->id);
	if (p->queue == RECEIVE_QUEUE && (given("len") || given("data")))
		expect_equal("completion.length", done.len, number_arg("len", data.len));
	expect_reported(done.answer, "immediate", "completion.immediate");
	expect_reported(done.answer, "invalidated", "completion.invalidated");
	expect_content(p->area, p->at, data);
}

static void expect_failure(void)
{
	const struct posted *p = object_arg("a work request");

	expect_error(p->conn, p->queue);
}

static void expect_nothing_done(void)
{
	const struct posted *p = object_arg("a work request");

	expect_no_success(p->conn, p->queue);
}

static void arm(void)
{
	arm_for_solicited(peer_arg()->conn);
}

static void expect_event(void)
{
	expect_notified(variant());
}

#define A_REQUEST                                          \
	{                                                  \
		"a work request", WORK, .positional = true \
	}

static const struct param buffer_params[] = {
	A_REGION, UP_TO("at", UINT64_MAX), UP_TO("len", MAX_BYTES), { 0 }
};
static const struct param target_params[] = {
	UP_TO("stag", UINT32_MAX), UP_TO("to", UINT64_MAX), FLAG("fence"), { 0 }
};

#define POST(name, opcode, ...)                                                                    \
	{                                                                                          \
		name, post_operation, WORK, true, opcode, .params = { buffer_params, __VA_ARGS__ } \
	}

const struct command work_commands[] = {
	{ "post receive", post_a_receive, WORK, true, .params = { buffer_params } },
	POST("post send", SEND,
	     PARAMS(FLAG("solicited"), UP_TO("invalidate", UINT32_MAX), FLAG("fence"))),
	POST("post write", WRITE, target_params,
	     PARAMS(UP_TO("immediate", UINT32_MAX), FLAG("solicited"))),
	POST("post read", READ_REQUEST, target_params),
	POST("post fetch-add", ATOMIC_REQUEST, target_params, PARAMS(UP_TO("add", UINT64_MAX))),
	POST("post compare-swap", ATOMIC_REQUEST, target_params,
	     PARAMS(UP_TO("compare", UINT64_MAX), UP_TO("swap", UINT64_MAX))),
	{ "post invalidate", post_invalidate, WORK, true, .params = { PARAMS(A_REGION) } },
	{ "arm", arm, .on_connection = true },
	{ "expect completion", expect_completion,
	  .params = { PARAMS(A_REQUEST, { "data", .type = BYTES }, UP_TO("len", UINT32_MAX),
			     UP_TO("immediate", UINT32_MAX), UP_TO("invalidated", UINT32_MAX)) } },
	{ "expect error", expect_failure, .params = { PARAMS(A_REQUEST) } },
	{ "expect no-success", expect_nothing_done, .params = { PARAMS(A_REQUEST) } },
	{ "expect event", expect_event, .variant = true },
	{ "expect no-event", expect_event, .variant = false },
	{ 0 },
};
