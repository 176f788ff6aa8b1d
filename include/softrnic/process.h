/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Signal handlers and layers over the library. Most programs need none of this. `softrnic run` uses
 * it to make the handlers of an unmodified program safe.
 */
#ifndef SOFTRNIC_PROCESS_H
#define SOFTRNIC_PROCESS_H

#include <softrnic/base.h>

/*
 * An SA_SIGINFO handler may call this first, with its own three arguments. If it returns true, the
 * signal has interrupted a call of the library: the handler must return at once, and gets the
 * signal again as that call ends. Otherwise the handler may use the library, unless the signal
 * reports a crash. It does not return from a fault that the "guard-memory" setting catches.
 */
RNIC_API bool rnic_filter_signal(int signal, void *info, void *context);

/*
 * Promises that SIGSEGV and SIGBUS will have handlers that call rnic_filter_signal(), so that the
 * "guard-memory" setting installs none. Call it before opening a device.
 */
RNIC_API void rnic_forward_faults(void);

/*
 * A fault whose signal is blocked ends the process, so "guard-memory" unblocks SIGSEGV and SIGBUS
 * the first time that a thread touches a region. A thread that blocks them again calls this.
 */
RNIC_API void rnic_note_faults_blocked(void);

enum rnic_call_flags {
	/* Handlers that do not call rnic_filter_signal() wait too. This costs two system calls. */
	RNIC_CALL_BLOCK_SIGNALS = 1 << 0,
};

/*
 * Makes all that the thread does until rnic_end_call() count as one call of the library, so that
 * cancellation and signal handlers wait for its end. They are let in while the library sleeps.
 * The pairs nest. @flags are from enum rnic_call_flags.
 * -EDEADLK: a signal handler has interrupted another call, and nothing has begun.
 */
RNIC_API int rnic_begin_call(uint32_t flags);
/* Ends the latest rnic_begin_call() that succeeded on this thread. It leaves errno as it is. */
RNIC_API void rnic_end_call(void);

#endif
