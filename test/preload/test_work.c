/* SPDX-License-Identifier: BSD-2-Clause */
/* Each kind of request, through both posting interfaces and both polling ones. */
#include <string.h>

#include "fixture.h"

static void succeed(struct ibv_send_wr wr, enum ibv_wc_opcode opcode)
{
	post(&a, wr);
	ck_assert_int_eq(expect_wc(&a, IBV_WC_SUCCESS).opcode, opcode);
}

START_TEST(immediates_arrive)
{
	struct ibv_send_wr wr =
		request(_i ? IBV_WR_SEND_WITH_IMM : IBV_WR_RDMA_WRITE_WITH_IMM, 100);
	struct ibv_wc wc;

	memset(a.bytes, 'x', 100);
	wr.imm_data = htobe32(0x01020304);
	post_recv(&b, 7);
	succeed(wr, _i ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
	wc = expect_wc(&b, IBV_WC_SUCCESS);
	ck_assert_int_eq(wc.opcode, _i ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	ck_assert(wc.wr_id == 7 && wc.qp_num == b.qp->qp_num && wc.wc_flags == IBV_WC_WITH_IMM);
	ck_assert_uint_eq(be32toh(wc.imm_data), 0x01020304);
	ck_assert_uint_eq(wc.byte_len, 100);
	ck_assert_mem_eq(a.bytes, b.bytes, BUFFER_SIZE);
}

START_TEST(atomics_return_the_old_value)
{
	struct ibv_send_wr wr = request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

	b.word = 40;
	wr.wr.atomic.compare_add = 2;
	succeed(wr, IBV_WC_FETCH_ADD);
	ck_assert(a.word == 40 && b.word == 42);
	wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
	wr.wr.atomic.compare_add = 42;
	wr.wr.atomic.swap = 7;
	succeed(wr, IBV_WC_COMP_SWAP);
	ck_assert(a.word == 42 && b.word == 7);
}

/* The lists are longer than the runs in which they are translated. */
START_TEST(a_list_stops_at_its_bad_request)
{
	struct ibv_recv_wr receives[DEPTH + 2] = { 0 }, *bad_receive;
	struct ibv_send_wr sends[DEPTH], *bad;

	for (int i = 0; i <= DEPTH; i++)
		receives[i] = (struct ibv_recv_wr){ i, &receives[i + 1], &b.sge, 1 };
	ck_assert_int_eq(ibv_post_recv(b.qp, receives, &bad_receive), ENOMEM);
	ck_assert_ptr_eq(bad_receive, &receives[DEPTH]);
	for (int i = 0; i < DEPTH; i++) {
		sends[i] = request(IBV_WR_SEND, 1);
		sends[i].next = i + 1 < DEPTH ? &sends[i + 1] : NULL;
	}
	sends[40].num_sge = -1;
	sends[75].opcode = IBV_WR_TSO;
	ck_assert_int_eq(ibv_post_send(a.qp, sends, &bad), EINVAL);
	ck_assert_ptr_eq(bad, &sends[40]);
	ck_assert_int_eq(ibv_post_send(a.qp, bad + 1, &bad), EOPNOTSUPP);
	ck_assert_ptr_eq(bad, &sends[75]);
	for (int i = 0; i < 74; i++) {
		expect_wc(&a, IBV_WC_SUCCESS);
		ck_assert_uint_eq(expect_wc(&b, IBV_WC_SUCCESS).wr_id, i);
	}
	ok(ibv_poll_cq(b.cq, 1, &(struct ibv_wc){ 0 }));
}

START_TEST(the_extended_interfaces_work)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);
	char head[] = "in", tail[] = "line";

	post_recv(&b, 5);
	a.word = 11;
	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, b.mr->rkey, b.sge.addr + 1024);
	ibv_wr_set_sge(qp, a.mr->lkey, a.sge.addr, 8);
	qp->wr_id = 9;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send_imm(qp, 77);
	ibv_wr_set_inline_data_list(qp, 2, (struct ibv_data_buf[]){ { head, 2 }, { tail, 5 } });
	head[0] = '?';
	ok(ibv_wr_complete(qp));
	ck_assert_uint_eq(expect_wc(&a, IBV_WC_SUCCESS).wr_id, 9);

	ok(ibv_start_poll(b.cq_ex, &(struct ibv_poll_cq_attr){ 0 }));
	ck_assert(b.cq_ex->wr_id == 5 && b.cq_ex->status == IBV_WC_SUCCESS);
	ck_assert_int_eq(ibv_wc_read_opcode(b.cq_ex), IBV_WC_RECV);
	ck_assert(ibv_wc_read_byte_len(b.cq_ex) == 7 && ibv_wc_read_imm_data(b.cq_ex) == 77);
	ck_assert_int_eq(ibv_next_poll(b.cq_ex), ENOENT);
	ibv_end_poll(b.cq_ex);
	ck_assert_str_eq(b.bytes, "inline");
	ck_assert_mem_eq(b.bytes + 1024, a.bytes, 8);
}

