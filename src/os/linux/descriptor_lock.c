/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The program's close() takes this lock, so it must work wherever that does. Its holder runs no
 * signal handler and cannot be cancelled. It holds a process id, so a forked child can tell that a
 * thread of its parent's had it, and needs no fork handler.
 */
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/descriptors.h"
#include "os/linux/descriptor.h"
#include "os/thread.h"

/* Holds are short and seldom meet, so a waiter naps, and a release need not wake it. */
#define NAP_NS 20000

/* This process was the last to open or close a high descriptor. It is 0 if none are kept high. */
static _Atomic pid_t keeper;
static _Atomic pid_t holder;
static OS_THREAD_LOCAL bool is_held;

/* The holder gets these back as it releases the lock. */
static sigset_t saved_mask;
static int saved_cancel_state;

static void take(pid_t self)
{
	pid_t seen = 0;
	sigset_t all, mask;
	int cancel_state;

	os_thread_forbid_cancel(&cancel_state);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &mask);
	while (!atomic_compare_exchange_strong(&holder, &seen, self)) {
		if (seen != self)
			continue;
		syscall(SYS_futex, &holder, FUTEX_WAIT_PRIVATE, self,
			&(struct timespec){ .tv_nsec = NAP_NS }, NULL, 0);
		seen = 0;
	}
	is_held = true;
	saved_mask = mask;
	saved_cancel_state = cancel_state;
}

void os_descriptors_unlock(void)
{
	int cancel_state = saved_cancel_state;
	sigset_t mask = saved_mask;

	is_held = false;
	holder = 0;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	os_thread_restore_cancel(cancel_state);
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
