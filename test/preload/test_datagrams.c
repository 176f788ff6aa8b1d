/* SPDX-License-Identifier: BSD-2-Clause */
/* UD and UC QPs, as libibverbs shows them. test/datagram has the rest of their behaviour. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#define QKEY 0x11111111
#define GRH sizeof(struct ibv_grh)
#define PLACE (IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define PATH (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define SENDS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
/* So many fill more than a window, and stay within what is kept for a stopped peer. */
#define BACKLOG 200

static struct ibv_qp *make_qp(struct end *end, enum ibv_qp_type type, uint64_t operations)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = { DEPTH, BACKLOG, 1, 1, 64 },
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
		.send_ops_flags = operations,
	};

	return end->qp = ibv_create_qp_ex(end->context, &init);
}

static struct ibv_ah_attr path_to(struct end *end)
{
	struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.traffic_class = 0x20 };

	ok(ibv_query_gid(end->context, 1, 0, &path.grh.dgid));
	return path;
}

static void open_ud(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY };

	open_end(end, open_context());
	ck_assert_ptr_nonnull(make_qp(end, IBV_QPT_UD, SENDS));
	ck_assert_int_eq(ibv_modify_qp(end->qp, &attr, PLACE), EINVAL);
	ok(ibv_modify_qp(end->qp, &attr, PLACE | IBV_QP_QKEY));
	ck_assert_int_eq(move_to(end->qp, IBV_QPS_RTS), EINVAL);
	ok(move_to(end->qp, IBV_QPS_RTR));
	attr.qp_state = IBV_QPS_RTS;
	ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static struct ibv_send_wr datagram(uint32_t qp_num, uint32_t length)
{
	struct ibv_send_wr wr = request(IBV_WR_SEND, length);
	struct ibv_ah_attr path = path_to(&a);

	wr.wr.ud.ah = ibv_create_ah(a.pd, &path);
	wr.wr.ud.remote_qpn = qp_num;
	wr.wr.ud.remote_qkey = QKEY;
	return wr;
}

START_TEST(a_datagram_is_answered_from_its_completion)
{
	struct ibv_grh *grh = (struct ibv_grh *)b.bytes;
	struct ibv_ah_attr back;
	struct ibv_qp_ex *qp;
	struct ibv_wc wc;

	ok(setenv("SOFTRNIC_QP_ADDRESS", _i ? "::1" : "127.0.0.2", 1));
	open_ud(&a);
	open_ud(&b);
	post_recv(&b, 1);
	post(&a, datagram(b.qp->qp_num, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	wc = expect_wc(&b, IBV_WC_SUCCESS);
	ck_assert(wc.wc_flags == IBV_WC_GRH && wc.byte_len == GRH + 8 && wc.src_qp == a.qp->qp_num);
	ok(ibv_init_ah_from_wc(b.context, 1, &wc, grh, &back));
	ck_assert(back.is_global && back.port_num == 1 && back.grh.traffic_class == 0x20);
	ck_assert_mem_eq(back.grh.dgid.raw, path_to(&a).grh.dgid.raw, sizeof(back.grh.dgid));

	post_recv(&a, 2);
	qp = ibv_qp_to_qp_ex(b.qp);
	ibv_wr_start(qp);
	ibv_wr_send_imm(qp, htobe32(77));
	ibv_wr_set_ud_addr(qp, ibv_create_ah_from_wc(b.pd, &wc, grh, 1), wc.src_qp, QKEY);
	ibv_wr_set_inline_data(qp, (char[]){ "hello" }, 6);
	ok(ibv_wr_complete(qp));
	wc = expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert(wc.wc_flags == (IBV_WC_GRH | IBV_WC_WITH_IMM) && be32toh(wc.imm_data) == 77);
	ck_assert_str_eq(a.bytes + GRH, "hello");

	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ck_assert_int_eq(ibv_wr_complete(qp), EINVAL);
	memset(grh, 0, GRH);
	fails_with(!ibv_create_ah_from_wc(b.pd, &wc, grh, 1), EPROTONOSUPPORT);
	close_ends();
}

START_TEST(a_failed_request_leads_to_sqe_and_back)
{
	struct ibv_send_wr wr;

	open_ud(&a);
	open_ud(&b);
	wr = datagram(b.qp->qp_num, 8);
	wr.sg_list->lkey++;
	post(&a, wr);
	expect_wc(&a, IBV_WC_LOC_PROT_ERR);
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_SQE);
	ok(move_to(a.qp, IBV_QPS_RTS));
	post_recv(&b, 1);
	post(&a, datagram(b.qp->qp_num, 8));
	expect_wc(&b, IBV_WC_SUCCESS);
	ck_assert_int_eq(move_to(a.qp, IBV_QPS_SQD), EOPNOTSUPP);
	ck_assert_int_eq(ibv_attach_mcast(a.qp, &(union ibv_gid){ .raw = { 0xff } }, 0),
			 EOPNOTSUPP);
	close_ends();
}

static void ready_uc(struct end *end, struct end *peer, int access)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = access,
				    .ah_attr = path_to(peer),
				    .path_mtu = IBV_MTU_1024,
				    .dest_qp_num = peer->qp->qp_num };

	ok(ibv_modify_qp(end->qp, &attr, PLACE | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	ck_assert_int_eq(move_to(end->qp, IBV_QPS_RTR), EINVAL);
	ck_assert_int_eq(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | PATH | IBV_QP_MIN_RNR_TIMER),
			 EINVAL);
	ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | PATH));
	attr.qp_state = IBV_QPS_RTS;
	ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

