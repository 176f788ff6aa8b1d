/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A device uses several cores by giving its main loop some worker loops, and moving pipes to them.
 * Each has a lock, a thread and a poller of its own. These are the rules:
 *
 * - To lock the main loop is to lock every worker too, so its holder may touch anything.
 * - The holder of only a worker's lock may touch the pipes there and what belongs to them. It may
 *   also read what only a holder of every lock changes.
 * - In a shared section it may use the main loop's objects too, such as timers and events. One
 *   worker at a time is in such a section.
 * - In an exclusive section it may also change what other workers read, since they stand still.
 *
 * The sections nest, and do nothing in a thread that holds no worker's lock, or every lock.
 */
#ifndef IO_WORKERS_H
#define IO_WORKERS_H

#include "io/loop.h"

/*
 * Prepares @worker, adds it to the locked @main, and starts its thread. It takes over @engine, even
 * if it fails. The worker lasts until io_loop_destroy() of the main loop has returned.
 */
int io_worker_init(struct io_loop *worker, struct io_loop *main, struct os_engine *engine);

void io_begin_shared(void);
void io_end_shared(void);
void io_begin_exclusive(void);
void io_end_exclusive(void);

#endif
