/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns a script's text into statements, and checks all that can be known without a device. */
#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#include "call.h"
#include "expression.h"

enum {
	MAX_SCRIPT_BYTES = 256 << 20,
	MAX_NESTING = 16
};

static const struct command *const tables[] = {
	general_commands,  startup_commands, memory_commands,  work_commands,
	transmit_commands, receive_commands, segment_commands,
};

static const struct param on_param[] = { { "on", .type = CONNECTION }, { 0 } };

static struct parser {
	bool busy;
	jmp_buf failure;
	const char *problem;
	struct script *script;
	struct statement **end;
	unsigned int line;
	struct cursor cursor;
	bool connected, acts;
	size_t bytes_used, depth;
	struct loop {
		struct statement *repeat;
		struct variable *outer_variables;
	} loops[MAX_NESTING];
} parser;

void script_error(const char *format, ...)
{
	/* This is no fault of the device's, so it fails even a script about a SHOULD. */
	static const struct rule rule = { "script.error", SCRIPT_SECTION, MUST };
	va_list args;

	va_start(args, format);
	parser.problem = vtext(format, args);
	va_end(args);
	if (parser.busy)
		longjmp(parser.failure, 1);
	judge(&rule, false, "a statement that can be carried out", parser.problem);
	stop(rule.check, "", "");
}

uint8_t *script_bytes(size_t len)
{
	if (len > MAX_BYTES)
		script_error("a value may have at most %d bytes", MAX_BYTES);
	parser.bytes_used += len;
	if (parser.bytes_used > MAX_SCRIPT_BYTES)
		script_error("a script may use at most %d MiB of data in all",
			     MAX_SCRIPT_BYTES >> 20);
	return trial_alloc(len);
}

/* The names of commands and parameters may hold hyphens, and their case does not matter. */
static size_t keyword_length(const char *at)
{
	size_t len = 0;

	while (isalnum((unsigned char)at[len]) || (len && at[len] && strchr("-_", at[len])))
		len++;
	return len;
}

static bool is_keyword(const char *at, const char *keyword, size_t len)
{
	return keyword_length(at) == len && !strncasecmp(at, keyword, len);
}

/* Returns what follows the "=" behind the `len` characters at the cursor, or NULL. */
static const char *after_equals(size_t len)
{
	const char *at = parser.cursor.at + len;

	at += blanks_length(at);
	return len && at[0] == '=' && at[1] != '=' ? at + 1 : NULL;
}

static const char *add_choice(const char *choices, const char *word, size_t len)
{
	const char *item = text(" %.*s,", (int)len, word);

	return strstr(choices, item) ? choices : text("%s%s", choices, item);
}

/* Names the words that could have stood here: second words if the first is known, else first. */
static _Noreturn void refuse_command(const char *family, size_t family_len)
{
	const char *choices = "";

	for (size_t i = 0; i < LENGTH_OF(tables); i++) {
		for (const struct command *c = tables[i]; c->name; c++) {
			const char *second = strchr(c->name, ' ');

			if (!family)
				choices = add_choice(choices, c->name, strcspn(c->name, " "));
			else if (second && is_keyword(c->name, family, family_len))
				choices = add_choice(choices, second + 1, strlen(second + 1));
		}
	}
	script_error("expected %s, not %s; there are%.*s",
		     family ? text("what to %.*s", (int)family_len, family) : "a command",
		     next_text(&parser.cursor), (int)strlen(choices) - 1, choices);
}

static const struct command *read_command(bool assigns)
{
	struct cursor *line = &parser.cursor;
	const char *first, *second, *family = NULL;
	size_t len;

	at_end(line);
	first = line->at;
	len = keyword_length(first);
	second = first + len + blanks_length(first + len);
	for (size_t i = 0; i < LENGTH_OF(tables); i++) {
		for (const struct command *c = tables[i]; c->name; c++) {
			const char *rest = strchrnul(c->name, ' ');

			if (!is_keyword(first, c->name, (size_t)(rest - c->name)))
				continue;
			family = c->name;
			line->at = second;
			if (!*rest)
				return c;
			if (is_keyword(second, rest + 1, strlen(rest + 1))) {
				line->at += strlen(rest + 1);
				return c;
			}
		}
	}
	if (assigns && !family &&
	    (!len || !isalpha((unsigned char)*first) || first[1] == '"' ||
	     find_variable(line, first, name_length(first))))
		return &assignment;
	refuse_command(family, len);
}

