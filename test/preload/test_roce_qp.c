/* SPDX-License-Identifier: BSD-2-Clause */
/* RC QPs that are connected by number, under "as roce". */
#include <stdlib.h>

#include "warnings.h"

#define REMOTE_RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

/* These are the attributes that ibv_modify_qp(3) requires. */
static const int masks[] = {
	[IBV_QPS_INIT] = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
	[IBV_QPS_RTR] = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	[IBV_QPS_RTS] = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
			IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT,
};

static struct ibv_qp_attr attr;

static void be_roce(void)
{
	setenv("SOFTRNIC_AS", "roce", 1);
}

static bool begin(bool strict)
{
	catch_warnings(strict);
	open_ends();
	attr = (struct ibv_qp_attr){
		.path_mtu = IBV_MTU_1024,
		.qp_access_flags = REMOTE_RIGHTS,
		.ah_attr = { .is_global = 1, .port_num = 1 },
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.port_num = 1,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	ok(ibv_query_gid(a.context, 1, 0, &attr.ah_attr.grh.dgid));
	return strict;
}

static int step(struct end *end, enum ibv_qp_state to, int mask)
{
	attr.qp_state = to;
	attr.dest_qp_num = (end == &a ? &b : &a)->qp->qp_num;
	return ibv_modify_qp(end->qp, &attr, mask);
}

static void advance(struct end *end, enum ibv_qp_state to)
{
	for (enum ibv_qp_state next = state_of(end->qp) + 1; next <= to; next++)
		ok(step(end, next, masks[next]));
}

START_TEST(the_device_is_infiniband_on_ethernet)
{
	struct ibv_port_attr port;
	struct ibv_gid_entry gid;

	begin(_i);
	ck_assert_int_eq(a.context->device->transport_type, IBV_TRANSPORT_IB);
	ck_assert_int_eq(a.context->device->node_type, IBV_NODE_CA);
	ok(ibv_query_port(a.context, 1, &port));
	ck_assert_int_eq(port.link_layer, IBV_LINK_LAYER_ETHERNET);
	ok(ibv_query_gid_ex(a.context, 1, 0, &gid, 0));
	ck_assert_int_eq(gid.gid_type, IBV_GID_TYPE_ROCE_V2);
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_RESET);
}

START_TEST(each_step_takes_exactly_its_attributes)
{
	begin(false);
	ck_assert_int_eq(move_to(a.qp, IBV_QPS_ERR), EINVAL);
	ck_assert_int_eq(step(&a, IBV_QPS_RTR, masks[IBV_QPS_RTR]), EINVAL);
	for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
		for (int bit = IBV_QP_STATE << 1; bit <= IBV_QP_DEST_QPN; bit <<= 1)
			if (masks[to] & bit)
				ck_assert_int_eq(step(&a, to, masks[to] & ~bit), EINVAL);
		ck_assert_int_eq(step(&a, to, masks[to] | IBV_QP_QKEY), EINVAL);
		ck_assert_int_eq(state_of(a.qp), to - 1);
		ok(step(&a, to, masks[to]));
	}
	ok(step(&a, IBV_QPS_RTS, IBV_QP_MIN_RNR_TIMER));
	ck_assert_int_eq(step(&a, IBV_QPS_RTS, IBV_QP_TIMEOUT), EINVAL);
	ck_assert_int_eq(move_to(a.qp, IBV_QPS_SQD), EOPNOTSUPP);
}

START_TEST(what_iwarp_lacks_draws_no_warning)
{
	struct ibv_send_wr wr;
	struct ibv_sge halves[2];
	struct ibv_mr *sink;

	begin(_i);
	advance(&a, IBV_QPS_RTS);
	advance(&b, IBV_QPS_RTS);
	sink = ibv_reg_mr(a.pd, a.bytes, 16, IBV_ACCESS_LOCAL_WRITE);
	halves[0] = (struct ibv_sge){ a.sge.addr, 4, sink->lkey };
	halves[1] = (struct ibv_sge){ a.sge.addr + 4, 4, sink->lkey };
	b.word = 42;
	wr = request(IBV_WR_RDMA_READ, 0);
	wr.sg_list = halves;
	wr.num_sge = 2;
	post(&a, wr);
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert_uint_eq(a.word, 42);

	wr = request(IBV_WR_SEND_WITH_IMM, 8);
	wr.imm_data = 7;
	post(&a, wr);
	post_recv(&b, 0);
	ck_assert_uint_eq(expect_wc(&b, IBV_WC_SUCCESS).imm_data, 7);
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert_int_eq(count_in_stderr("softrnic"), 0);
}

