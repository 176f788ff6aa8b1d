/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/fork.h"

#include <pthread.h>

int os_fork_hook(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
	return -pthread_atfork(before, in_parent, in_child);
}
