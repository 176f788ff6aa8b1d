/* SPDX-License-Identifier: BSD-2-Clause */
/* QPs connected by ibv_modify_qp(), which must behave as they do on InfiniBand. */
#include <sched.h>
#include <time.h>

#include "fixture.h"

START_TEST(the_peer_may_be_late_and_stay_in_rtr)
{
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rts(a.qp, 7);
	a.word = 5;
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	move_to_rtr(b.qp, a.qp->qp_num);
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert_uint_eq(b.word, 5);
}

/* Whichever of the two Requests stands, a Send that was posted before must not be lost. */
START_TEST(both_ends_dial_and_can_do_so_again)
{
	for (int i = 0; i < 50; i++) {
		move_to_rtr(a.qp, b.qp->qp_num);
		move_to_rtr(b.qp, a.qp->qp_num);
		move_to_rts(i % 2 ? a.qp : b.qp, 7);
		move_to_rts(i % 2 ? b.qp : a.qp, 7);
		post_recv(&a, 0);
		post(&b, (struct ibv_send_wr){ .opcode = IBV_WR_SEND,
					       .send_flags = IBV_SEND_SIGNALED });
		expect_wc(&a, IBV_WC_SUCCESS);
		expect_wc(&b, IBV_WC_SUCCESS);
		exchange();
		ok(move_to(a.qp, IBV_QPS_RESET));
		ok(move_to(b.qp, IBV_QPS_RESET));
	}
}

/* No event tells of a lost peer, so this waits until the process has no connection left. */
static void await_loss(void)
{
	while (count_connections())
		sched_yield();
	/* This call returns only once the device has finished with the close. */
	state_of(a.qp);
	ck_assert_msg(!readable(a.channel->fd), "the armed queue fired");
	ck_assert_msg(!readable(a.context->async_fd), "an asynchronous event came");
}

/* A whole connection through the same listener, by which time it has dealt with earlier ones. */
static void await_earlier_requests(void)
{
	struct ibv_qp *qps[] = { a.qp, b.qp };
	struct ibv_cq *cq = a.cq;

	a.cq = ibv_create_cq(a.context, 1, NULL, NULL, 0);
	create_qp(&a);
	create_qp(&b);
	join_ends();
	exchange();
	a.cq = cq;
	a.qp = qps[0];
	b.qp = qps[1];
}

/* b starts its next life while a has yet to learn that the last one is over. */
START_TEST(one_end_is_reset_and_ready_before_the_other)
{
	join_ends();
	exchange();
	post_recv(&a, 1);
	ok(ibv_req_notify_cq(a.cq, 0));
	ok(move_to(b.qp, IBV_QPS_RESET));
	await_loss();
	move_to_rtr(b.qp, a.qp->qp_num);
	move_to_rts(b.qp, 7);
	await_earlier_requests();
	ok(move_to(a.qp, IBV_QPS_RESET));
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rts(a.qp, 7);
	exchange();
}

START_TEST(a_destroyed_qp_leaves_no_flush_behind)
{
	join_ends();
	exchange();
	post_recv(&a, 1);
	ok(ibv_req_notify_cq(a.cq, 0));
	ok(ibv_destroy_qp(b.qp));
	await_loss();
	ok(ibv_destroy_qp(a.qp));
	ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
}

START_TEST(more_qps_than_one_listener_serves)
{
	for (int i = 0; i < 140; i++) {
		create_qp(&a);
		create_qp(&b);
		join_ends();
		exchange();
	}
}

START_TEST(only_the_named_peer_is_admitted)
{
	struct ibv_qp *named = a.qp;

	move_to_rtr(b.qp, named->qp_num);
	create_qp(&a);
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rts(a.qp, 7);
	a.word = 1;
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_RETRY_EXC_ERR);
	ck_assert_uint_eq(b.word, 0);
	a.qp = named;
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rts(a.qp, 7);
	exchange();
}

START_TEST(the_named_number_at_another_address_is_refused)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .dest_qp_num = a.qp->qp_num,
				    .ah_attr.is_global = 1 };

	ok(ibv_query_gid(b.context, 1, 0, &attr.ah_attr.grh.dgid));
	attr.ah_attr.grh.dgid.raw[15] = 2;
	ok(move_to(b.qp, IBV_QPS_INIT));
	ok(ibv_modify_qp(b.qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN));
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rts(a.qp, 7);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_RETRY_EXC_ERR);
}

