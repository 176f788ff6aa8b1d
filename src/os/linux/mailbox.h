/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mailbox is a memfd, which a visitor opens again through /proc/PID/fd. The kernel allows that
 * only to the same user, and no network namespace is in the way. Both sides map the header, and the
 * file is sealed against shrinking, so that neither can make the other fault.
 *
 *   mailbox.c  the owner's side    visit.c  the visitor's    processes.c  finding mailboxes
 */
#ifndef OS_LINUX_MAILBOX_H
#define OS_LINUX_MAILBOX_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/mailbox.h"

#define MAILBOX_NAME "softrnic-stat"
/* The two sides may be of different releases, so a change to the header needs a new value here. */
#define MAILBOX_MAGIC 0x73746101
/* The report begins here. No system has larger pages, so all of its memory can be freed. */
#define MAILBOX_REPORT_OFFSET 65536

struct os_mailbox_header {
	_Atomic uint32_t magic;
	/* A child that has the file only because it has yet to exec is told apart by this. */
	uint32_t pid;
	uint64_t opened;

	/* A visitor adds 1, and keeps the sum as its ticket. The owner sleeps on this futex. */
	_Atomic uint32_t asked;
	/* The report was begun after this ticket had been taken. */
	_Atomic uint32_t answered;
	/* This changes before the report does, so a visitor can tell that it has read a mixture. */
	_Atomic uint32_t edition;
	/* This is the length of the report, or a negative errno, or 0 while there is no report. */
	_Atomic int32_t result;

	_Atomic uint32_t steps;
	_Atomic uint32_t awaits_lock;
	/* This is set until the owner has a thread that answers. */
	_Atomic uint32_t is_unserved;
};

/* Wakes the owner's thread, and returns a new ticket. */
static inline uint32_t mailbox_ring(struct os_mailbox_header *header)
{
	uint32_t ticket = ++header->asked;

	syscall(SYS_futex, &header->asked, FUTEX_WAKE, 1);
	return ticket;
}

#endif
