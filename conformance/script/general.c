/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands that touch no connection: a script's heading, loops, conditions and pauses. */
#include <string.h>

#include "call.h"
#include "expression.h"

enum {
	MAX_TEXT = 300
};

static struct value read_section(const char *word)
{
	size_t len = strlen(word);

	if (strspn(word, "0123456789") != 4 || *word == '0' || word[4] != '/' || len < 6 ||
	    len > 20 || word[5 + strspn(word + 5, "0123456789.ABCDEF")])
		script_error("expected an RFC and its section, such as 5041/7.1, not \"%.40s\"",
			     word);
	return (struct value){ .bytes = (const uint8_t *)word, .len = len };
}

static void assign(void)
{
	return_value(value_arg("a value"));
}

static void require(void)
{
	struct value why = value_arg("a reason");

	if (!flag_arg("a condition"))
		skip("%.*s", (int)why.len, (const char *)why.bytes);
}

static void expect_that(void)
{
	if (!flag_arg("a condition"))
		expect("script.condition", false, "that the condition holds",
		       condition_text(running()->arguments->expression));
}

static void wait_a_while(void)
{
	pause_ms((unsigned int)number_arg("milliseconds", 0));
}

const struct command assignment = {
	"=", assign, .params = { PARAMS({ "a value", NOTHING, .positional = true }) }
};

const struct command general_commands[] = {
	{ "about", .variant = ABOUT,
	  .params = { PARAMS(POSITIONAL("a sentence", BYTES, MAX_TEXT)) } },
	{ "rfc", .variant = RFC,
	  .params = { PARAMS({ "a section", WORD, .positional = true, .read = read_section },
			     FLAG("should")) } },
	{ "version", .variant = VERSION,
	  .params = { PARAMS(POSITIONAL("a number", NUMBER, UINT64_MAX)) } },
	{ "repeat", .result = NUMBER, .variant = REPEAT,
	  .params = { PARAMS(POSITIONAL("a count", NUMBER, UINT32_MAX)) } },
	{ "end", .variant = END },
	{ "require", require,
	  .params = { PARAMS(POSITIONAL("a condition", NUMBER, UINT64_MAX),
			     POSITIONAL("a reason", BYTES, MAX_TEXT)) } },
	{ "wait", wait_a_while, .params = { PARAMS(POSITIONAL("milliseconds", NUMBER, HOUR_MS)) } },
	{ "expect that", expect_that,
	  .params = { PARAMS(POSITIONAL("a condition", NUMBER, UINT64_MAX)) } },
	{ 0 },
};