START_TEST(a_send_with_no_receive_runs_out_of_retries)
{
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rtr(b.qp, a.qp->qp_num);
	move_to_rts(a.qp, _i * 3);
	post(&a, request(IBV_WR_SEND, 8));
	expect_wc(&a, IBV_WC_RNR_RETRY_EXC_ERR);
	/* The failure is the sender's alone. */
	ck_assert_int_eq(state_of(b.qp), IBV_QPS_RTR);
	ck_assert(!readable(b.context->async_fd));
}

START_TEST(a_send_completes_only_once_it_is_received)
{
	join_ends();
	exchange();
	post(&a, request(IBV_WR_SEND, 8));
	ok(ibv_poll_cq(b.cq, 1, &(struct ibv_wc){ 0 }));
	ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
	post_recv(&b, 0);
	expect_wc(&a, IBV_WC_SUCCESS);
}

START_TEST(a_write_reports_its_remote_error)
{
	join_ends();
	b.sge.addr += BUFFER_SIZE;
	post_recv(&a, 0);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	await_fd(a.context->async_fd);
	expect_wc(&a, IBV_WC_REM_ACCESS_ERR);
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
}

START_TEST(a_peer_leaves_unnoticed_until_the_next_send)
{
	join_ends();
	/* This Send asks for no completion, and must not be taken for one that failed. */
	post_recv(&b, 0);
	post(&a, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	expect_wc(&b, IBV_WC_SUCCESS);
	post_recv(&a, 1);
	post_recv(&a, 2);
	ok(ibv_req_notify_cq(a.cq, 0));
	ok(ibv_destroy_qp(b.qp));
	await_loss();
	ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_RTS);
	if (_i) {
		post(&a, request(IBV_WR_SEND, 8));
		expect_wc(&a, IBV_WC_RETRY_EXC_ERR);
	} else {
		ok(move_to(a.qp, IBV_QPS_ERR));
	}
	ck_assert_uint_eq(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 1);
	ck_assert_uint_eq(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 2);
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_ERR);
}

/* As ibv_srq_pingpong ends: a send to spare must not fail before the other QPs have finished. */
START_TEST(sends_to_a_lost_peer_fail_in_order_once_their_retries_are_over)
{
	struct ibv_qp_attr retries = { .timeout = 17, .retry_cnt = 7 };
	struct ibv_send_wr wr = request(IBV_WR_SEND, 8);
	struct timespec start, end;

	join_ends();
	ok(ibv_modify_qp(a.qp, &retries, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT));
	exchange();
	post_recv(&a, 9);
	ok(ibv_req_notify_cq(a.cq, 0));
	clock_gettime(CLOCK_MONOTONIC, &start);
	ok(ibv_destroy_qp(b.qp));
	await_loss();
	wr.wr_id = 1;
	post(&a, wr);
	if (_i) {
		/* Neither has failed yet, so both are merely flushed. */
		ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
		wr.wr_id = 2;
		post(&a, wr);
		ok(move_to(a.qp, IBV_QPS_ERR));
		ck_assert_uint_eq(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 1);
	} else {
		wr.wr_id = 2;
		post(&a, wr);
		ck_assert_uint_eq(expect_wc(&a, IBV_WC_RETRY_EXC_ERR).wr_id, 1);
		clock_gettime(CLOCK_MONOTONIC, &end);
		ck_assert_double_ge(end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9,
				    0.99);
	}
	ok(move_to(a.qp, IBV_QPS_ERR));
	ck_assert_uint_eq(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 2);
	ck_assert_uint_eq(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 9);
	ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
}

START_TEST(no_more_sends_wait_out_their_retries_than_the_queue_holds)
{
	struct ibv_qp_attr retries = { .timeout = 17, .retry_cnt = 7 };
	struct ibv_send_wr *bad, wr = request(IBV_WR_SEND, 8);

	join_ends();
	ok(ibv_modify_qp(a.qp, &retries, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT));
	exchange();
	ok(ibv_req_notify_cq(a.cq, 0));
	ok(ibv_destroy_qp(b.qp));
	await_loss();
	for (wr.wr_id = 1; wr.wr_id <= DEPTH; wr.wr_id++)
		post(&a, wr);
	/* On a slow machine the retries are over by now, and the queue has been flushed. */
	if (ibv_post_send(a.qp, &wr, &bad))
		ck_assert_int_eq(errno, ENOMEM);
	else
		ck_assert_int_eq(state_of(a.qp), IBV_QPS_ERR);
	ck_assert_uint_eq(expect_wc(&a, IBV_WC_RETRY_EXC_ERR).wr_id, 1);
	for (uint64_t wr_id = 2; wr_id <= DEPTH; wr_id++)
		ck_assert_uint_eq(expect_wc(&a, IBV_WC_WR_FLUSH_ERR).wr_id, wr_id);
}