START_TEST(a_uc_write_needs_the_access_flag)
{
	open_end(&a, open_context());
	open_end(&b, open_context());
	fails_with(!make_qp(&a, IBV_QPT_UD, IBV_QP_EX_WITH_RDMA_WRITE), EOPNOTSUPP);
	fails_with(!make_qp(&a, IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_READ), EOPNOTSUPP);
	ck_assert(make_qp(&a, IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_WRITE) &&
		  make_qp(&b, IBV_QPT_UC, SENDS));
	ready_uc(&a, &b, 0);
	ready_uc(&b, &a, _i ? IBV_ACCESS_REMOTE_WRITE : 0);
	a.word = 42;
	post_recv(&b, 1);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	post(&a, request(IBV_WR_SEND, 0));
	ck_assert_int_eq(expect_wc(&b, IBV_WC_SUCCESS).wc_flags, 0);
	ck_assert_int_eq(b.word, _i ? 42 : 0);
	close_ends();
}

START_TEST(an_address_handle_keeps_its_pd_busy)
{
	struct ibv_context *context = open_context();
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_ah *ah = ibv_create_ah(pd, &(struct ibv_ah_attr){ .port_num = 1 });

	ck_assert(ah && ah->pd == pd && ah->context == context);
	fails_with(!ibv_create_ah(pd, &(struct ibv_ah_attr){ .port_num = 2 }), EINVAL);
	ck_assert_int_eq(ibv_dealloc_pd(pd), EBUSY);
	ok(ibv_destroy_ah(ah));
	ok(ibv_dealloc_pd(pd));
	ok(ibv_close_device(context));
}

START_TEST(strict_hardware_refuses_what_it_lacks)
{
	ok(setenv("SOFTRNIC_STRICT", "1", 1));
	ok(setenv("SOFTRNIC_AS", _i ? "roce" : "iwarp", 1));
	open_end(&a, open_context());
	fails_with(!ibv_create_ah(a.pd, &(struct ibv_ah_attr){ .port_num = 1 }),
		   _i ? EINVAL : EOPNOTSUPP);
	if (_i)
		ck_assert_ptr_nonnull(make_qp(&a, IBV_QPT_UC, SENDS));
	else
		fails_with(!make_qp(&a, IBV_QPT_UC, SENDS), EOPNOTSUPP);
	ok(ibv_close_device(a.context));
}

static _Noreturn void receive_backlog(int fd)
{
	open_ud(&b);
	for (int i = 0; i < BACKLOG; i++)
		post_recv(&b, i);
	ck_assert_int_eq(write(fd, &b.qp->qp_num, sizeof(uint32_t)), sizeof(uint32_t));
	ok(raise(SIGSTOP));
	for (int i = 0; i < BACKLOG; i++)
		ck_assert_int_eq(expect_wc(&b, IBV_WC_SUCCESS).wr_id, i);
	_exit(0);
}

static void expect_success(pid_t child)
{
	int status;

	ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

/* The receiver is stopped until the sender's last completion, so most is unsent by then. */
START_TEST(a_sender_may_exit_right_after_its_completion)
{
	void (*const ways[])(int) = { exit, _exit, _Exit };
	pid_t receiver, sender;
	uint32_t qp_num;
	int fds[2];

	ok(pipe(fds));
	receiver = fork();
	if (!receiver)
		receive_backlog(fds[1]);
	ck_assert_int_eq(read(fds[0], &qp_num, sizeof(qp_num)), sizeof(qp_num));
	ck_assert_int_eq(waitpid(receiver, NULL, WUNTRACED), receiver);
	sender = fork();
	if (!sender) {
		open_ud(&a);
		for (int i = 0; i < BACKLOG; i++) {
			post(&a, datagram(qp_num, BUFFER_SIZE - GRH));
			expect_wc(&a, IBV_WC_SUCCESS);
		}
		ok(ibv_close_device(a.context));
		ok(kill(receiver, SIGCONT));
		ways[_i](0);
	}
	expect_success(sender);
	expect_success(receiver);
}

START_TEST(a_child_destroys_what_it_inherited)
{
	pid_t child;

	open_ud(&a);
	open_ud(&b);
	post_recv(&b, 1);
	post_recv(&b, 2);
	post(&a, datagram(b.qp->qp_num, 8));
	child = fork();
	if (!child) {
		close_ends();
		_exit(0);
	}
	expect_success(child);
	post(&a, datagram(b.qp->qp_num, 9));
	ck_assert_int_eq(expect_wc(&b, IBV_WC_SUCCESS).byte_len, GRH + 8);
	ck_assert_int_eq(expect_wc(&b, IBV_WC_SUCCESS).byte_len, GRH + 9);
	close_ends();
}

TCase *datagram_tests(void)
{
	TCase *tests = tcase_create("datagrams");

	tcase_add_loop_test(tests, a_datagram_is_answered_from_its_completion, 0, 2);
	tcase_add_test(tests, a_failed_request_leads_to_sqe_and_back);
	tcase_add_loop_test(tests, a_uc_write_needs_the_access_flag, 0, 2);
	tcase_add_test(tests, an_address_handle_keeps_its_pd_busy);
	tcase_add_loop_test(tests, strict_hardware_refuses_what_it_lacks, 0, 2);
	tcase_add_loop_test(tests, a_sender_may_exit_right_after_its_completion, 0, 3);
	tcase_add_test(tests, a_child_destroys_what_it_inherited);
	return tests;
}
