/* SPDX-License-Identifier: BSD-2-Clause */
#include "cli/json.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 16

/* Each of these returns what follows the thing at @at, or NULL if that is not well formed. */

static const char *skip_string(const char *at)
{
	if (*at != '"')
		return NULL;
	for (at++; *at != '"'; at++) {
		if (*at < ' ' || *at > '~')
			return NULL;
		if (*at == '\\' && *++at != '"' && *at != '\\')
			return NULL;
	}
	return at + 1;
}

static const char *skip_digits(const char *at)
{
	const char *start = at;

	while (*at >= '0' && *at <= '9')
		at++;
	return at == start ? NULL : at;
}

static const char *skip_number(const char *at)
{
	at += *at == '-';
	at = *at == '0' ? at + 1 : skip_digits(at);
	return at && *at == '.' ? skip_digits(at + 1) : at;
}

static const char *skip_scalar(const char *at)
{
	static const char *const words[] = { "null", "true", "false", NULL };

	if (*at == '"')
		return skip_string(at);
	for (const char *const *word = words; *word; word++)
		if (*at == **word && strncmp(at, *word, strlen(*word)) == 0)
			return at + strlen(*word);
	return skip_number(at);
}

static const char *skip_key(const char *at)
{
	at = skip_string(at);
	return at && *at == ':' ? at + 1 : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it */
static const char *skip_value(const char *at, int depth)
{
	char closer = *at == '{' ? '}' : ']';

	if (*at != '{' && *at != '[')
		return skip_scalar(at);
	if (depth == MAX_DEPTH)
		return NULL;
	if (at[1] == closer)
		return at + 2;
	do {
		at = closer == '}' ? skip_key(at + 1) : at + 1;
		at = at ? skip_value(at, depth + 1) : NULL;
	} while (at && *at == ',');
	return at && *at == closer ? at + 1 : NULL;
}

bool json_is_plain(const char *text, size_t length)
{
	return *text == '{' && skip_value(text, 0) == text + length;
}

const char *json_next(const char *element)
{
	const char *after = skip_value(element, 0);

	return *after == ',' ? after + 1 : NULL;
}

const char *json_member(const char *object, const char *key)
{
	size_t length = strlen(key);

	if (!object || *object != '{' || object[1] == '}')
		return NULL;
	for (const char *at = object + 1; at; at = json_next(skip_key(at)))
		if (strncmp(at + 1, key, length) == 0 && at[1 + length] == '"')
			return skip_key(at);
	return NULL;
}

const char *json_first(const char *array)
{
	return array && *array == '[' && array[1] != ']' ? array + 1 : NULL;
}

size_t json_count(const char *array)
{
	size_t count = 0;

	json_for_each(each, array)
		count++;
	return count;
}

uint64_t json_number(const char *object, const char *key)
{
	const char *value = json_member(object, key);

	return value && skip_digits(value) ? strtoull(value, NULL, 10) : 0;
}

bool json_is_true(const char *object, const char *key)
{
	const char *value = json_member(object, key);

	return value && *value == 't';
}

struct json_text json_text(const char *object, const char *key)
{
	const char *at = json_member(object, key);
	struct json_text string = { "" };

	if (!at || *at++ != '"')
		return string;
	for (size_t i = 0; *at != '"' && i < sizeof(string.text) - 1; i++) {
		at += *at == '\\';
		string.text[i] = *at++;
	}
	return string;
}
