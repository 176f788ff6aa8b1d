/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The program's close() takes this lock, so it must work wherever that does. Its holder runs no
 * signal handler and cannot be cancelled. It holds a process id, so a forked child can tell that a
 * thread of its parent's had it, and needs no fork handler.
 */
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"
#include "os/descriptors.h"
#include "os/linux/descriptor.h"
#include "os/platform.h"

/* Holds are short and seldom meet, so a waiter naps, and a release need not wake it. */
#define NAP_NS 20000

/* This process was the last to open or close a high descriptor. It is 0 if none are kept high. */
static _Atomic pid_t keeper;
static _Atomic pid_t holder;
static OS_THREAD_LOCAL bool is_held;

static void take(pid_t self)
{
	pid_t seen = 0;

	os_call_begin(true);
	while (!atomic_compare_exchange_strong(&holder, &seen, self)) {
		if (seen != self)
			continue;
		syscall(SYS_futex, &holder, FUTEX_WAIT_PRIVATE, self,
			&(struct timespec){ .tv_nsec = NAP_NS }, NULL, 0);
		seen = 0;
	}
	is_held = true;
}

void os_descriptors_unlock(void)
{
	is_held = false;
	holder = 0;
	os_call_end();
}

/* A child of vfork() shares our memory but not our descriptors, and so must leave both alone. */
bool os_descriptors_lock(void)
{
	pid_t self = keeper;

	if (!self || is_held || self != getpid())
		return false;
	take(self);
	return true;
}

bool descriptor_lock(void)
{
	if (!keeper || is_held)
		return false;
	keeper = getpid();
	take(keeper);
	return true;
}

pid_t descriptor_lock_holder(void)
{
	return is_held ? holder : 0;
}

bool descriptors_are_high(void)
{
	return keeper;
}

void descriptor_enable_lock(void)
{
	keeper = getpid();
}
