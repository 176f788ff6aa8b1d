/* SPDX-License-Identifier: BSD-2-Clause */
/* Catches what the device says on stderr, for the tests of its warnings. */
#ifndef TEST_PRELOAD_WARNINGS_H
#define TEST_PRELOAD_WARNINGS_H

#include "fixture.h"

/* Call this before the device is opened. It returns @strict, which it makes the device. */
bool catch_warnings(bool strict);
int count_in_stderr(const char *words);

#define expect_no_warning() ck_assert_int_eq(count_in_stderr("not portable"), 0)
#define expect_warning(words) ck_assert_int_eq(count_in_stderr(words), 1)

#endif
