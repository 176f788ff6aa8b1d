/* SPDX-License-Identifier: BSD-2-Clause */
/* Lets Ctrl-C end the input, so that a live capture still gets its summary and a whole page. */
#ifndef DECODE_INTERRUPT_H
#define DECODE_INTERRUPT_H

#include <stdbool.h>

/* From now on, a SIGINT or SIGTERM puts @fd at its end, even in a read that waits. -1 for none. */
void interrupt_watch(int fd);
bool interrupt_caught(void);

/* Dies of the signal that was caught, if any, as a shell expects. */
void interrupt_resume(void);

#endif
