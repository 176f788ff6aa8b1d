/* SPDX-License-Identifier: BSD-2-Clause */
/* These calls look at the user's other processes. They work on one that is stopped. */
#ifndef OS_PROCESSES_H
#define OS_PROCESSES_H

#include <stdbool.h>
#include <stdint.h>

#include "os/platform.h"

enum os_process_state {
	OS_PROCESS_RUNS,
	OS_PROCESS_STOPPED, /* by a signal */
	OS_PROCESS_TRACED,  /* A debugger has stopped it, though perhaps only for a moment. */
};

struct os_process {
	uint32_t pid;
	uint32_t own_pid; /* It knows itself by this id, which differs in a container. */
	uint32_t thread;  /* This thread lives, as its first may not. */
	enum os_process_state state;
	char name[64]; /* The process chooses this, so it may hold any bytes. */
};

/* Calls @found for each process of any user. It stops at a result other than 0, and returns it. */
int os_processes_list(int (*found)(void *context, uint32_t pid), void *context);

/* Fails with -ESRCH if there is no such process, and with -EPERM if it is another user's. */
int os_process_query(uint32_t pid, struct os_process *process);

/* Returns 0 if the process has no parent that the caller can see. */
uint32_t os_process_parent(uint32_t pid);
/* Returns whether @ancestor has started the process, itself or through others that still run. */
bool os_process_descends_from(uint32_t pid, uint32_t ancestor);

/*
 * Gives @found a new handle on each mailbox that the process has open, and stops as
 * os_processes_list() does. It fails with -EACCES if the system keeps the process's files private.
 */
int os_process_find_mailboxes(const struct os_process *process,
			      int (*found)(void *context, os_handle file), void *context);

/* Returns whether the process has a thread of this library's, or of another copy of it. */
bool os_process_uses_library(const struct os_process *process);

#endif
