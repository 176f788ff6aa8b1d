/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A task is work that must not run inside the call or callback that finds it necessary. It runs
 * with the work of the marked pipes: as the loop's lock is released, in a flush or a poll, or on
 * the loop's thread. It runs with the lock held, even in a loop that is inherited or has no thread.
 */
#ifndef IO_TASK_H
#define IO_TASK_H

#include "util/list.h"

struct io_loop;

struct io_task {
	struct list link;
	void (*run)(struct io_task *task);
};

/*
 * Prepares a task that is not scheduled. @run may mark pipes, free the task, and schedule or cancel
 * any task. The lock is not released while a task is scheduled, so none may renew itself for ever.
 */
void io_task_init(struct io_task *task, void (*run)(struct io_task *task));
/* Has the task run once, after those scheduled before. One that is scheduled keeps its place. */
void io_task_schedule(struct io_loop *loop, struct io_task *task);
/* Keeps the task from running, if it is scheduled. The caller holds its loop's lock. */
void io_task_cancel(struct io_task *task);

/* Returns whether the task waits to run. */
static inline bool io_task_scheduled(const struct io_task *task)
{
	return list_linked(&task->link);
}

#endif
