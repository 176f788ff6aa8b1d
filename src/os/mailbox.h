/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mailbox lets other processes of the same user ask this one for a report. The system keeps all
 * other users out, and the mailbox has no name that could outlast its process. The owner writes one
 * report for all who have asked, and never waits for them, so none of them can hold it up.
 *
 * One thread of the owner's serves the mailbox. A visitor is a process that asks.
 */
#ifndef OS_MAILBOX_H
#define OS_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "os/platform.h"

/* The owner's side */

/* Opens a mailbox. If this fails, the mailbox is closed. */
int os_mailbox_open(struct os_mailbox *mailbox);
/*
 * Closes a mailbox that no thread serves. It does nothing to one that is closed or all zeros. A
 * forked child that does so leaves its parent's alone.
 */
void os_mailbox_close(struct os_mailbox *mailbox);

/* Tells the visitors that a thread serves the mailbox from now on. Until then they ask nothing. */
void os_mailbox_note_served(struct os_mailbox *mailbox);

/* Sleeps until a visitor asks. Returns false if @deadline or a dismissal has come first. */
bool os_mailbox_await_question(struct os_mailbox *mailbox, uint64_t deadline);
/* Sleeps until @deadline or a dismissal, whoever may ask meanwhile. */
void os_mailbox_pause(struct os_mailbox *mailbox, uint64_t deadline);
/* Ends those two sleeps, now and for good. Any thread may call these two. */
void os_mailbox_dismiss(struct os_mailbox *mailbox);
bool os_mailbox_is_dismissed(const struct os_mailbox *mailbox);

/* Tells the visitors that the work goes on, and whether its next step is to @await_lock. */
void os_mailbox_note_step(struct os_mailbox *mailbox, bool await_lock);
/* Withdraws the report and frees its memory. The next one can then be written. */
void os_mailbox_clear(struct os_mailbox *mailbox);
/* Adds to the report. If this fails, the visitors get the error in place of the report. */
void os_mailbox_write(struct os_mailbox *mailbox, const char *text, size_t length);
/* Gives the report to all who had asked when os_mailbox_await_question() last returned true. */
void os_mailbox_publish(struct os_mailbox *mailbox);

/* The visitor's side. None of these calls waits for the owner, or trusts it. */

/*
 * Asks the owner of @file, which os_process_find_mailboxes() has given, and takes the file over.
 * @own_pid is the id by which that process knows itself. It fails with -ESRCH if the mailbox is
 * another process's, and with -EPROTO if it is not in a form that this library knows.
 */
int os_visit_begin(struct os_visit *visit, os_handle file, uint32_t own_pid);
void os_visit_end(struct os_visit *visit);

/* Returns false if no thread served the mailbox as the visit began, so that nothing was asked. */
bool os_visit_has_asked(const struct os_visit *visit);
/* Returns a number that puts the mailboxes of one process in the order of their opening. */
uint64_t os_visit_order(const struct os_visit *visit);
/* Returns a number that changes with each step of the owner's. */
uint32_t os_visit_steps(const struct os_visit *visit);
bool os_visit_owner_awaits_lock(const struct os_visit *visit);

/*
 * Gives the report, which the caller must free, and adds a NUL to it. It fails with -EAGAIN until
 * there is one, and with -EMSGSIZE if that is longer than @limit.
 */
int os_visit_collect(struct os_visit *visit, size_t limit, char **report, size_t *length);

#endif
