/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/environment.h"

#include <stdlib.h>

const char *os_getenv(const char *name)
{
	return secure_getenv(name);
}
