/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/thread.h"

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE_NS 100000

/* The first version of the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

int io_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, old;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return -err;
}

int io_thread_call(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	void *result;
	int err = io_thread_start(&thread, run, argument);

	if (!err)
		err = -pthread_join(thread, &result);
	return err ? err : (int)(intptr_t)result;
}

/*
 * A program may spin on memory, on this very core, for a Write that this thread must place. Since
 * Linux 6.12 a thread with a shorter time slice preempts it on waking. That takes no privilege,
 * and older kernels ignore the request.
 */
static void ask_for_short_slice(void)
{
	struct scheduling scheduling = { 0 };

	if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) ||
	    scheduling.policy != SCHED_OTHER)
		return;
	scheduling.runtime = SHORTEST_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

void io_thread_prepare(void)
{
	pthread_setname_np(pthread_self(), "softrnic");
	ask_for_short_slice();
}
