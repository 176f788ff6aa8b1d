/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds a string piece by piece, with the truncation rules of snprintf(). */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdarg.h>
#include <stdio.h>

#include "util/macros.h"

struct text {
	char *buffer;
	size_t size;
	size_t length; /* the length of the whole string, including what did not fit */
};

static inline PRINTF_LIKE(2, 3) void text_add(struct text *text, const char *format, ...)
{
	size_t room = text->length < text->size ? text->size - text->length : 0;
	va_list args;

	va_start(args, format);
	text->length +=
		(size_t)vsnprintf(room ? text->buffer + text->length : NULL, room, format, args);
	va_end(args);
}

#endif
