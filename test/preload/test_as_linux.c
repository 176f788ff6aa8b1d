/* SPDX-License-Identifier: BSD-2-Clause */
/* The details in which libibverbs must answer as it does on Linux: handles, keys and statuses. */
#include "fixture.h"

/* The call must fail while the handle of @object is wrong, and leave that object alive. */
#define refused_if_forged(object, failed, code) \
	do {                                    \
		(object)->handle ^= 1;          \
		fails_with(failed, code);       \
		(object)->handle ^= 1;          \
	} while (0)

START_TEST(a_forged_handle_is_refused)
{
	struct ibv_srq_init_attr shared = { .attr = { 1, 1, 0 } };
	struct ibv_srq *srq = ibv_create_srq(a.pd, &shared);
	struct ibv_mw *mw = ibv_alloc_mw(a.pd, IBV_MW_TYPE_1);
	struct ibv_qp_init_attr init = qp_wanted(&a);
	struct ibv_qp_attr attr;

	init.srq = srq;
	refused_if_forged(a.pd, ibv_dealloc_pd(a.pd), ENOENT);
	refused_if_forged(a.pd, !ibv_reg_mr(a.pd, a.bytes, 8, 0), ENOENT);
	refused_if_forged(a.pd, !ibv_alloc_mw(a.pd, IBV_MW_TYPE_1), ENOENT);
	refused_if_forged(a.pd, !ibv_create_srq(a.pd, &shared), ENOENT);
	refused_if_forged(a.pd, !ibv_create_qp(a.pd, &init), EINVAL);
	refused_if_forged(a.cq, !ibv_create_qp(a.pd, &init), EINVAL);
	refused_if_forged(a.cq, ibv_destroy_cq(a.cq), ENOENT);
	refused_if_forged(a.cq, ibv_resize_cq(a.cq, DEPTH), ENOENT);
	refused_if_forged(a.cq, ibv_req_notify_cq(a.cq, 0), ENOENT);
	refused_if_forged(a.mr, ibv_dereg_mr(a.mr), ENOENT);
	refused_if_forged(a.mr, ibv_rereg_mr(a.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0),
			  ENOENT);
	refused_if_forged(mw, ibv_dealloc_mw(mw), ENOENT);
	refused_if_forged(srq, !ibv_create_qp(a.pd, &init), EINVAL);
	refused_if_forged(srq, ibv_query_srq(srq, &shared.attr), ENOENT);
	refused_if_forged(srq, ibv_modify_srq(srq, &shared.attr, IBV_SRQ_MAX_WR), ENOENT);
	refused_if_forged(srq, ibv_destroy_srq(srq), ENOENT);
	refused_if_forged(a.qp, move_to(a.qp, IBV_QPS_ERR), ENOENT);
	refused_if_forged(a.qp, ibv_query_qp(a.qp, &attr, IBV_QP_STATE, &init), ENOENT);
	refused_if_forged(a.qp, ibv_destroy_qp(a.qp), ENOENT);
	a.mr->context = b.context;
	fails_with(ibv_dereg_mr(a.mr), ENOENT);
	a.mr->context = a.context;
	join_ends();
	exchange();
}

/* The fixture has made a PD in each of two contexts. */
START_TEST(the_advertised_limit_holds)
{
	struct ibv_device_attr device;
	int count = 2;

	ok(ibv_query_device(a.context, &device));
	while (count <= device.max_pd && ibv_alloc_pd(a.context))
		count++;
	ck_assert_int_eq(count, device.max_pd);
	fails_with(!ibv_alloc_pd(b.context), ENOMEM);
	ok(ibv_close_device(a.context));
	a.context = open_context();
	ck_assert_ptr_nonnull(ibv_alloc_pd(b.context));
}

START_TEST(a_channel_counts_its_queues)
{
	struct ibv_cq *cq;

	ck_assert_int_eq(a.channel->refcnt, 1);
	cq = ibv_create_cq(a.context, 1, NULL, a.channel, 0);
	ck_assert_int_eq(ibv_destroy_cq(a.cq), EBUSY);
	ck_assert_int_eq(a.channel->refcnt, 2);
	ok(ibv_destroy_cq(cq));
	ck_assert_int_eq(a.channel->refcnt, 1);
}

START_TEST(a_changed_region_keeps_its_keys)
{
	join_ends();
	ok(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_REMOTE_READ));
	ck_assert(b.mr->lkey == b.sge.lkey && b.mr->rkey == b.sge.lkey);
	post(&a, request(IBV_WR_RDMA_READ, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_REM_ACCESS_ERR);
}

