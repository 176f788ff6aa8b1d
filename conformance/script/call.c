/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a script's statements, and hands each command its arguments. */
#include "call.h"

#include <inttypes.h>
#include <string.h>

#include "dice.h"
#include "expression.h"

enum {
	MAX_STEPS = 1000000 /* a trial keeps all that it has done, for the capture */
};

static struct {
	const struct statement *statement;
	struct peer *latest;
	uint64_t patterns;
} run;

const struct argument *argument_of(const struct statement *s, const char *name)
{
	const struct argument *a = s->arguments;

	while (a && strcmp(a->param->name, name) != 0)
		a = a->next;
	return a;
}

void check_range(const struct param *param, struct value value)
{
	if (param->type == NUMBER && (value.number < param->least || value.number > param->most))
		script_error("%s must be from %" PRIu64 " to %" PRIu64 ", not %" PRId64,
			     param->name, param->least, param->most, (int64_t)value.number);
	if (param->type == BYTES && param->most &&
	    (value.len < param->least || value.len > param->most))
		script_error("%s must have %s%" PRIu64 " bytes, not %zu", param->name,
			     param->least == param->most ? "" : "at most ", param->most, value.len);
}

const struct statement *running(void)
{
	return run.statement;
}

int variant(void)
{
	return run.statement->command->variant;
}

bool given(const char *name)
{
	return argument_of(run.statement, name);
}

struct value value_arg(const char *name)
{
	const struct argument *a = argument_of(run.statement, name);

	return a ? a->value : (struct value){ 0 };
}

uint64_t number_arg(const char *name, uint64_t otherwise)
{
	return given(name) ? value_arg(name).number : otherwise;
}

bool flag_arg(const char *name)
{
	return value_arg(name).number;
}

void *object_arg(const char *name)
{
	return value_arg(name).object;
}

struct peer *peer_arg(void)
{
	struct peer *peer = given("on") ? object_arg("on") : run.latest;

	if (!peer)
		script_error("there is no connection yet");
	return peer;
}

void return_value(struct value value)
{
	if (run.statement->result)
		run.statement->result->value = value;
}

void return_object(void *object)
{
	return_value((struct value){ .object = object });
}

struct peer *return_connection(struct conn *c)
{
	run.latest = trial_alloc(sizeof(*run.latest));
	run.latest->conn = c;
	return_object(run.latest);
	return run.latest;
}

uint8_t *pattern_arg(size_t len)
{
	struct dice dice = { given("seed") ? value_arg("seed").number : ~run.patterns++ };
	uint8_t *bytes = script_bytes(len);

	for (size_t i = 0; i < len; i++)
		bytes[i] = (uint8_t)(1 + below(&dice, 255));
	return bytes;
}

struct value payload_arg(size_t usual_len)
{
	size_t len = number_arg("len", usual_len);

	if (!given("data"))
		return (struct value){ .bytes = pattern_arg(len), .len = len };
	if (given("len") || given("seed"))
		script_error("data leaves no room for len or seed");
	return value_arg("data");
}

size_t place_arg(const struct area *area, size_t len)
{
	uint64_t at = number_arg("at", 0);

	if (at > area->region.len || len > area->region.len - at)
		script_error("%zu bytes at %" PRId64 " do not fit a region of %zu", len,
			     (int64_t)at, area->region.len);
	return at;
}

const struct exchanged *request_arg(enum opcode opcode)
{
	const struct exchanged *request = object_arg("for");

	if (request && request->head.opcode != opcode)
		script_error("for must name a message of this kind: %s", opcode_text(opcode));
	return request;
}

void set_fields(void *object, const struct param *fields)
{
	for (const struct param *f = fields; f->name; f++)
		if (given(f->name))
			set_field(object, f, value_arg(f->name).number);
}

static const char *field_text(const char *name, uint64_t value)
{
	return value < 65536 ? text("%s=%" PRIu64, name, value) : text("%s=%#" PRIx64, name, value);
}

void expect_field(const char *check, const char *name, uint64_t got, uint64_t expected)
{
	if (got != expected)
		expect(check, false, field_text(name, expected), field_text(name, got));
}

void expect_fields(const char *check, const void *object, const struct param *fields)
{
	for (const struct param *f = fields; f->name; f++)
		if (given(f->name))
			expect_field(check, f->name, property_of(object, f).number,
				     value_arg(f->name).number);
}

size_t choice_of(const char *word, const char *const *choices)
{
	const char *all = "";

	for (size_t i = 0; choices[i]; i++) {
		if (!strcasecmp(word, choices[i]))
			return i;
		all = text("%s%s%s", all, !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	script_error("expected %s, not \"%.40s\"", all, word);
}

/* Begins the loop's next round, or leaves it. Returns the statement that comes next. */
static struct statement *next_round(struct statement *repeat, const struct statement *end)
{
	if (repeat->round == repeat->rounds)
		return end->next;
	if (repeat->result)
		repeat->result->value.number = repeat->round;
	repeat->round++;
	return repeat->next;
}

static struct statement *step(struct statement *s)
{
	run.statement = s;
	for (struct argument *a = s->arguments; a; a = a->next) {
		a->value = evaluate(a->expression);
		check_range(a->param, a->value);
	}
	if (s->command->run)
		s->command->run();
	if (!s->partner)
		return s->next;
	if (s->command->variant == END)
		return next_round(s->partner, s);
	s->round = 0;
	s->rounds = number_arg("a count", 0);
	return next_round(s, s->partner);
}

void script_run(const char *path, const char *source)
{
	struct script script;
	const char *problem = script_parse(&script, path, source);
	size_t steps = 0;

	if (problem)
		script_error("%s", problem);
	run.latest = NULL;
	run.patterns = 0;
	for (struct statement *s = script.first; s; s = step(s)) {
		trial_is_at(text("%s:%u", path, s->line));
		if (++steps > MAX_STEPS)
			script_error("a script may run at most %d statements", MAX_STEPS);
	}
}
