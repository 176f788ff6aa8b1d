/* SPDX-License-Identifier: BSD-2-Clause */
/* A test in two processes, with a side channel between them that does not use the library. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Forks, and returns true in the first process. Both run the rest of the test, and must pass. */
bool split(void);
bool is_split(void);
bool is_second_process(void);
/*
 * For the runner: waits until the other process has done its part, or exited; and ends the second.
 */
void await_other(void);
void rejoin(void);

void tell(uint64_t value);
uint64_t hear(void);
/* Gives @value to the other process, and returns what that one gave. */
uint64_t trade(uint64_t value);
/* Returns when both processes have called it. */
void meet(void);

bool is_readable(int fd, int timeout_ms);
/* Fails unless @child exits with status 0. */
void expect_exit(pid_t child);
/* The number of entries in a folder such as /proc/self/fd. */
int count_entries(const char *path);

#endif
