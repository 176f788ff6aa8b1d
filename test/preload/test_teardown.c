/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Destroying an object takes no more work when many others have completions or events waiting. The
 * work is counted in instructions, by stepping through a child, so no clock is involved.
 */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#ifndef THREAD_SANITIZER /* Stepping through its runtime takes minutes. */
#define FEW 10
#define MANY 2000
/* The least of several counts leaves out the allocator's occasional housekeeping. */
#define SAMPLES 5

enum kind {
	QP_WITH_COMPLETIONS,
	QP_WITH_AN_EVENT,
	ID_WITH_AN_EVENT,
	KINDS,
};

static struct rdma_event_channel *channel;
static struct ibv_srq *srq;

static void *make_object(enum kind kind)
{
	struct sockaddr_in to = { AF_INET, htons(1), { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct ibv_qp_init_attr init = qp_wanted(&a);
	struct rdma_cm_id *id;

	if (kind == ID_WITH_AN_EVENT) {
		ok(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
		ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, 1000));
		return id;
	}
	init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	init.srq = kind == QP_WITH_AN_EVENT ? srq : NULL;
	a.qp = ibv_create_qp(a.pd, &init);
	ok(move_to(a.qp, IBV_QPS_ERR));
	if (kind == QP_WITH_COMPLETIONS) {
		post(&a, request(IBV_WR_SEND, 8));
		post_recv(&a, 0);
	}
	return a.qp;
}

/* The parent counts the instructions between each two signals. */
static void destroy_among(enum kind kind, int others)
{
	ok(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	open_end(&a, open_context());
	ok(ibv_resize_cq(a.cq, 2 * (others + SAMPLES)));
	channel = rdma_create_event_channel();
	srq = ibv_create_srq(a.pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
	for (int i = 0; i < others; i++)
		make_object(kind);
	for (int i = 0; i < SAMPLES; i++) {
		void *object = make_object(kind);
		int err;

		raise(SIGUSR1);
		err = kind == ID_WITH_AN_EVENT ? rdma_destroy_id(object) : ibv_destroy_qp(object);
		raise(SIGUSR1);
		ok(err);
	}
	_exit(0);
}

static long instructions_to_destroy(enum kind kind, int others)
{
	long least = LONG_MAX, count = 0;
	pid_t child = check_fork();
	bool counting = false;
	int status;

	if (child == 0)
		destroy_among(kind, others);
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		count++;
		if (WSTOPSIG(status) == SIGUSR1) {
			least = counting && count < least ? count : least;
			counting = !counting;
			count = 0;
		} else if (WSTOPSIG(status) != SIGTRAP) {
			ck_abort_msg("the child got signal %d", WSTOPSIG(status));
		}
		ptrace(counting ? PTRACE_SINGLESTEP : PTRACE_CONT, child, NULL, NULL);
	}
	ck_assert_int_eq(status, 0);
	ck_assert_int_lt(least, LONG_MAX);
	return least;
}

/* A loop over the others would add at least one instruction for each. */
START_TEST(destroying_does_not_look_at_other_objects)
{
	ck_assert_int_lt(instructions_to_destroy(_i, MANY),
			 instructions_to_destroy(_i, FEW) + MANY);
}
#endif

START_TEST(a_destroyed_qp_leaves_the_completions_of_others_in_order)
{
	struct ibv_qp *qps[3];

	open_end(&a, open_context());
	for (int i = 0; i < 3; i++) {
		create_qp(&a);
		ok(move_to(qps[i] = a.qp, IBV_QPS_ERR));
	}
	for (int i = 0; i < 9; i++) {
		a.qp = qps[i % 3];
		post_recv(&a, i);
	}
	ok(ibv_resize_cq(a.cq, 9));
	ok(_i ? ibv_destroy_qp(qps[1]) : move_to(qps[1], IBV_QPS_RESET));
	/* The places that came free can be used at once. */
	for (int i = 11; i < 20; i += 3)
		post_recv(&a, i);
	for (int i = 0; i < 20; i++)
		if (i % 3 == 2 || (i % 3 == 0 && i < 9))
			ck_assert_uint_eq(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id, i);
	ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
}

TCase *teardown_tests(void)
{
	TCase *tests = tcase_create("teardown");

#ifndef THREAD_SANITIZER
	tcase_add_loop_test(tests, destroying_does_not_look_at_other_objects, 0, KINDS);
#endif
	tcase_add_loop_test(tests, a_destroyed_qp_leaves_the_completions_of_others_in_order, 0, 2);
	return tests;
}
