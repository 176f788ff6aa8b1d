/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads JSON where it lies. A value is a pointer to its first character, in a text that has passed
 * json_is_plain(). NULL stands for one that is missing. A value that is missing, or of another type
 * than the caller expects, reads as empty or as 0.
 */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Returns whether the @length bytes of @text, which a NUL follows, are one object that is safe to
 * print. It must be all printable ASCII, with no space between tokens, and no escape but \" and \\.
 */
bool json_is_plain(const char *text, size_t length);

const char *json_member(const char *object, const char *key);
/* These two step through an array, and give NULL at its end. */
const char *json_first(const char *array);
const char *json_next(const char *element);
size_t json_count(const char *array);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @each */
#define json_for_each(each, array) \
	for (const char *each = json_first(array); each; each = json_next(each))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each of these reads the member @key of @object. */
uint64_t json_number(const char *object, const char *key);
bool json_is_true(const char *object, const char *key);

/* A string that is longer than this is cut short. */
struct json_text {
	char text[1536];
};

struct json_text json_text(const char *object, const char *key);

#endif
