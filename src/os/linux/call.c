/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/call.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/platform.h"
#include "util/macros.h"

/*
 * This is the part of a sigset_t that the kernel uses. The mask in a signal's context is no longer,
 * and a library that is loaded with dlopen() has little room for thread-local variables.
 */
struct signals {
	unsigned char bits[NSIG / CHAR_BIT];
};

struct call {
	unsigned int depth;
	int cancel_state, cancel_type; /* The thread gets these back after the outermost call. */
	unsigned int blocking_depth;   /* The call at this depth has blocked signals, unless 0. */
	struct signals blocked;
	bool has_postponed;
	struct signals postponed; /* These stay blocked until the outermost call ends. */
};

/* Only this thread and its handlers use it, so the compiler's order is all that matters. */
static OS_THREAD_LOCAL volatile struct call call;

/* The thread's own instruction raises these, so they cannot wait. */
static const int synchronous[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT };

static sigset_t asynchronous_signals(void)
{
	sigset_t set;

	sigfillset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(synchronous); i++)
		sigdelset(&set, synchronous[i]);
	return set;
}

/* Adds the signals of @set to @mask, and returns those that it lacked. */
static struct signals add_to_mask(sigset_t *mask, const sigset_t *set)
{
	unsigned char *bits = (unsigned char *)mask;
	struct signals added;

	for (size_t i = 0; i < sizeof(added.bits); i++) {
		added.bits[i] = ((const unsigned char *)set)[i] & ~bits[i];
		bits[i] |= added.bits[i];
	}
	return added;
}

static struct signals block(void)
{
	sigset_t set = asynchronous_signals(), before;

	pthread_sigmask(SIG_BLOCK, &set, &before);
	return add_to_mask(&before, &set);
}

/* The handlers that now run must not change the errno of the call that is ending. */
static void unblock(struct signals signals)
{
	int saved = errno;
	sigset_t set;

	sigemptyset(&set);
	memcpy(&set, signals.bits, sizeof(signals.bits));
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	errno = saved;
}

/*
 * glibc cancels an asynchronous thread with a signal. One that is already on its way would strike
 * within any later system call, although cancellation is disabled by then. A cancellation point
 * waits for that signal, and here the thread still holds nothing.
 */
static int defer_cancellation(void)
{
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	if (type != PTHREAD_CANCEL_DEFERRED)
		poll(NULL, 0, 0);
	return type;
}

static void begin_outermost(void)
{
	int type = defer_cancellation(), state;

	call.depth = 1;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	call.cancel_state = state;
	call.cancel_type = type;
}

void os_call_begin(bool block_signals)
{
	if (call.depth)
		call.depth++;
	else
		begin_outermost();
	if (block_signals && !call.blocking_depth) {
		call.blocked = block();
		call.blocking_depth = call.depth;
	}
}

/* A handler may never return, so the signals are let in only once the thread is in no call. */
static void leave_to(unsigned int depth)
{
	bool unblocks = call.blocking_depth > depth;
	int type = call.cancel_type;

	if (unblocks)
		call.blocking_depth = 0;
	if (!depth)
		pthread_setcancelstate(call.cancel_state, NULL);
	call.depth = depth;
	if (unblocks)
		unblock(call.blocked);
	if (depth)
		return;
	if (call.has_postponed) {
		call.has_postponed = false;
		unblock(call.postponed);
	}
	if (type != PTHREAD_CANCEL_DEFERRED)
		pthread_setcanceltype(type, NULL);
}

/*
 * A thread that is cancelled in its sleep has left all its calls. In a build with -fexceptions, it
 * still runs the cleanups that end them.
 */
void os_call_end(void)
{
	if (call.depth)
		leave_to(call.depth - 1);
}

int os_call_sleep(int (*sleep)(void *argument), void *argument, bool cancellable)
{
	unsigned int depth = call.depth, blocking_depth = call.blocking_depth;
	int state = call.cancel_state, type = call.cancel_type, result;

	if (!depth)
		return sleep(argument);
	if (!cancellable) {
		call.cancel_state = PTHREAD_CANCEL_DISABLE;
		call.cancel_type = PTHREAD_CANCEL_DEFERRED;
	}
	leave_to(0);
	result = sleep(argument);
	os_call_begin(blocking_depth);
	call.cancel_state = state;
	call.cancel_type = type;
	call.depth = depth;
	call.blocking_depth = blocking_depth;
	return result;
}

/*
 * The signal goes back to the kernel, and stays blocked when the handler returns. The kernel then
 * delivers it afresh, with the information, the mask and the stack that its action asks for. The
 * other signals are blocked with it, so that none of their handlers runs while that mask is undone.
 */
bool os_call_postpone_signal(int signal, void *info, void *context)
{
	int saved = errno;
	sigset_t set, before;
	bool queued;

	if (!call.depth || !info || !context)
		return false;
	set = asynchronous_signals();
	if (sigismember(&set, signal) != 1)
		return false;
	/* Under SA_NODEFER the signal would otherwise come again within this handler. */
	pthread_sigmask(SIG_BLOCK, &set, &before);
	queued = !syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info);
	if (queued) {
		call.postponed = add_to_mask(&((ucontext_t *)context)->uc_sigmask, &set);
		call.has_postponed = true;
	} else {
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	}
	errno = saved;
	return queued;
}
