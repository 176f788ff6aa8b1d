/* SPDX-License-Identifier: BSD-2-Clause */
/* A build without liburing has this file in place of engine_uring.c. */
#include <errno.h>

#include "os/engine.h"

int os_ring_engine_open(struct os_engine **engine)
{
	return -ENOSYS;
}

const char *os_ring_engine_strerror(int err)
{
	return "softrnic was built without liburing";
}
