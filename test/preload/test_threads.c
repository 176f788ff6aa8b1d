/* SPDX-License-Identifier: BSD-2-Clause */
/* The end of the program's last thread, and cancellation. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

/*
 * ThreadSanitizer has a thread of its own that never ends, and AddressSanitizer takes what only the
 * main thread knew for leaked. Neither can follow every cancellation.
 */
#if !defined(THREAD_SANITIZER) && !defined(ADDRESS_SANITIZER)
static int output;
static pthread_t main_thread;

static void say_goodbye(void)
{
	printf("goodbye");
}

static void *outlive_main(void *stays)
{
	pthread_join(main_thread, NULL);
	/* A process that ends too early is seen only by giving it the time to. */
	usleep(50000);
	exchange();
	printf("last ");
	if (stays) {
		kill(getpid(), SIGTERM);
		pause();
	}
	return NULL;
}

enum ending {
	DEVICE_CLOSED,
	CONNECTED,
	CANCELLED,
	ANOTHER_THREAD,
	TERMINATED,
	ENDINGS
};

static void end_main_thread(int ending)
{
	pthread_t thread;

	dup2(output, STDOUT_FILENO);
	atexit(say_goodbye);
	start_traffic();
	main_thread = pthread_self();
	if (ending == DEVICE_CLOSED)
		close_ends();
	if (ending >= ANOTHER_THREAD)
		ok(pthread_create(&thread, NULL, outlive_main, ending == TERMINATED ? &a : NULL));
	if (ending == CANCELLED) {
		pthread_cancel(main_thread);
		pause();
	}
	pthread_exit(NULL);
}

START_TEST(the_process_ends_with_its_last_thread)
{
	char text[32] = "";

	output = memfd_create("stdout", 0);
	ck_assert_int_eq(status_of(end_main_thread, _i), _i == TERMINATED ? SIGTERM : 0);
	ck_assert_int_ge(pread(output, text, sizeof(text) - 1, 0), 0);
	if (_i != TERMINATED)
		ck_assert_str_eq(text, _i == ANOTHER_THREAD ? "last goodbye" : "goodbye");
}

static atomic_int rounds;

static void *work_for_ever(void *type)
{
	struct ibv_send_wr *bad, wr = request(IBV_WR_RDMA_WRITE, 64);
	struct ibv_wc wc;

	pthread_setcanceltype(*(int *)type, NULL); /* NOLINT(cert-pos47-c): programs do it */
	for (;; rounds++) {
		churn_objects();
		for (int i = 0; i < 4; i++) {
			ibv_post_send(a.qp, &wr, &bad);
			ibv_poll_cq(a.cq, 1, &wc);
			ibv_poll_cq(a.cq, 1, &wc);
			if (!ibv_start_poll(a.cq_ex, NULL))
				ibv_end_poll(a.cq_ex);
		}
		pthread_testcancel();
	}
	return NULL;
}

static void cancel_at_any_moment(int type)
{
	start_traffic();
	for (int i = 0; i < 300; i++) {
		pthread_t thread;
		void *result;

		rounds = 0;
		ok(pthread_create(&thread, NULL, work_for_ever, &type));
		while (!rounds)
			usleep(i % 50);
		ok(pthread_cancel(thread));
		ok(pthread_join(thread, &result));
		ck_assert_ptr_eq(result, PTHREAD_CANCELED);
	}
	close_ends();
	start_traffic();
	/* The threads took objects of their own with them, which a leak checker would report. */
	_exit(0);
}

START_TEST(a_cancelled_thread_leaves_no_lock_held)
{
	int type = _i ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED;

	ck_assert_int_eq(status_of(cancel_at_any_moment, type), 0);
}
#endif

static atomic_int sleeper;

static void *block(void *call)
{
	sleeper = gettid();
	block_in(*(int *)call);
	return NULL;
}

START_TEST(a_blocking_call_is_a_cancellation_point)
{
	pthread_t thread;
	void *result;

	prepare_to_block(_i);
	ok(pthread_create(&thread, NULL, block, &_i));
	while (!sleeper)
		sched_yield();
	await_sleep(sleeper);
	ok(pthread_cancel(thread));
	ok(pthread_join(thread, &result));
	ck_assert_ptr_eq(result, PTHREAD_CANCELED);

	ok(pthread_create(&thread, NULL, block, &_i));
	unblock(_i);
	ok(pthread_join(thread, &result));
	ck_assert_ptr_null(result);
}

static void *block_when_cancelled(void *call)
{
	pthread_cancel(pthread_self());
	return block(call);
}

START_TEST(it_is_one_even_if_an_event_waits)
{
	int call = CQ_EVENT;
	pthread_t thread;
	void *result;

	prepare_to_block(call);
	unblock(call);
	await_fd(a.channel->fd);
	ok(pthread_create(&thread, NULL, block_when_cancelled, &call));
	ok(pthread_join(thread, &result));
	ck_assert_ptr_eq(result, PTHREAD_CANCELED);
	ck_assert(readable(a.channel->fd));
}

static void *end_within_a_batch(void *unused)
{
	ibv_wr_start(ibv_qp_to_qp_ex(a.qp));
	while (ibv_start_poll(a.cq_ex, NULL))
		sched_yield();
	return NULL;
}

START_TEST(a_thread_may_end_within_a_batch)
{
	struct ibv_qp_ex *qp;
	pthread_t thread;

	start_traffic();
	qp = ibv_qp_to_qp_ex(a.qp);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	ok(pthread_create(&thread, NULL, end_within_a_batch, NULL));
	ok(pthread_join(thread, NULL));
	ck_assert_int_eq(ibv_start_poll(a.cq_ex, NULL), ENOENT);
	ibv_wr_start(qp);
	ok(ibv_wr_complete(qp));
}

TCase *thread_tests(void)
{
	TCase *tests = tcase_create("threads");

#if !defined(THREAD_SANITIZER) && !defined(ADDRESS_SANITIZER)
	tcase_add_loop_test(tests, the_process_ends_with_its_last_thread, 0, ENDINGS);
	tcase_add_loop_test(tests, a_cancelled_thread_leaves_no_lock_held, 0, 2);
#endif
	tcase_add_loop_test(tests, a_blocking_call_is_a_cancellation_point, 0, BLOCKING_CALLS);
	tcase_add_test(tests, it_is_one_even_if_an_event_waits);
	tcase_add_test(tests, a_thread_may_end_within_a_batch);
	return tests;
}
