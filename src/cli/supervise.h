/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a command as a child, while the parent stands in for it to whoever started the parent. */
#ifndef CLI_SUPERVISE_H
#define CLI_SUPERVISE_H

/*
 * Calls @start in a child, which exits with what that returns, and passes signals on until the
 * child ends. Returns its exit status, or a negative errno. If a signal has killed the child, the
 * same signal kills the caller.
 */
int cli_supervise(int (*start)(char **command), char **command);

#endif
