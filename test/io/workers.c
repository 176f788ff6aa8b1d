/* SPDX-License-Identifier: BSD-2-Clause */
/* What must hold between a main loop and its workers, at moments that traffic would rarely hit. */
#include <pthread.h>
#include <sys/resource.h>

#include "support/work.h"

/* Check has a macro of the same name as the library's. */
#undef fail
#include "verbs/qp.h"

static _Thread_local void (*before_sleep)(void);

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
uint32_t __real_os_condition_prepare(struct os_condition *condition);
uint32_t __wrap_os_condition_prepare(struct os_condition *condition);

uint32_t __wrap_os_condition_prepare(struct os_condition *condition)
{
	void (*hook)(void) = before_sleep;

	before_sleep = NULL;
	if (hook)
		hook();
	return __real_os_condition_prepare(condition);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct io_loop *worker;
static struct os_condition condition;
static atomic_bool is_announced;
static pthread_t announcer;

static void *announce(void *unused)
{
	io_loop_lock(worker);
	io_begin_shared();
	io_loop_wake(worker->main, &condition);
	is_announced = true;
	io_end_shared();
	io_loop_unlock(worker);
	return NULL;
}

static void let_worker_announce(void)
{
	expect_eq(pthread_create(&announcer, NULL, announce, NULL), 0);
	wait_until(is_announced || io_lock_wanted(&worker->lock));
}

static bool has_been_announced(void *unused)
{
	return is_announced;
}

TEST(a_worker_wakes_a_call_that_is_just_going_to_sleep)
{
	struct end *end = open_end(.options = "threads=2");
	uint64_t deadline = os_deadline(PATIENCE_MS);

	worker = group_loop(&end->qp->member);
	device_lock(end->device);
	before_sleep = let_worker_announce;
	expect(io_loop_wait(worker->main, &condition, deadline, has_been_announced, NULL));
	device_unlock(end->device, 0);
	expect(os_now() < deadline);
	expect_eq(pthread_join(announcer, NULL), 0);
}

TEST(a_group_stays_where_it_is_if_no_worker_can_be_made)
{
	struct end *end = open_end(.options = "threads=auto"), *peer = open_end(.beside = end);
	struct rlimit usual;

	connect_ends(end, peer);
	expect_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
	expect_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }), 0);
	group_follow_thread(end->device, &end->qp->member);
	expect_eq(setrlimit(RLIMIT_NOFILE, &usual), 0);
	expect(group_loop(&end->qp->member) == &end->device->loop && !end->device->loop.next);
	perform(end, RNIC_WR_RDMA_READ, .length = 8, .remote_at = 8);

	group_follow_thread(end->device, &end->qp->member);
	expect(group_loop(&end->qp->member)->main);
	perform(end, RNIC_WR_RDMA_READ, .length = 8, .remote_at = 8);
}
