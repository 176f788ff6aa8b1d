/* SPDX-License-Identifier: BSD-2-Clause */
#include "json_syntax.h"

#include <ctype.h>
#include <stddef.h>

static const char *skip_space(const char *at)
{
	while (*at == ' ' || *at == '\n')
		at++;
	return at;
}

static const char *skip_word(const char *at, const char *word)
{
	while (at && *word)
		at = *at == *word++ ? at + 1 : NULL;
	return at;
}

static const char *skip_escape(const char *at)
{
	if (*at == '"' || *at == '\\')
		return at + 1;
	at = skip_word(at, "u");
	for (int i = 0; at && i < 4; i++)
		at = isxdigit((unsigned char)*at) ? at + 1 : NULL;
	return at;
}

static const char *skip_string(const char *at)
{
	for (at = skip_word(at, "\""); at && *at != '"';) {
		if (*at < ' ' || *at > '~' || *at == '<')
			return NULL;
		at = *at == '\\' ? skip_escape(at + 1) : at + 1;
	}
	return skip_word(at, "\"");
}

static const char *skip_digits(const char *at)
{
	const char *start = at;

	while (*at >= '0' && *at <= '9')
		at++;
	return at > start ? at : NULL;
}

static const char *skip_number(const char *at)
{
	at += *at == '-';
	at = *at == '0' ? at + 1 : skip_digits(at);
	return at && *at == '.' ? skip_digits(at + 1) : at;
}

static const char *skip_members(const char *at, const char *close)
{
	if (*skip_space(at) == *close)
		return skip_space(at) + 1;
	do {
		if (*close == '}')
			at = skip_word(skip_string(skip_space(at)), ":");
		at = at ? skip_json(at) : NULL;
		if (!at)
			return NULL;
		at = skip_space(at);
	} while (*at++ == ',');
	return skip_word(at - 1, close);
}

const char *skip_json(const char *text)
{
	text = skip_space(text);
	switch (*text) {
	case '{':
		return skip_members(text + 1, "}");
	case '[':
		return skip_members(text + 1, "]");
	case '"':
		return skip_string(text);
	case 't':
		return skip_word(text, "true");
	case 'f':
		return skip_word(text, "false");
	default:
		return skip_number(text);
	}
}
