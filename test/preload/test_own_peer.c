/* SPDX-License-Identifier: BSD-2-Clause */
/* A QP that names itself as its peer. It is a's, and b is only memory in the same PD. */
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

static void loop_back(uint8_t rnr_retry)
{
	ok(move_to(a.qp, IBV_QPS_RESET));
	move_to_rtr(a.qp, a.qp->qp_num);
	move_to_rts(a.qp, rnr_retry);
}

static void set_up(void)
{
	open_end(&a, open_context());
	create_qp(&a);
	b = a;
	b.mr = ibv_reg_mr(a.pd, b.bytes, BUFFER_SIZE, ALL_RIGHTS);
	b.sge = (struct ibv_sge){ (uintptr_t)b.bytes, BUFFER_SIZE, b.mr->lkey };
	loop_back(7);
}

static void send_word(void)
{
	a.word++;
	post_recv(&b, 0);
	post(&a, request(IBV_WR_SEND, 8));
	ck_assert_int_eq(expect_wc(&a, IBV_WC_SUCCESS).opcode, IBV_WC_RECV);
	ck_assert_int_eq(expect_wc(&a, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	ck_assert_uint_eq(b.word, a.word);
}

START_TEST(every_operation_comes_back)
{
	struct ibv_send_wr add;

	send_word();
	a.word = 40;
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	add = request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	add.wr.atomic.compare_add = 2;
	post(&a, add);
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert(a.word == 40 && b.word == 42);
	post(&a, request(IBV_WR_RDMA_READ, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert_uint_eq(a.word, 42);
	ck_assert_int_eq(count_connections(), 1);
}

START_TEST(a_message_may_be_larger_than_the_socket_holds)
{
	enum {
		SIZE = 16 << 20
	};
	char *memory = calloc(2, SIZE);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, memory, 2UL * SIZE, ALL_RIGHTS);

	a.sge = (struct ibv_sge){ (uintptr_t)memory, SIZE, mr->lkey };
	b.sge = (struct ibv_sge){ (uintptr_t)memory + SIZE, SIZE, mr->lkey };
	for (size_t i = 0; i < SIZE; i += 1021)
		memory[_i ? SIZE + i : i] = (char)(i | 1);
	post(&a, request(_i ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, SIZE));
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert(memory[0] && memcmp(memory, memory + SIZE, SIZE) == 0);
	ok(ibv_dereg_mr(mr));
	free(memory);
}

START_TEST(a_send_waits_for_its_receive)
{
	post(&a, request(IBV_WR_SEND, 8));
	for (int i = 0; i < 100; i++)
		ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
	post_recv(&b, 0);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect_wc(&a, IBV_WC_SUCCESS);
}

static const struct {
	enum ibv_wr_opcode opcode;
	uint32_t key_error, address_error;
	enum ibv_wc_status status;
} errors[] = {
	{ IBV_WR_RDMA_WRITE, 1, 0, IBV_WC_REM_ACCESS_ERR },
	{ IBV_WR_RDMA_READ, 0, BUFFER_SIZE, IBV_WC_REM_ACCESS_ERR },
	{ IBV_WR_ATOMIC_CMP_AND_SWP, 0, 1, IBV_WC_REM_INV_REQ_ERR },
	{ IBV_WR_SEND, 0, 0, IBV_WC_RNR_RETRY_EXC_ERR },
};

START_TEST(only_the_guilty_request_has_the_error)
{
	struct ibv_send_wr first = request(IBV_WR_RDMA_READ, 8), last = first, guilty;

	loop_back(0);
	b.sge.lkey += errors[_i].key_error;
	b.sge.addr += errors[_i].address_error;
	guilty = request(errors[_i].opcode, 8);
	first.next = &guilty;
	guilty.next = &last;
	post(&a, first);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect_wc(&a, errors[_i].status);
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_ERR);
}

START_TEST(a_bad_receive_fails_both_queues)
{
	struct ibv_send_wr first = request(IBV_WR_RDMA_WRITE, 8), second = request(IBV_WR_SEND, 8);

	first.send_flags = 0;
	first.next = &second;
	second.wr_id = 2;
	if (_i)
		b.sge.lkey++;
	else
		b.sge.length = 4;
	post_recv(&b, 0);
	post(&a, first);
	expect_wc(&a, _i ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_LEN_ERR);
	ck_assert_uint_eq(expect_wc(&a, _i ? IBV_WC_REM_OP_ERR : IBV_WC_REM_INV_REQ_ERR).wr_id, 2);
}

START_TEST(it_can_be_reset_and_given_any_peer)
{
	send_word();
	loop_back(7);
	send_word();
	ok(move_to(a.qp, IBV_QPS_RESET));
	open_end(&b, a.context);
	create_qp(&b);
	join_ends();
	exchange();
}

TCase *own_peer_tests(void)
{
	TCase *tests = tcase_create("own-peer");

	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, every_operation_comes_back);
	tcase_add_loop_test(tests, a_message_may_be_larger_than_the_socket_holds, 0, 2);
	tcase_add_test(tests, a_send_waits_for_its_receive);
	tcase_add_loop_test(tests, only_the_guilty_request_has_the_error, 0, 4);
	tcase_add_loop_test(tests, a_bad_receive_fails_both_queues, 0, 2);
	tcase_add_test(tests, it_can_be_reset_and_given_any_peer);
	return tests;
}
