/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Nothing pins a program's memory, so an access to it can fault. A guard turns that fault into a
 * result. It costs no system call, but it needs a handler for the signals that report faults.
 */
#ifndef OS_GUARD_H
#define OS_GUARD_H

#include <stdbool.h>
#include <stdint.h>

struct os_guard {
	/* Returns whether the access is meant to touch the page from @start to @end. */
	bool (*covers)(struct os_guard *guard, uintptr_t start, uintptr_t end);
};

/*
 * Installs the handler, once for the process. It passes every fault that no guard covers to the
 * action that it has replaced.
 */
void os_guard_install(void);
/* Makes os_guard_install() do nothing, because the program's handlers call os_guard_catch(). */
void os_guard_leave_to_program(void);

/* Reports that the calling thread may have blocked the signals of faults since its last access. */
void os_guard_note_mask(void);

/* Runs @access, and returns false if a fault that @guard covers has cut it short. */
bool os_guard_run(struct os_guard *guard, void (*access)(void *argument), void *argument);

/* A signal handler passes its three arguments. This does not return if a guard covers the fault. */
void os_guard_catch(int signal, void *info, void *context);

#endif
