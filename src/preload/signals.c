/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * This file replaces the C library's functions that set a signal's action or a mask. The kernel
 * gets the program's mask and flags with a handler of ours, which lets the library postpone the
 * signal or catch the fault before the program's handler runs. The program reads back only what it
 * has set.
 */
#include "preload/signals.h"

#include <dlfcn.h>
#include <signal.h>
#include <softrnic/process.h>
#include <stdatomic.h>

#include "preload/abi.h"

/* The kernel does not get the program's choice of these flags. */
#define OUR_FLAGS ((int)(SA_SIGINFO | SA_RESETHAND))

/* The kernel passes three arguments to either kind of handler, and so do we. */
typedef void handler_fn(int number, siginfo_t *info, void *context);
typedef int sigaction_fn(int number, const struct sigaction *action, struct sigaction *old);
typedef sighandler_t signal_fn(int number, sighandler_t handler);
typedef int mask_fn(int how, const sigset_t *set, sigset_t *old);

struct choice {
	handler_fn *handler;
	int flags;
};

/*
 * An entry counts only while the kernel has run_handler(). SIG_DFL and SIG_IGN leave it alone,
 * since a child of vfork() sets those, in memory that it shares with its parent.
 */
static struct {
	handler_fn *_Atomic handler;
	atomic_int flags;
} chosen[NSIG];

static atomic_bool forwards_faults;

enum next_function {
	SIGACTION,
	SIGNAL,
	SYSV_SIGNAL,
	SIGSET,
	PTHREAD_SIGMASK,
	SIGPROCMASK,
	NEXT_FUNCTIONS
};

static void *next_function(enum next_function which)
{
	static const char *const names[] = { "sigaction", "signal",	     "__sysv_signal",
					     "sigset",	  "pthread_sigmask", "sigprocmask" };
	static void *_Atomic found[NEXT_FUNCTIONS];

	if (!found[which])
		found[which] = dlsym(RTLD_NEXT, names[which]);
	return found[which];
}

static int next_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	return ((sigaction_fn *)next_function(SIGACTION))(number, action, old);
}

/*
 * The JVM's libjsig keeps the JVM's action for a signal apart from the program's. If it is loaded
 * after us, it would see our one handler in place of both, so we then wrap nothing.
 */
static bool stands_aside;

/* A handler may set an action, and dlsym() is not safe there. */
__attribute__((constructor)) static void look_up_early(void)
{
	for (int which = 0; which < NEXT_FUNCTIONS; which++)
		next_function(which);
	stands_aside = dlsym(RTLD_NEXT, "JVM_begin_signal_setting");
	/* The program must not find the error of our lookup. */
	dlerror();
}

static void take_default_action(int number, siginfo_t *info, void *context)
{
	bool is_fault = (number == SIGSEGV || number == SIGBUS) && info && info->si_code > 0;

	next_sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	/* A fault repeats on return, so the core shows the instruction that made it. */
	if (!is_fault)
		raise(number);
}

static void run_default(int number, siginfo_t *info, void *context)
{
	rnic_filter_signal(number, info, context);
	take_default_action(number, info, context);
}

/* The kernel ignores no fault, but only a signal that was sent. */
static void run_ignore(int number, siginfo_t *info, void *context)
{
	if (info && info->si_code > 0)
		run_default(number, info, context);
}

static void run_handler(int number, siginfo_t *info, void *context);

static bool is_ours(const struct sigaction *action)
{
	return action->sa_sigaction == run_handler || action->sa_sigaction == run_default ||
	       action->sa_sigaction == run_ignore;
}

/* Turns the program's @action into the kernel's. Returns false if the two are the same. */
static bool wrap(int number, struct sigaction *action)
{
	if (stands_aside || is_ours(action))
		return false;
	if (action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
		chosen[number].flags = action->sa_flags & OUR_FLAGS;
		chosen[number].handler = action->sa_sigaction;
		action->sa_sigaction = run_handler;
	} else if (forwards_faults && (number == SIGSEGV || number == SIGBUS)) {
		action->sa_sigaction = action->sa_handler == SIG_DFL ? run_default : run_ignore;
	} else {
		return false;
	}
	action->sa_flags = (action->sa_flags & ~OUR_FLAGS) | SA_SIGINFO;
	return true;
}

