/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * After fork() a child closes its copies of every loop's descriptors. It can then neither disturb
 * the parent's connections nor keep them open once the parent has gone.
 */
#ifndef IO_FORK_H
#define IO_FORK_H

#include "io/loop.h"

/* Call these with the loop unlocked. */
int io_fork_register(struct io_loop *loop);
void io_fork_unregister(struct io_loop *loop);

/* Closes the loop's engine and descriptors, and those of its watches. */
void io_close_descriptors(struct io_loop *loop);

#endif
