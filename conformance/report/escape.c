/* SPDX-License-Identifier: BSD-2-Clause */
#include "escape.h"

#include <string.h>

#include "../tester/text_file.h"

static void print_escaped(FILE *to, const char *special, const char *string)
{
	for (const unsigned char *at = (const unsigned char *)valid_utf8(string); *at; at++) {
		/* In UTF-8, these two bytes are one of the controls U+0080 to U+009F. */
		bool high_control = at[0] == 0xc2 && at[1] < 0xa0;

		if (*at < ' ' || *at == 0x7f || high_control)
			fputc('?', to);
		else if (strchr(special, *at))
			fprintf(to, "&#%d;", *at);
		else
			fputc(*at, to);
		at += high_control;
	}
}

static void print(FILE *to, const char *special, const char *format, va_list args)
{
	while (*format) {
		if (!strncmp(format, "%s", strlen("%s"))) {
			print_escaped(to, special, va_arg(args, const char *));
			format += strlen("%s");
		} else if (!strncmp(format, "%zu", strlen("%zu"))) {
			fprintf(to, "%zu", va_arg(args, size_t));
			format += strlen("%zu");
		} else {
			fputc(*format++, to);
		}
	}
}

void html(FILE *to, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print(to, "<>&\"'", format, args);
	va_end(args);
}

void plain(FILE *to, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print(to, "", format, args);
	va_end(args);
}
