/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * On hardware a datagram that has completed is on the wire. Ours may still need the process, so
 * even the ways of ending that run no destructor wait for it.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/abi.h"
#include "preload/nic.h"

static void (*next_exit)(int status);

/* A signal handler may call _exit(), but not dlsym(). */
__attribute__((constructor)) static void find_next_exit(void)
{
	next_exit = dlsym(RTLD_NEXT, "_exit");
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): it replaces the C library's */
EXPORT void _exit(int status)
{
	/* A child of vfork() or clone() still sees its parent's device. */
	if (nic.device && nic.owner == getpid())
		rnic_await_datagrams(nic.device);
	if (next_exit)
		next_exit(status);
	for (;;)
		syscall(SYS_exit_group, status);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): it replaces the C library's */
EXPORT void _Exit(int status)
{
	_exit(status);
}