static const struct param *named_param(const struct command *command, const char *at)
{
	if (command->on_connection && is_keyword(at, on_param->name, strlen(on_param->name)))
		return on_param;
	for (size_t i = 0; i < PARAM_LISTS; i++)
		for (const struct param *p = command->params[i]; p && p->name; p++)
			if (!p->positional && is_keyword(at, p->name, strlen(p->name)))
				return p;
	return NULL;
}

/* A command's positional parameters begin its first list. */
static const struct param *next_positional(const struct statement *s)
{
	for (const struct param *p = s->command->params[0]; p && p->positional; p++)
		if (!argument_of(s, p->name))
			return p;
	return NULL;
}

static const struct expression *constant_of(enum type type, struct value value)
{
	struct expression *e = trial_alloc(sizeof(*e));

	e->type = type;
	e->constant = value;
	return e;
}

static const struct expression *read_value(const struct param *param)
{
	struct cursor *line = &parser.cursor;
	const struct expression *e;

	if (at_end(line))
		script_error("%s needs a value", param->name);
	if (param->type == WORD) {
		const char *word = line->at;

		while (*line->at && *line->at != '#' && !blanks_length(line->at))
			line->at++;
		return constant_of(WORD, param->read(text("%.*s", (int)(line->at - word), word)));
	}
	e = read_expression(line);
	if (param->type != NOTHING && e->type != param->type)
		script_error("%s must be %s, not %s", param->name, type_text(param->type),
			     type_text(e->type));
	if (is_constant(e))
		check_range(param, e->constant);
	return e;
}

static _Noreturn void refuse_argument(const struct command *command)
{
	const char *names = names_text(command->params, PARAM_LISTS);

	if (command->on_connection)
		names = text("%s%s%s", names, *names ? ", " : "", on_param->name);
	script_error("\"%s\" does not take %s%s%s", command->name, next_text(&parser.cursor),
		     *names ? "; it takes " : "", names);
}

static void read_argument(struct statement *s)
{
	struct cursor *line = &parser.cursor;
	size_t len = keyword_length(line->at);
	const struct param *named = named_param(s->command, line->at);
	const struct param *positional = next_positional(s);
	const char *value = after_equals(len);
	struct argument *a = trial_alloc(sizeof(*a)), **end = &s->arguments;

	if (!value && positional && (!named || find_variable(line, line->at, len))) {
		a->param = positional;
		a->expression = read_value(positional);
	} else if (!named) {
		refuse_argument(s->command);
	} else if (argument_of(s, named->name)) {
		script_error("%s is given twice", named->name);
	} else if (!value && (named->type != NUMBER || named->most != 1)) {
		script_error("%s needs a value, as in %s=...", named->name, named->name);
	} else {
		line->at = value ? value : line->at + len;
		a->param = named;
		a->expression = value ? read_value(named)
				      : constant_of(NUMBER, (struct value){ .number = 1 });
	}
	while (*end)
		end = &(*end)->next;
	*end = a;
}

static struct variable *bind_variable(const char *name, enum type type)
{
	struct variable *v = find_variable(&parser.cursor, name, strlen(name));

	if (v && (v->type != type || type == DEVICE))
		script_error("\"%s\" is %s already; choose another name", name, type_text(v->type));
	if (v)
		return v;
	v = trial_alloc(sizeof(*v));
	*v = (struct variable){ .next = parser.cursor.variables, .name = name, .type = type };
	return parser.cursor.variables = v;
}

