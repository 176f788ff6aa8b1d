/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The locks come in this order: the main loop's, the workers' in the order of their list, the one
 * of shared sections, and the workers' gates. A worker holds its gate except while it wants or has
 * a shared section, so no thread waits for anything while it holds its own gate.
 */
#include "io/workers.h"

#include "io/internal.h"

/* The thread holds this worker's lock, and no other. */
static OS_THREAD_LOCAL struct io_loop *held_worker;

#define for_each_worker(worker, main) \
	for (struct io_loop * (worker) = (main)->next; (worker); (worker) = (worker)->next)

int io_worker_init(struct io_loop *worker, struct io_loop *main, struct os_engine *engine)
{
	struct io_loop *last = main;
	int err = io_loop_prepare(worker, engine);

	ASSERT(io_lock_held(&main->lock) && !main->inherited);
	if (err)
		return err;
	worker->main = main;
	io_lock_take(&worker->lock);
	err = io_loop_start(worker);
	if (err) {
		io_lock_release(&worker->lock);
		io_loop_free(worker);
		return err;
	}
	while (last->next)
		last = last->next;
	last->next = worker;
	return 0;
}

void io_lock_workers(struct io_loop *main)
{
	for_each_worker(worker, main)
		io_lock_take(&worker->lock);
}

void io_unlock_workers(struct io_loop *main)
{
	for_each_worker(worker, main)
		io_lock_release(&worker->lock);
}

void io_enter_worker(struct io_loop *worker)
{
	ASSERT(!held_worker);
	held_worker = worker;
	io_lock_take(&worker->gate);
}

void io_leave_worker(struct io_loop *worker)
{
	ASSERT(held_worker == worker && !worker->shared_depth);
	io_lock_release(&worker->gate);
	held_worker = NULL;
}

/* Work that the section makes for the main loop has to wait for a holder of every lock. */
void io_begin_shared(void)
{
	struct io_loop *worker = held_worker;

	if (!worker || worker->shared_depth++)
		return;
	io_lock_release(&worker->gate);
	io_lock_take(&worker->main->shared);
	worker->main->callback_depth++;
}

void io_end_shared(void)
{
	struct io_loop *worker = held_worker;

	if (!worker || --worker->shared_depth)
		return;
	worker->main->callback_depth--;
	worker->left_main_work |= io_has_work(worker->main);
	io_lock_release(&worker->main->shared);
	io_lock_take(&worker->gate);
}

void io_begin_exclusive(void)
{
	io_begin_shared();
	if (held_worker && !held_worker->exclusive_depth++)
		for_each_worker(worker, held_worker->main)
			io_lock_take(&worker->gate);
}

void io_end_exclusive(void)
{
	if (held_worker && !--held_worker->exclusive_depth)
		for_each_worker(worker, held_worker->main)
			io_lock_release(&worker->gate);
	io_end_shared();
}

struct io_lock *io_guarding_lock(struct io_loop *loop)
{
	return held_worker && held_worker->main == loop ? &loop->shared : &loop->lock;
}
