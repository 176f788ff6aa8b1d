/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/environment.h"

#include <errno.h>
#include <stdlib.h>

const char *os_getenv(const char *name)
{
	return secure_getenv(name);
}

int os_setenv(const char *name, const char *value)
{
	return setenv(name, value, 1) ? -errno : 0;
}