START_TEST(a_bad_or_aborted_batch_posts_nothing)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);

	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_abort(qp);
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, a.bytes, BUFFER_SIZE);
	ck_assert_int_eq(ibv_wr_complete(qp), EINVAL);
	ibv_wr_start(qp);
	for (int i = 0; i <= DEPTH; i++)
		ibv_wr_send(qp);
	ck_assert_int_eq(ibv_wr_complete(qp), ENOMEM);
	exchange();
}

START_TEST(a_batch_that_does_not_fit_posts_nothing)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a.qp);

	/* This holds its place until it is polled. */
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_start(qp);
	for (int i = 0; i < DEPTH; i++)
		ibv_wr_rdma_read(qp, b.mr->rkey, b.sge.addr);
	ck_assert_int_eq(ibv_wr_complete(qp), ENOMEM);
	expect_wc(&a, IBV_WC_SUCCESS);
	succeed(request(IBV_WR_RDMA_WRITE, 8), IBV_WC_RDMA_WRITE);
}

static struct ibv_mw_bind_info first_word(void)
{
	return (struct ibv_mw_bind_info){ b.mr, b.sge.addr, 8, IBV_ACCESS_REMOTE_READ };
}

static void read_through(uint32_t rkey, uint32_t length, enum ibv_wc_status status)
{
	struct ibv_send_wr wr = request(IBV_WR_RDMA_READ, length);

	b.word++;
	wr.wr.rdma.rkey = rkey;
	post(&a, wr);
	expect_wc(&a, status);
	ck_assert((a.word == b.word) == (status == IBV_WC_SUCCESS));
}

START_TEST(a_type_1_window_has_bounds)
{
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_1);

	ok(ibv_bind_mw(b.qp, mw, &(struct ibv_mw_bind){ 0, IBV_SEND_SIGNALED, first_word() }));
	ck_assert_int_eq(expect_wc(&b, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	ck_assert_int_eq(ibv_dereg_mr(b.mr), EBUSY);
	read_through(mw->rkey, 8, IBV_WC_SUCCESS);
	read_through(mw->rkey, 9, IBV_WC_REM_ACCESS_ERR);
	expect_async(&b, IBV_EVENT_QP_ACCESS_ERR, b.qp);
	ck_assert(state_of(a.qp) == IBV_QPS_ERR && state_of(b.qp) == IBV_QPS_ERR);
	ok(ibv_dealloc_mw(mw));
}

START_TEST(a_peer_invalidates_a_type_2_window)
{
	struct ibv_mw *mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_2);
	struct ibv_send_wr wr = request(IBV_WR_BIND_MW, 0);
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct ibv_wc wc;

	wr.bind_mw.mw = mw;
	wr.bind_mw.rkey = rkey;
	wr.bind_mw.bind_info = first_word();
	post(&b, wr);
	expect_wc(&b, IBV_WC_SUCCESS);
	read_through(rkey, 8, IBV_WC_SUCCESS);
	post_recv(&b, 0);
	wr = request(IBV_WR_SEND_WITH_INV, 0);
	wr.invalidate_rkey = rkey;
	succeed(wr, IBV_WC_SEND);
	wc = expect_wc(&b, IBV_WC_SUCCESS);
	ck_assert(wc.wc_flags == IBV_WC_WITH_INV && wc.invalidated_rkey == rkey);
	read_through(rkey, 8, IBV_WC_REM_ACCESS_ERR);
}