/* Bit 0 of the row gives a whole rkey and not a bare key, and bit 1 posts with ibv_wr_*(). */
START_TEST(a_window_shows_the_rkey_that_a_bare_key_makes)
{
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info info = { b.mr, b.sge.addr, 8, IBV_ACCESS_REMOTE_READ };
	uint32_t before = mw->rkey, after = ibv_inc_rkey(before),
		 given = _i & 1 ? after : after & 0xff;
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(b.qp);

	join_ends();
	if (_i & 2) {
		ibv_wr_start(qp);
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_bind_mw(qp, mw, given, &info);
		ok(ibv_wr_complete(qp));
	} else {
		post(&b, (struct ibv_send_wr){ .opcode = IBV_WR_BIND_MW,
					       .send_flags = IBV_SEND_SIGNALED,
					       .bind_mw = { mw, given, info } });
	}
	expect_wc(&b, IBV_WC_SUCCESS);
	ck_assert_uint_eq(mw->rkey, _i & 1 ? before : after);
	b.sge.lkey = after;
	post(&a, request(IBV_WR_RDMA_READ, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
}

START_TEST(too_much_inline_data_is_invalid)
{
	struct ibv_send_wr *bad, wr = request(IBV_WR_SEND, BUFFER_SIZE);

	wr.send_flags |= IBV_SEND_INLINE;
	ck_assert_int_eq(ibv_post_send(a.qp, &wr, &bad), EINVAL);
}

static const struct {
	uint32_t lkey_error, rkey_error, misalignment, length;
	enum ibv_wc_status status;
	uint64_t target;
} atomics[] = {
	{ 1, 0, 0, 8, IBV_WC_LOC_PROT_ERR, 5 },	   { 1, 1, 0, 8, IBV_WC_REM_ACCESS_ERR, 0 },
	{ 1, 0, 1, 8, IBV_WC_REM_INV_REQ_ERR, 0 }, { 0, 1, 1, 8, IBV_WC_REM_INV_REQ_ERR, 0 },
	{ 0, 0, 0, 9, IBV_WC_LOC_LEN_ERR, 0 },
};

START_TEST(errors_rank_as_on_infiniband)
{
	struct ibv_send_wr wr;

	join_ends();
	a.sge.lkey += atomics[_i].lkey_error;
	b.sge.lkey += atomics[_i].rkey_error;
	b.sge.addr += atomics[_i].misalignment;
	wr = request(IBV_WR_ATOMIC_FETCH_AND_ADD, atomics[_i].length);
	wr.wr.atomic.compare_add = 5;
	post(&a, wr);
	expect_wc(&a, atomics[_i].status);
	ck_assert_uint_eq(b.word, atomics[_i].target);
}

START_TEST(a_bad_sink_does_not_fail_what_came_before)
{
	struct ibv_send_wr write = request(IBV_WR_RDMA_WRITE, 8),
			   read = request(IBV_WR_RDMA_READ, 8);

	join_ends();
	read.sg_list = &(struct ibv_sge){ a.sge.addr, 8, a.sge.lkey + 1 };
	write.next = &read;
	post(&a, write);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect_wc(&a, IBV_WC_LOC_PROT_ERR);
}

START_TEST(a_request_that_fails_at_home_spares_the_peer)
{
	join_ends();
	exchange();
	post_recv(&b, 0);
	a.sge.lkey++;
	post(&a, request(IBV_WR_SEND, 8));
	expect_wc(&a, IBV_WC_LOC_PROT_ERR);
	while (count_connections())
		ok(ibv_poll_cq(b.cq, 1, &(struct ibv_wc){ 0 }));
	ck_assert_int_eq(state_of(b.qp), IBV_QPS_RTS);
}

START_TEST(a_reset_takes_a_failed_receive_with_it)
{
	join_ends();
	b.sge.lkey++;
	post_recv(&b, 0);
	post(&a, request(IBV_WR_SEND, 8));
	expect_wc(&a, IBV_WC_REM_OP_ERR);
	ok(move_to(b.qp, IBV_QPS_RESET));
	ok(ibv_poll_cq(b.cq, 1, &(struct ibv_wc){ 0 }));
}

/* In the second row, the peer is reset and connected while the request waits. */
START_TEST(a_peer_was_flushed_before_it_connected)
{
	move_to_rtr(b.qp, a.qp->qp_num);
	ok(move_to(b.qp, IBV_QPS_ERR));
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rts(a.qp, 7);
	while (count_connections())
		ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	if (_i) {
		ok(move_to(b.qp, IBV_QPS_RESET));
		move_to_rtr(b.qp, a.qp->qp_num);
	}
	expect_wc(&a, _i ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR);
}

TCase *as_linux_tests(void)
{
	TCase *tests = tcase_create("as-linux");

	tcase_add_checked_fixture(tests, open_ends, close_ends);
	tcase_add_test(tests, a_forged_handle_is_refused);
	tcase_add_test(tests, the_advertised_limit_holds);
	tcase_add_test(tests, a_channel_counts_its_queues);
	tcase_add_test(tests, a_changed_region_keeps_its_keys);
	tcase_add_loop_test(tests, a_window_shows_the_rkey_that_a_bare_key_makes, 0, 4);
	tcase_add_test(tests, too_much_inline_data_is_invalid);
	tcase_add_loop_test(tests, errors_rank_as_on_infiniband, 0, 5);
	tcase_add_test(tests, a_bad_sink_does_not_fail_what_came_before);
	tcase_add_test(tests, a_request_that_fails_at_home_spares_the_peer);
	tcase_add_test(tests, a_reset_takes_a_failed_receive_with_it);
	tcase_add_loop_test(tests, a_peer_was_flushed_before_it_connected, 0, 2);
	return tests;
}
