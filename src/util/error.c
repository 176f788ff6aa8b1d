/* SPDX-License-Identifier: BSD-2-Clause */
#include "util/error.h"

#include <softrnic/base.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[RNIC_SENTENCE_MAX];

void set_last_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(last_error, sizeof(last_error), format, args);
	va_end(args);
}

int fail_errno(int err, const char *what)
{
	return fail(err, "%s: %s%s", what, strerror(-err),
		    err == -EMFILE ? "; raise ulimit -n" : "");
}

const char *rnic_last_error(void)
{
	return last_error;
}
