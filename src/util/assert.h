/* SPDX-License-Identifier: BSD-2-Clause */
/* ASSERT() stops the process at a bug in the library, in builds with the option "assertions". */
#ifndef UTIL_ASSERT_H
#define UTIL_ASSERT_H

#include <stdio.h>
#include <stdlib.h>

#include "config.h"

#ifdef SOFTRNIC_ASSERTIONS

static inline _Noreturn void assertion_failed(const char *file, int line, const char *condition)
{
	fprintf(stderr, "softrnic: %s:%d: assertion failed: %s\n", file, line, condition);
	abort();
}

/* The condition must have no side effect, and must not depend on what a peer or a program does. */
#define ASSERT(condition) ((condition) ? (void)0 : assertion_failed(__FILE__, __LINE__, #condition))

#else

/* The compiler still checks the condition, but the program never evaluates it. */
#define ASSERT(condition) ((void)(0 && (condition)))

#endif

#endif
