/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the real `softrnic stat`, which the variable SOFTRNIC names, on a process of the test's. */
#ifndef STAT_COMMAND_H
#define STAT_COMMAND_H

#include "support/raw.h"

#define BY_NUMBER (RNIC_QP_BY_NUMBER | RNIC_QP_PURGE)

/* Listens for a moment, since a device answers only from its first socket on. Returns @device. */
struct rnic_device *used(struct rnic_device *device);
/* Opens an end that has no socket, on such a device. */
#define open_used_end(...) with_used_device(open_end(__VA_ARGS__))
struct end *with_used_device(struct end *end);

/* Returns what it printed on both outputs, which lasts until the test ends. */
const char *stat_of(pid_t pid, const char *flags);

/* Asks the test's own process until the text has this part, and returns that text. */
const char *await_text(const char *format, ...) PRINTF_LIKE(1, 2);
/* Does the same for a sentence, and checks that the JSON gives it under @kind. */
const char *await_stuck(const char *kind, const char *format, ...) PRINTF_LIKE(2, 3);
/* Waits until no device of the process has anything stuck, and returns the text that says so. */
const char *await_nothing_stuck(void);

int count_parts(const char *text, const char *part);

#endif
