/* SPDX-License-Identifier: BSD-2-Clause */
/* The ways in which a connection of rdma_cm's can end under "as roce". */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cm_fixture.h"

static struct rdma_cm_id *initiator, *responder;

static void be_roce(void)
{
	setenv("SOFTRNIC_AS", "roce", 1);
}

static void connect_a(struct sockaddr *listener)
{
	initiator = resolve(listener);
	equip(initiator, &a);
	ok(rdma_connect(initiator, NULL));
}

static void take_request(void)
{
	connect_a(rdma_get_local_addr(new_listener(1)));
	responder = await_cm_event(RDMA_CM_EVENT_CONNECT_REQUEST);
	equip(responder, &b);
}

static void join(void)
{
	take_request();
	ok(rdma_accept(responder, NULL));
	await_cm_event(RDMA_CM_EVENT_ESTABLISHED);
	await_cm_event(RDMA_CM_EVENT_ESTABLISHED);
}

static void await_both(enum rdma_cm_event_type type)
{
	struct rdma_cm_id *first = await_cm_event(type);

	ck_assert_ptr_eq(await_cm_event(type), first == initiator ? responder : initiator);
}

START_TEST(the_initiator_leaves_before_the_accept)
{
	take_request();
	post_recv(&b, 0);
	ok(rdma_destroy_id(initiator));
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_REJECTED), responder);
	ck_assert_int_eq(state_of(b.qp), IBV_QPS_ERR);
	expect_wc(&b, IBV_WC_WR_FLUSH_ERR);
}

/* Programs share one path for tidying up, which disconnects and then waits for the flush. */
START_TEST(a_disconnect_flushes_a_qp_that_was_never_connected)
{
	take_request();
	post_recv(&b, 0);
	if (_i)
		ok(rdma_reject(responder, NULL, 0));
	rdma_disconnect(responder);
	ck_assert_int_eq(state_of(b.qp), IBV_QPS_ERR);
	expect_wc(&b, IBV_WC_WR_FLUSH_ERR);
}

START_TEST(both_ends_disconnect_at_once_and_twice)
{
	join();
	for (int i = 0; i < 2; i++) {
		ok(rdma_disconnect(initiator));
		ok(rdma_disconnect(responder));
	}
	await_both(RDMA_CM_EVENT_DISCONNECTED);
	await_both(RDMA_CM_EVENT_TIMEWAIT_EXIT);
	ck_assert(!readable(initiator->channel->fd));
}

START_TEST(a_send_just_before_the_disconnect_arrives)
{
	join();
	if (_i)
		post_recv(&b, 0);
	a.word = 42;
	post(&a, request(IBV_WR_SEND, 8));
	ok(rdma_disconnect(initiator));
	await_both(RDMA_CM_EVENT_DISCONNECTED);
	if (!_i)
		post_recv(&b, 0);
	expect_wc(&b, IBV_WC_SUCCESS);
	ck_assert_uint_eq(b.word, 42);
}

/* The QP's time for retries, and the id's for TIMEWAIT_EXIT, are running as they are destroyed. */
START_TEST(timers_go_with_their_objects)
{
	join();
	ok(rdma_disconnect(initiator));
	await_both(RDMA_CM_EVENT_DISCONNECTED);
	post(&b, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	rdma_destroy_ep(initiator);
	rdma_destroy_qp(responder);
	ok(rdma_disconnect(responder));
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_TIMEWAIT_EXIT), responder);
}

START_TEST(a_qp_that_is_reset_serves_another_id)
{
	struct rdma_cm_id *old;

	join();
	old = responder;
	ok(rdma_destroy_id(initiator));
	await_cm_event(RDMA_CM_EVENT_DISCONNECTED);
	ok(move_to(b.qp, IBV_QPS_RESET));
	connect_a(rdma_get_local_addr(new_listener(1)));
	responder = await_cm_event(RDMA_CM_EVENT_CONNECT_REQUEST);
	responder->qp = b.qp;
	old->qp = NULL;
	ok(rdma_accept(responder, NULL));
	await_both(RDMA_CM_EVENT_ESTABLISHED);
	ok(rdma_disconnect(old));
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_TIMEWAIT_EXIT), old);
	exchange();
}

static void reap(pid_t child, int wanted)
{
	int status;

	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, wanted);
}

START_TEST(a_child_that_tidies_up_leaves_its_parents_connection_alone)
{
	pid_t child;

	join();
	child = check_fork();
	if (child == 0) {
		rdma_disconnect(initiator);
		rdma_destroy_ep(initiator);
		ok(rdma_destroy_id(responder));
		_exit(0);
	}
	reap(child, 0);
	exchange();
	ck_assert(!readable(initiator->channel->fd));
}

static void serve_until_killed(int tell_fd)
{
	__be16 port = rdma_get_src_port(new_listener(1));

	ck_assert_int_eq(write(tell_fd, &port, sizeof(port)), sizeof(port));
	accept_with_b();
	for (;;)
		pause();
}

START_TEST(the_peer_is_killed)
{
	struct sockaddr_in address = loopback_at(0);
	int fds[2];
	pid_t child;

	ok(pipe(fds));
	child = check_fork();
	if (child == 0)
		serve_until_killed(fds[1]);
	ck_assert_int_eq(read(fds[0], &address.sin_port, sizeof(__be16)), sizeof(__be16));
	connect_a((struct sockaddr *)&address);
	await_cm_event(RDMA_CM_EVENT_ESTABLISHED);
	post_recv(&a, 0);
	post(&a, request(IBV_WR_SEND, 8));
	ok(kill(child, SIGKILL));
	reap(child, SIGKILL);
	await_cm_event(RDMA_CM_EVENT_DISCONNECTED);
	expect_wc(&a, IBV_WC_RETRY_EXC_ERR);
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
}

START_TEST(a_connection_with_no_rtr_ends_as_any_other)
{
	setenv(_i ? "SOFTRNIC_RTR" : "SOFTRNIC_MPA_REV", _i ? "none" : "1", 1);
	join();
	exchange();
	ok(rdma_disconnect(responder));
	await_both(RDMA_CM_EVENT_DISCONNECTED);
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_RTS);
}

TCase *roce_ending_tests(void)
{
	TCase *tests = tcase_create("roce-endings");

	tcase_add_checked_fixture(tests, be_roce, NULL);
	tcase_add_test(tests, the_initiator_leaves_before_the_accept);
	tcase_add_loop_test(tests, a_disconnect_flushes_a_qp_that_was_never_connected, 0, 2);
	tcase_add_test(tests, both_ends_disconnect_at_once_and_twice);
	tcase_add_loop_test(tests, a_send_just_before_the_disconnect_arrives, 0, 2);
	tcase_add_test(tests, timers_go_with_their_objects);
	tcase_add_test(tests, a_qp_that_is_reset_serves_another_id);
	tcase_add_test(tests, a_child_that_tidies_up_leaves_its_parents_connection_alone);
	tcase_add_test(tests, the_peer_is_killed);
	tcase_add_loop_test(tests, a_connection_with_no_rtr_ends_as_any_other, 0, 2);
	return tests;
}
