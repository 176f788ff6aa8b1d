/* SPDX-License-Identifier: BSD-2-Clause */
#include "warnings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int said;

bool catch_warnings(bool strict)
{
	unsetenv("SOFTRNIC_NO_WARNINGS");
	if (strict)
		setenv("SOFTRNIC_STRICT", "1", 1);
	said = memfd_create("stderr", 0);
	ck_assert_int_eq(dup2(said, STDERR_FILENO), STDERR_FILENO);
	return strict;
}

int count_in_stderr(const char *words)
{
	char text[4096] = { 0 };
	int count = 0;

	ck_assert_int_ge(pread(said, text, sizeof(text) - 1, 0), 0);
	for (const char *at = text; (at = strstr(at, words)); at++)
		count++;
	return count;
}
