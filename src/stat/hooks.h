/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Each device tells `softrnic stat` what it has, and what is stuck. A busy program has requests
 * that wait too, so the device looks twice, and calls stuck only what has not moved in between.
 * It works that out from what the data path keeps anyway.
 *
 *   service.c  the thread that answers      look.c      what each object waits for
 *   report.c   the objects, as JSON         explain*.c  a sentence for each that is stuck
 *   errors.c   the latest errors            datagram.c  all of that for UD and UC QPs
 *   writer.c   the syntax of JSON           ask.c       asking other processes
 *   walk.c     sharing the lock meanwhile
 *
 * The layers below use this header alone.
 */
#ifndef STAT_HOOKS_H
#define STAT_HOOKS_H

#include <softrnic/base.h>

#include "os/mailbox.h"
#include "os/thread.h"
#include "util/list.h"

#define STAT_ERRORS 8

/* An object has one of these for each thing that it can wait for. Only stat/ touches it. */
struct stat_mark {
	uint32_t progress; /* the low bits of a count that moves unless the object is stuck */
	uint8_t wait;	   /* enum stat_wait */
};

struct stat_qp {
	struct list link; /* among the device's */
	struct stat_mark connection, sends, receives, room;
	char *last_error; /* NULL unless it has had one since it was last reset */
	/* A UD or UC QP sets these as it drops a message: a static text, and its count of FPDUs. */
	const char *drop_cause;
	uint64_t received_at_drop;
};

struct stat_cq {
	struct stat_mark mark;
	uint32_t polled; /* a look adds this up from the QPs */
};

struct stat_error {
	uint64_t time;
	uint32_t qp_num; /* 0 if it concerns no QP */
	char text[RNIC_SENTENCE_MAX];
};

struct stat_device {
	struct os_mailbox mailbox;
	struct os_thread thread;
	bool is_serving;
	uint64_t opened;
	struct list qps;   /* oldest first */
	struct list place; /* a walk leaves this among them while the device is unlocked */
	struct stat_mark drain;
	uint64_t error_count;
	struct stat_error errors[STAT_ERRORS]; /* the latest, as a ring */
};

/* Answers questions once the loop runs, if the system allows. The device works either way. */
void stat_start(struct rnic_device *device);
/* Stops that. The device must be unlocked for these two. */
void stat_stop(struct rnic_device *device);
/* A forked child has no thread for the device, and must not keep its parent's mailbox. */
void stat_leave_parent(struct rnic_device *device);

/* Keeps an error for later reports. @qp may be NULL. */
void stat_note_error(struct rnic_device *device, struct rnic_qp *qp, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The QP is being reset or destroyed. The device still remembers its error. */
void stat_forget_error(struct rnic_qp *qp);

#endif