static struct value heading_value(const struct statement *s)
{
	for (const struct argument *a = s->arguments; a; a = a->next)
		if (!is_constant(a->expression))
			script_error("\"%s\" cannot use a variable", s->command->name);
	return argument_of(s, s->command->params[0]->name)->expression->constant;
}

static const char *heading_text(const struct statement *s, const char *earlier)
{
	struct value value = heading_value(s);

	if (earlier)
		script_error("\"%s\" is given twice", s->command->name);
	return text("%.*s", (int)value.len, (const char *)value.bytes);
}

/* What a loop names ends with it, since a loop that runs no round would leave it unset. */
static void take_structure(struct statement *s)
{
	struct script *script = parser.script;
	const struct argument *should = argument_of(s, "should");

	switch ((enum structure)s->command->variant) {
	case ABOUT:
		script->about = heading_text(s, script->about);
		break;
	case RFC:
		script->section = heading_text(s, script->section);
		script->level = should && should->expression->constant.number ? SHOULD : MUST;
		break;
	case VERSION:
		if (heading_value(s).number != 1)
			script_error("this tester knows only version 1 of the language");
		break;
	case REPEAT:
		if (parser.depth == MAX_NESTING)
			script_error("loops may be at most %d deep", MAX_NESTING);
		parser.loops[parser.depth++] = (struct loop){ s, parser.cursor.variables };
		break;
	case END:
		if (!parser.depth)
			script_error("this \"end\" has no \"repeat\"");
		s->partner = parser.loops[--parser.depth].repeat;
		s->partner->partner = s;
		parser.cursor.variables = parser.loops[parser.depth].outer_variables;
		break;
	}
}

static void read_statement(void)
{
	struct cursor *line = &parser.cursor;
	struct statement *s = trial_alloc(sizeof(*s));
	size_t len = name_length(line->at);
	const char *name = after_equals(len) ? text("%.*s", (int)len, line->at) : NULL;
	const struct param *missing;
	enum type result;

	if (name)
		line->at = after_equals(len);
	else if (after_equals(keyword_length(line->at)))
		script_error("a name has only letters, digits and \"_\", and begins with no digit");
	s->line = parser.line;
	s->command = read_command(name);
	while (!at_end(line))
		read_argument(s);
	missing = next_positional(s);
	if (missing && !missing->optional)
		script_error("\"%s\" needs %s", s->command->name, missing->name);
	if (s->command->on_connection && !parser.connected)
		script_error("there is no connection yet; begin with open, dial or be-dialled");
	parser.connected |= s->command->result == CONNECTION;
	parser.acts |= s->command->run && s->command != &assignment;
	if (!s->command->run)
		take_structure(s);
	/* A parameter of no type takes any, and gives it to the result. */
	result = s->arguments && s->arguments->param->type == NOTHING
			 ? s->arguments->expression->type
			 : s->command->result;
	if (name && result == NOTHING)
		script_error("\"%s\" has no result to name", s->command->name);
	if (name)
		s->result = bind_variable(name, result);
	*parser.end = s;
	parser.end = &s->next;
}

static void read_lines(const char *source)
{
	bind_variable("device", DEVICE);
	while (*source) {
		size_t len = strcspn(source, "\n");

		parser.line++;
		parser.cursor.at = memcpy(trial_alloc(len + 1), source, len);
		if (!at_end(&parser.cursor))
			read_statement();
		source += len + (source[len] == '\n');
	}
	if (parser.depth) {
		parser.line = parser.loops[parser.depth - 1].repeat->line;
		script_error("this \"repeat\" has no \"end\"");
	}
	parser.line += !parser.line;
	if (!parser.acts)
		script_error("the script does nothing");
}

const char *script_parse(struct script *script, const char *path, const char *source)
{
	*script = (struct script){ .path = path };
	parser = (struct parser){ .busy = true, .script = script, .end = &script->first };
	if (!setjmp(parser.failure))
		read_lines(source);
	parser.busy = false;
	return parser.problem ? text("%s:%u: %s", path, parser.line, parser.problem) : NULL;
}