START_TEST(a_region_starts_at_its_iova)
{
	struct ibv_mr *mr = ibv_reg_mr_iova2(b.pd, b.bytes, 8, (uint64_t)_i << 20,
					     ALL_RIGHTS | IBV_ACCESS_RELAXED_ORDERING);

	b.sge.addr = (uint64_t)_i << 20;
	read_through(mr->rkey, 8, IBV_WC_SUCCESS);
}

START_TEST(a_region_can_be_changed)
{
	ck_assert_int_eq(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				      IBV_ACCESS_REMOTE_WRITE),
			 IBV_REREG_MR_ERR_INPUT);
	ok(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, b.bytes, 8, 0));
	read_through(b.mr->rkey, 8, IBV_WC_SUCCESS);
	read_through(b.mr->rkey, 9, IBV_WC_REM_ACCESS_ERR);
}

START_TEST(a_channel_tells_of_completions)
{
	struct ibv_cq *cq;
	void *context;

	set_nonblocking(b.channel->fd);
	ok(ibv_req_notify_cq(b.cq, 1));
	exchange();
	fails_with(ibv_get_cq_event(b.channel, &cq, &context) == -1, EAGAIN);
	ok(ibv_req_notify_cq(b.cq, 0));
	exchange();
	await_fd(b.channel->fd);
	ok(ibv_get_cq_event(b.channel, &cq, &context));
	ck_assert(cq == b.cq && context == &b && !readable(b.channel->fd));
	ibv_ack_cq_events(cq, 1);
}

/* Their wr_ids may point to what went with the QP. libfabric's rxm crashes on such a receive. */
START_TEST(a_destroyed_qp_leaves_no_completion)
{
	struct ibv_wc wc;

	post_recv(&b, 1);
	post_recv(&b, 2);
	succeed(request(IBV_WR_SEND, 8), IBV_WC_SEND);
	ok(ibv_destroy_qp(b.qp));
	create_qp(&b);
	ok(move_to(b.qp, IBV_QPS_ERR));
	post_recv(&b, 3);
	ck_assert_int_eq(ibv_poll_cq(b.cq, 1, &wc), 1);
	ck_assert_uint_eq(wc.wr_id, 3);
}

TCase *work_tests(void)
{
	TCase *tests = tcase_create("work");

	tcase_add_checked_fixture(tests, open_ends, close_ends);
	tcase_add_checked_fixture(tests, join_ends, NULL);
	tcase_add_loop_test(tests, immediates_arrive, 0, 2);
	tcase_add_test(tests, atomics_return_the_old_value);
	tcase_add_test(tests, a_list_stops_at_its_bad_request);
	tcase_add_test(tests, the_extended_interfaces_work);
	tcase_add_test(tests, a_bad_or_aborted_batch_posts_nothing);
	tcase_add_test(tests, a_batch_that_does_not_fit_posts_nothing);
	tcase_add_test(tests, a_type_1_window_has_bounds);
	tcase_add_test(tests, a_peer_invalidates_a_type_2_window);
	tcase_add_loop_test(tests, a_region_starts_at_its_iova, 0, 2);
	tcase_add_test(tests, a_region_can_be_changed);
	tcase_add_test(tests, a_channel_tells_of_completions);
	tcase_add_test(tests, a_destroyed_qp_leaves_no_completion);
	return tests;
}