/* The receive of one end is late, because that end waits for its own Send first. */
START_TEST(a_late_receive_does_not_hold_up_the_other_direction)
{
	struct ibv_send_wr empty = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED };

	join_ends();
	exchange();
	post_recv(&b, 1);
	post(&b, empty);
	post(&a, empty);
	ck_assert_int_eq(expect_wc(&a, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	ck_assert_uint_eq(expect_wc(&b, IBV_WC_SUCCESS).wr_id, 1);
	ok(ibv_poll_cq(b.cq, 1, &(struct ibv_wc){ 0 }));
	post_recv(&a, 2);
	ck_assert_uint_eq(expect_wc(&a, IBV_WC_SUCCESS).wr_id, 2);
	ck_assert_int_eq(expect_wc(&b, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
}

/* The end that fails second may find that its peer has stopped answering, as on InfiniBand. */
START_TEST(two_sends_that_wait_for_each_other_both_run_out_of_retries)
{
	struct ibv_send_wr empty = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED };
	int no_receive = 0;

	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rtr(b.qp, a.qp->qp_num);
	post(&b, empty);
	post(&a, empty);
	move_to_rts(a.qp, _i * 3);
	for (struct end *end = &a; end; end = end == &a ? &b : NULL) {
		enum ibv_wc_status status = next_wc(end).status;

		ck_assert(status == IBV_WC_RNR_RETRY_EXC_ERR || status == IBV_WC_RETRY_EXC_ERR);
		no_receive += status == IBV_WC_RNR_RETRY_EXC_ERR;
	}
	ck_assert_int_ge(no_receive, 1);
}

START_TEST(a_shared_queue_reports_its_limit_and_last_request)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_recv_wr *bad, wr = { .sg_list = &b.sge, .num_sge = 1 };
	struct ibv_qp_init_attr init = qp_wanted(&b);
	struct ibv_srq_attr attr = { .max_wr = 8, .srq_limit = 1 };

	init.srq = ibv_create_srq(b.pd, &shared);
	b.qp = ibv_create_qp(b.pd, &init);
	join_ends();
	ok(ibv_post_srq_recv(init.srq, &wr, &bad));
	ok(ibv_modify_srq(init.srq, &attr, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT));
	post(&a, request(IBV_WR_SEND, 8));
	expect_wc(&b, IBV_WC_SUCCESS);
	expect_async(&b, IBV_EVENT_SRQ_LIMIT_REACHED, init.srq);
	ok(ibv_query_srq(init.srq, &attr));
	ck_assert(attr.max_wr == 8 && attr.srq_limit == 0);
	ok(move_to(b.qp, IBV_QPS_ERR));
	expect_async(&b, IBV_EVENT_QP_LAST_WQE_REACHED, b.qp);
	ck_assert_int_eq(ibv_destroy_srq(init.srq), EBUSY);
}

TCase *by_number_tests(void)
{
	TCase *tests = tcase_create("by-number");

	tcase_add_checked_fixture(tests, open_ends, close_ends);
	tcase_add_test(tests, the_peer_may_be_late_and_stay_in_rtr);
	tcase_add_test(tests, both_ends_dial_and_can_do_so_again);
	tcase_add_test(tests, one_end_is_reset_and_ready_before_the_other);
	tcase_add_test(tests, a_destroyed_qp_leaves_no_flush_behind);
	tcase_add_test(tests, more_qps_than_one_listener_serves);
	tcase_add_test(tests, only_the_named_peer_is_admitted);
	tcase_add_test(tests, the_named_number_at_another_address_is_refused);
	tcase_add_loop_test(tests, a_send_with_no_receive_runs_out_of_retries, 0, 2);
	tcase_add_test(tests, a_send_completes_only_once_it_is_received);
	tcase_add_test(tests, a_write_reports_its_remote_error);
	tcase_add_loop_test(tests, a_peer_leaves_unnoticed_until_the_next_send, 0, 2);
	tcase_add_loop_test(tests, sends_to_a_lost_peer_fail_in_order_once_their_retries_are_over,
			    0, 2);
	tcase_add_test(tests, no_more_sends_wait_out_their_retries_than_the_queue_holds);
	tcase_add_test(tests, a_late_receive_does_not_hold_up_the_other_direction);
	tcase_add_loop_test(tests, two_sends_that_wait_for_each_other_both_run_out_of_retries, 0,
			    2);
	tcase_add_test(tests, a_shared_queue_reports_its_limit_and_last_request);
	return tests;
}
