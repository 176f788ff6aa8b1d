/* SPDX-License-Identifier: BSD-2-Clause */
/* The clock and the stop signals, for subcommands that run until they are interrupted. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

uint64_t process_now_ns(void);

static inline uint64_t process_now_ms(void)
{
	return process_now_ns() / 1000000;
}

/* From now on SIGINT and SIGTERM interrupt any wait, and make process_stopping() true. */
void process_catch_stop(void);
bool process_stopping(void);

#endif
