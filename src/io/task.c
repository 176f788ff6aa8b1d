/* SPDX-License-Identifier: BSD-2-Clause */
#include "io/task.h"

#include "io/internal.h"

void io_task_init(struct io_task *task, void (*run)(struct io_task *task))
{
	list_init(&task->link);
	task->run = run;
}

void io_task_schedule(struct io_loop *loop, struct io_task *task)
{
	io_loop_assert_locked(loop);
	if (!io_task_scheduled(task))
		list_append(&loop->tasks, &task->link);
}

void io_task_cancel(struct io_task *task)
{
	list_remove(&task->link);
}

void io_run_tasks(struct io_loop *loop)
{
	struct list due;

	ASSERT(loop->callback_depth == 1);
	/* The tasks move to a list of their own, so those that they schedule wait for the pipes. */
	list_append(&loop->tasks, &due);
	list_remove(&loop->tasks);
	while (!list_empty(&due)) {
		struct io_task *task = container_of(list_pop(&due), struct io_task, link);

		task->run(task);
	}
}
