/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/random.h"

#include <errno.h>
#include <sys/random.h>

int os_random(void *bytes, size_t length)
{
	return getentropy(bytes, length) ? -errno : 0;
}
