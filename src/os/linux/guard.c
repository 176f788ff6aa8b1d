/* SPDX-License-Identifier: BSD-2-Clause */
#include "os/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "os/platform.h"

struct attempt {
	struct os_guard *guard;
	sigjmp_buf escape;
};

static OS_THREAD_LOCAL struct attempt *volatile current;
static OS_THREAD_LOCAL bool takes_faults;

static atomic_bool left_to_program;
static struct sigaction replaced_segv, replaced_bus;

/* A signal that a process has sent has a code of 0 or less. */
static bool is_fault(int signal, const siginfo_t *info)
{
	return (signal == SIGSEGV || signal == SIGBUS) && info && info->si_code > 0;
}

void os_guard_catch(int signal, void *info, void *context)
{
	struct attempt *attempt = current;
	uintptr_t page_size, page;

	if (!attempt || !context || !is_fault(signal, info))
		return;
	/* Some processors report only the page. */
	page_size = (uintptr_t)getpagesize();
	page = (uintptr_t)((siginfo_t *)info)->si_addr / page_size * page_size;
	if (!attempt->guard->covers(attempt->guard, page, page + page_size))
		return;
	/* The jump does not restore the mask, since saving that would cost every access a call. */
	pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
	siglongjmp(attempt->escape, 1);
}

/* The kernel kills the process for a fault whose signal is blocked, whatever its action is. */
static void take_faults(void)
{
	sigset_t faults;

	sigemptyset(&faults);
	sigaddset(&faults, SIGSEGV);
	sigaddset(&faults, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
	takes_faults = true;
}

void os_guard_note_mask(void)
{
	takes_faults = false;
}

bool os_guard_run(struct os_guard *guard, void (*access)(void *argument), void *argument)
{
	struct attempt attempt;

	if (!takes_faults)
		take_faults();
	attempt.guard = guard;
	if (sigsetjmp(attempt.escape, 0)) {
		current = NULL;
		return false;
	}
	current = &attempt;
	access(argument);
	current = NULL;
	return true;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	struct sigaction *replaced = signal == SIGSEGV ? &replaced_segv : &replaced_bus;
	struct sigaction action = *replaced;

	os_guard_catch(signal, info, context);
	if (action.sa_handler == SIG_IGN && !is_fault(signal, info))
		return;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
		/* A fault repeats on return, so the core shows the instruction that made it. */
		sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
		if (!is_fault(signal, info))
			raise(signal);
		return;
	}
	if (action.sa_flags & SA_RESETHAND)
		replaced->sa_handler = SIG_DFL;
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(signal, info, context);
	else
		action.sa_handler(signal);
}

/* The replaced handler keeps its mask and its stack, because ours takes them over. */
static void replace(int signal, struct sigaction *replaced)
{
	struct sigaction action;

	sigaction(signal, NULL, replaced);
	action = *replaced;
	action.sa_sigaction = on_fault;
	action.sa_flags = (int)((action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
	sigaction(signal, &action, NULL);
}

static void install(void)
{
	replace(SIGSEGV, &replaced_segv);
	replace(SIGBUS, &replaced_bus);
}

void os_guard_install(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!left_to_program)
		pthread_once(&once, install);
}

void os_guard_leave_to_program(void)
{
	left_to_program = true;
}