/* Turns the kernel's @action into the program's, whose latest handler was @choice. */
static void unwrap(struct sigaction *action, struct choice choice)
{
	if (!is_ours(action))
		return;
	action->sa_flags &= ~OUR_FLAGS;
	if (action->sa_sigaction == run_handler) {
		action->sa_sigaction = choice.handler;
		action->sa_flags |= choice.flags;
	} else {
		action->sa_handler = action->sa_sigaction == run_default ? SIG_DFL : SIG_IGN;
	}
}

static struct choice choice_of(int number)
{
	return (struct choice){ chosen[number].handler, chosen[number].flags };
}

/* We carry out SA_RESETHAND ourselves, or a signal that is postponed would use the handler up. */
static handler_fn *use_up(int number)
{
	handler_fn *handler = atomic_exchange(&chosen[number].handler, NULL);
	struct sigaction action;

	if (handler && !sigaction(number, NULL, &action)) {
		action.sa_handler = SIG_DFL;
		sigaction(number, &action, NULL);
	}
	return handler;
}

static void run_handler(int number, siginfo_t *info, void *context)
{
	handler_fn *handler;

	if (rnic_filter_signal(number, info, context))
		return;
	handler = chosen[number].flags & SA_RESETHAND ? use_up(number) : chosen[number].handler;
	/* The kernel changes the mask as a handler starts, and again as it returns. */
	rnic_note_faults_blocked();
	(handler ? handler : take_default_action)(number, info, context);
	rnic_note_faults_blocked();
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction wrapped;
	struct choice before;

	if (number < 1 || number >= NSIG)
		return next_sigaction(number, action, old);
	before = choice_of(number);
	if (action) {
		wrapped = *action;
		wrap(number, &wrapped);
	}
	if (next_sigaction(number, action ? &wrapped : NULL, old))
		return -1;
	if (old)
		unwrap(old, before);
	return 0;
}

/* Wraps an action that has reached the kernel by another way. */
static void adopt(int number)
{
	struct sigaction action;

	if (!next_sigaction(number, NULL, &action) && wrap(number, &action))
		next_sigaction(number, &action, NULL);
}

/* The C library sets the action first, since only it knows the flags that each function implies. */
static sighandler_t set_through(enum next_function which, int number, sighandler_t handler)
{
	struct sigaction old = { 0 };

	old.sa_handler = ((signal_fn *)next_function(which))(number, handler);
	if (old.sa_handler == SIG_ERR)
		return SIG_ERR;
	unwrap(&old, choice_of(number));
	adopt(number);
	return old.sa_handler;
}

/* The headers declare only some of these names, and rename others, so each is given by a label. */
#define REPLACE(name, which)                                           \
	EXPORT signal_fn replaced_##name __asm__(#name);               \
	sighandler_t replaced_##name(int number, sighandler_t handler) \
	{                                                              \
		return set_through(which, number, handler);            \
	}

REPLACE(signal, SIGNAL)
REPLACE(bsd_signal, SIGNAL)
REPLACE(ssignal, SIGNAL)
REPLACE(sysv_signal, SYSV_SIGNAL)
REPLACE(__sysv_signal, SYSV_SIGNAL)
REPLACE(sigset, SIGSET)

static int set_mask(enum next_function which, int how, const sigset_t *set, sigset_t *old)
{
	if (forwards_faults && set && how != SIG_UNBLOCK &&
	    (sigismember(set, SIGSEGV) || sigismember(set, SIGBUS)))
		rnic_note_faults_blocked();
	return ((mask_fn *)next_function(which))(how, set, old);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	return set_mask(PTHREAD_SIGMASK, how, set, old);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	return set_mask(SIGPROCMASK, how, set, old);
}

void signals_offer_faults(void)
{
	if (!stands_aside)
		rnic_forward_faults();
}

void signals_forward_faults(void)
{
	forwards_faults = true;
	adopt(SIGSEGV);
	adopt(SIGBUS);
}