START_TEST(the_access_flags_hold)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		unsigned int right;
	} accesses[] = { { IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
			 { IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
			 { IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC } };

	begin(false);
	advance(&a, IBV_QPS_RTS);
	attr.qp_access_flags &= ~accesses[_i].right;
	advance(&b, IBV_QPS_RTS);
	exchange();
	post(&a, request(accesses[_i].opcode, 8));
	expect_wc(&a, IBV_WC_REM_ACCESS_ERR);
	expect_warning("the QP's access flags do not allow it");
	expect_no_warning();
}

START_TEST(a_peer_that_is_not_ready_runs_a_request_out_of_retries)
{
	begin(false);
	advance(&b, _i);
	advance(&a, IBV_QPS_RTS);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_RETRY_EXC_ERR);
	expect_warning("has not reached RTR");
	ck_assert_int_eq(state_of(b.qp), _i);
}

/* The other pair dials later, so by the time that it fails the first has been turned away too. */
START_TEST(a_peer_may_be_late_while_nothing_waits)
{
	struct ibv_qp *first_a, *first_b;

	begin(false);
	advance(&a, IBV_QPS_RTS);
	first_a = a.qp;
	first_b = b.qp;
	create_qp(&a);
	create_qp(&b);
	advance(&a, IBV_QPS_RTS);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_RETRY_EXC_ERR);

	a.qp = first_a;
	b.qp = first_b;
	advance(&b, _i ? IBV_QPS_RTS : IBV_QPS_RTR);
	exchange();
}

START_TEST(an_address_has_no_gid)
{
	bool strict = begin(_i);

	attr.ah_attr.is_global = 0;
	advance(&a, IBV_QPS_INIT);
	ck_assert_int_eq(step(&a, IBV_QPS_RTR, masks[IBV_QPS_RTR]), strict ? EINVAL : 0);
	expect_warning("RoCE has no LIDs");
}

START_TEST(a_request_is_posted_too_early)
{
	bool strict = begin(_i);
	struct ibv_send_wr *bad_send, wr = request(IBV_WR_RDMA_WRITE, 8);
	struct ibv_recv_wr *bad_receive, receive = { 0 };

	ck_assert_int_eq(ibv_post_recv(a.qp, &receive, &bad_receive), strict ? EINVAL : 0);
	expect_warning("the QP is in RESET");
	advance(&a, IBV_QPS_RTR);
	ok(ibv_post_recv(a.qp, &receive, &bad_receive));
	ck_assert_int_eq(ibv_post_send(a.qp, &wr, &bad_send), strict ? EINVAL : 0);
	expect_warning("posted before the QP was connected");
}

TCase *roce_qp_tests(void)
{
	TCase *tests = tcase_create("roce-qp");

	tcase_add_checked_fixture(tests, be_roce, close_ends);
	tcase_add_loop_test(tests, the_device_is_infiniband_on_ethernet, 0, 2);
	tcase_add_test(tests, each_step_takes_exactly_its_attributes);
	tcase_add_loop_test(tests, what_iwarp_lacks_draws_no_warning, 0, 2);
	tcase_add_loop_test(tests, the_access_flags_hold, 0, 3);
	tcase_add_loop_test(tests, a_peer_that_is_not_ready_runs_a_request_out_of_retries,
			    IBV_QPS_RESET, IBV_QPS_RTR);
	tcase_add_loop_test(tests, a_peer_may_be_late_while_nothing_waits, 0, 2);
	tcase_add_loop_test(tests, an_address_has_no_gid, 0, 2);
	tcase_add_loop_test(tests, a_request_is_posted_too_early, 0, 2);
	return tests;
}
