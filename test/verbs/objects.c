/* SPDX-License-Identifier: BSD-2-Clause */
/* Creating, querying and destroying objects, and what the calls do with wrong arguments. */
#include "config.h"
#include "support/work.h"

/* The call must fail with @code, and say why. */
#define refused(call, code)                      \
	do {                                     \
		expect_eq(call, code);           \
		expect(*rnic_last_error() != 0); \
	} while (0)
#define invalid(call) refused(call, -EINVAL)

TEST(zero_means_the_default)
{
	struct end *end = open_end();
	struct rnic_qp_attr attr = qp_attr(end);
	struct rnic_srq_attr srq_attr;
	struct rnic_pd_attr pd_attr;
	struct rnic_srq *srq;
	struct rnic_cq *cq;

	expect(attr.max_send_wr == 64 && attr.max_recv_wr == 64 && attr.max_inline_data == 64);
	expect(attr.max_send_sge == 1 && attr.max_recv_sge == 1 && !attr.signal_all);
	expect(attr.send_cq == end->send_cq && attr.recv_cq == end->recv_cq && attr.context == end);
	expect(attr.state == RNIC_QPS_IDLE && attr.qp_num == rnic_qp_num(end->qp));
	expect(attr.qp_num > 0 && attr.qp_num < 1 << 24);

	ok(rnic_create_cq(end->device, NULL, &cq));
	expect(cq_attr(cq).depth == 256 && !cq_attr(cq).count && !cq_attr(cq).overflowed);
	invalid(rnic_req_notify_cq(cq, false));
	ok(rnic_destroy_cq(cq));

	ok(rnic_create_srq(end->pd, NULL, &srq));
	ok(rnic_query_srq(srq, &srq_attr));
	expect(srq_attr.max_wr == 256 && srq_attr.max_sge == 1 && !srq_attr.limit &&
	       !srq_attr.count);
	add_window(end, RNIC_MW_TYPE_1);
	ok(rnic_query_pd(end->pd, &pd_attr));
	expect(pd_attr.device == end->device && pd_attr.objects == 4);
	ok(rnic_destroy_srq(srq));
}

TEST(device_states_its_limits_and_keeps_them)
{
	struct end *end = open_end();
	struct rnic_device_attr limits = device_attr(end->device);
	struct rnic_cq *cq = end->send_cq;
	const struct rnic_qp_attr excess[] = {
		{ .send_cq = cq, .max_send_wr = limits.max_qp_wr + 1 },
		{ .send_cq = cq, .max_recv_wr = limits.max_qp_wr + 1 },
		{ .send_cq = cq, .max_send_sge = limits.max_sge + 1 },
		{ .send_cq = cq, .max_recv_sge = limits.max_sge + 1 },
		{ .send_cq = cq, .max_inline_data = limits.max_inline_data + 1 },
		{ .send_cq = cq, .qp_num = 1 << 24 },
		{ .send_cq = NULL },
		{ .send_cq = open_end()->send_cq },
		{ .send_cq = cq, .srq = open_end(.srq.max_wr = 1)->srq },
		{ .send_cq = cq, .reserved[5] = 1 },
	};
	struct rnic_srq *srq;
	struct rnic_qp *qp;

	expect_eq(limits.max_msg_size, UINT32_MAX);
	expect_eq(limits.max_private_data, 508);
	expect_eq(device_attr(open_device("mpa-rev=1")).max_private_data, 512);
	expect_eq(limits.flags,
		  RNIC_DEVICE_RFC7306 | RNIC_DEVICE_SEND_WITH_IMM | RNIC_DEVICE_WARNS);
	for (size_t i = 0; i < ARRAY_SIZE(excess); i++)
		invalid(rnic_create_qp(end->pd, &excess[i], &qp));
	invalid(rnic_create_cq(end->device, &(struct rnic_cq_attr){ .depth = limits.max_cqe + 1 },
			       &cq));
	invalid(rnic_create_cq(end->device, &(struct rnic_cq_attr){ .reserved[0] = 1 }, &cq));
	invalid(rnic_create_cq(open_device(""), &(struct rnic_cq_attr){ .channel = end->channel },
			       &cq));
	invalid(rnic_resize_cq(end->send_cq, limits.max_cqe + 1));
	invalid(rnic_create_srq(end->pd, &(struct rnic_srq_attr){ .max_wr = limits.max_qp_wr + 1 },
				&srq));
	invalid(rnic_create_srq(end->pd, &(struct rnic_srq_attr){ .max_sge = limits.max_sge + 1 },
				&srq));
	invalid(rnic_create_srq(end->pd, &(struct rnic_srq_attr){ .max_wr = 4, .limit = 5 }, &srq));
	open_end(.beside = end,
		 .qp = { .max_send_wr = limits.max_qp_wr, .max_recv_sge = limits.max_sge });
	open_end(.beside = end, .qp.max_inline_data = limits.max_inline_data);
}

TEST(qp_number_can_be_chosen_once)
{
	struct end *end = open_end(.qp.qp_num = 0xabcdef);
	struct rnic_qp_attr attr = qp_attr(end);
	struct rnic_qp *qp;

	expect_eq(rnic_qp_num(end->qp), 0xabcdef);
	refused(rnic_create_qp(end->pd, &attr, &qp), -EEXIST);
	ok(rnic_destroy_qp(end->qp));
	ok(rnic_create_qp(end->pd, &attr, &end->qp));
}

TEST(object_in_use_is_busy_and_unharmed)
{
	struct end *end = open_pair(.srq.max_wr = 4);

	refused(rnic_close_device(end->device), -EBUSY);
	refused(rnic_dealloc_pd(end->pd), -EBUSY);
	refused(rnic_destroy_cq(end->send_cq), -EBUSY);
	refused(rnic_destroy_cq(end->recv_cq), -EBUSY);
	refused(rnic_destroy_srq(end->srq), -EBUSY);
	refused(rnic_destroy_channel(end->channel), -EBUSY);
	refused(rnic_destroy_channel(end->cq_channel), -EBUSY);
	expect(rnic_destroy_channel(rnic_async_channel(end->device)) < 0);
	post_recv(end, 1, 0, 8);
	perform(end, RNIC_WR_SEND, .at = 8, .length = 8);
	expect_recv(end, 1, 8);
}

TEST(bad_request_is_refused_at_the_post)
{
	struct end *end = open_end(.qp.max_send_sge = 2);
	struct rnic_sge halves[] = { { BASE, 1U << 31, end->stag },
				     { BASE, 1U << 31, end->stag },
				     { 0 } };

	invalid(try_post(end, 99));
	invalid(try_post(end, RNIC_WR_SEND, .flags = 1U << 20));
	invalid(try_post(end, RNIC_WR_RDMA_READ, .length = 8, .flags = RNIC_SEND_INLINE));
	invalid(try_post(end, RNIC_WR_ATOMIC_FETCH_ADD, .length = 4));
	invalid(try_post(end, RNIC_WR_ATOMIC_CMP_SWAP));
	invalid(try_post(end, RNIC_WR_IMMEDIATE, .imm = 0x100000000 | RNIC_IMM_JOIN));
	invalid(try_post(end, RNIC_WR_RDMA_WRITE_WITH_IMM, .imm = RNIC_IMM_JOIN));
	refused(try_post(end, RNIC_WR_SEND, .length = 65, .flags = RNIC_SEND_INLINE), -EMSGSIZE);
	refused(rnic_post_send(end->qp, &(struct rnic_send_wr){ .sg_list = halves, .num_sge = 2 },
			       NULL),
		-EMSGSIZE);
	invalid(rnic_post_send(end->qp, &(struct rnic_send_wr){ .sg_list = halves, .num_sge = 3 },
			       NULL));
	invalid(rnic_post_send(end->qp, &(struct rnic_send_wr){ .num_sge = 1 }, NULL));
	invalid(rnic_post_send(end->qp, &(struct rnic_send_wr){ .reserved[1] = 1 }, NULL));
	invalid(rnic_post_recv(
		end->qp, &(struct rnic_recv_wr){ .sg_list = halves + 1, .num_sge = 2 }, NULL));
	invalid(rnic_post_recv(end->qp, &(struct rnic_recv_wr){ .num_sge = 1 }, NULL));
	invalid(rnic_modify_qp(end->qp, RNIC_QPS_RTS));
	ok(rnic_modify_qp(end->qp, RNIC_QPS_ERROR));
	expect_no_wc(end->send_cq);
	expect_no_wc(end->recv_cq);
}

TEST(full_queue_names_the_first_request_left_out)
{
	struct end *end = open_end(.qp = { .max_send_wr = 2, .max_recv_wr = 1 });
	struct rnic_send_wr sends[] = { { .wr_id = 1, .next = &sends[1] },
					{ .wr_id = 2, .next = &sends[2] },
					{ .wr_id = 3 } };
	struct rnic_recv_wr receives[] = { { .wr_id = 4, .next = &receives[1] }, { .wr_id = 5 } };
	const struct rnic_send_wr *bad_send;
	const struct rnic_recv_wr *bad_receive;

	refused(rnic_post_send(end->qp, sends, &bad_send), -ENOMEM);
	refused(rnic_post_recv(end->qp, receives, &bad_receive), -ENOMEM);
	expect(bad_send == &sends[2] && bad_receive == &receives[1]);
	ok(rnic_modify_qp(end->qp, RNIC_QPS_ERROR));
	expect_eq(cq_attr(end->send_cq).count, 2);
	expect_eq(cq_attr(end->recv_cq).count, 1);
}

TEST(signalled_request_holds_its_place_until_polled)
{
	struct end *end = open_end(.qp.max_send_wr = 1);

	connect_ends(end, open_end());
	post(end, RNIC_WR_RDMA_WRITE, .id = 1);
	wait_until(cq_attr(end->send_cq).count == 1);
	refused(try_post(end, RNIC_WR_RDMA_WRITE), -ENOMEM);
	expect_wc(end->send_cq, 1, RNIC_WC_SUCCESS);
	perform(end, RNIC_WR_RDMA_WRITE);
}

TEST(reset_drops_requests_without_completions)
{
	struct end *end = open_end(.qp = { .max_send_wr = 1, .max_recv_wr = 1 });

	for (int i = 0; i < 2; i++) {
		post(end, RNIC_WR_SEND);
		post_recv(end, 1, 0, 8);
		ok(rnic_modify_qp(end->qp, RNIC_QPS_IDLE));
	}
	expect_no_wc(end->send_cq);
	expect_no_wc(end->recv_cq);
}

TEST(null_handles_are_invalid)
{
	void *out = scratch(4 * KIB);
	const int results[] = {
		rnic_drain_device(NULL),
		rnic_query_device(NULL, out),
		rnic_set_logger(NULL, NULL, NULL),
		rnic_set_option(NULL, "io", "auto"),
		rnic_alloc_pd(NULL, out),
		rnic_query_pd(NULL, out),
		rnic_reg_mr(NULL, out, 1, 0, out),
		rnic_reg_mr_ex(NULL, out),
		rnic_rereg_mr(NULL, out),
		rnic_query_mr(NULL, out),
		rnic_alloc_mw(NULL, RNIC_MW_TYPE_1, out),
		rnic_query_mw(NULL, out),
		rnic_create_cq(NULL, NULL, out),
		rnic_resize_cq(NULL, 1),
		rnic_query_cq(NULL, out),
		rnic_poll_cq(NULL, 1, out),
		rnic_wait_cq(NULL, 1, out, 0),
		rnic_req_notify_cq(NULL, false),
		rnic_create_qp(NULL, out, out),
		rnic_modify_qp(NULL, RNIC_QPS_ERROR),
		rnic_query_qp(NULL, out),
		rnic_query_qp_counters(NULL, out),
		rnic_create_srq(NULL, NULL, out),
		rnic_resize_srq(NULL, 1),
		rnic_arm_srq(NULL, 0),
		rnic_query_srq(NULL, out),
		rnic_post_send(NULL, out, NULL),
		rnic_post_recv(NULL, out, NULL),
		rnic_post_srq_recv(NULL, out, NULL),
		rnic_query_terminate(NULL, out),
		rnic_describe_terminate(NULL, out, 1),
		rnic_create_channel(NULL, out),
		rnic_channel_fd(NULL),
		rnic_get_event(NULL, out, 0),
		rnic_create_id(NULL, NULL, NULL, out),
		rnic_migrate_id(NULL, NULL),
		rnic_set_id_context(NULL, NULL),
		rnic_set_id_option(NULL, "acked", "1"),
		rnic_bind_addr(NULL, "127.0.0.1", 0),
		rnic_bind_sockaddr(NULL, out),
		rnic_resolve_addr(NULL, "127.0.0.1", 1),
		rnic_resolve_sockaddr(NULL, out),
		rnic_adopt_socket(NULL, -1),
		rnic_await_request(NULL),
		rnic_listen(NULL),
		rnic_get_request(NULL, out, 0),
		rnic_connect(NULL, NULL, NULL),
		rnic_accept(NULL, NULL, NULL),
		rnic_reject(NULL, NULL),
		rnic_disconnect(NULL),
		rnic_query_id(NULL, out),
		rnic_describe_id(NULL, out, 1),
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (results[i] != -EINVAL)
			fail_test("call %zu gave %d", i, results[i]);
}

TEST(null_results_are_invalid)
{
	struct end *end = open_end(.srq.max_wr = 1);
	struct rnic_qp_attr attr = { .send_cq = end->send_cq };
	struct rnic_wc wc;

	start_listening(end);
	invalid(rnic_open_device(NULL, NULL));
	invalid(rnic_create_settings(NULL));
	invalid(rnic_query_device(end->device, NULL));
	invalid(rnic_alloc_pd(end->device, NULL));
	invalid(rnic_query_pd(end->pd, NULL));
	invalid(rnic_reg_mr(end->pd, end->memory, 1, 0, NULL));
	invalid(rnic_rereg_mr(end->mr, NULL));
	invalid(rnic_query_mr(end->mr, NULL));
	invalid(rnic_alloc_mw(end->pd, RNIC_MW_TYPE_1, NULL));
	invalid(rnic_query_mw(add_window(end, RNIC_MW_TYPE_1), NULL));
	invalid(rnic_create_cq(end->device, NULL, NULL));
	invalid(rnic_query_cq(end->send_cq, NULL));
	invalid(rnic_poll_cq(end->send_cq, 1, NULL));
	invalid(rnic_poll_cq(end->send_cq, -1, &wc));
	invalid(rnic_create_qp(end->pd, &attr, NULL));
	invalid(rnic_query_qp(end->qp, NULL));
	invalid(rnic_query_qp_counters(end->qp, NULL));
	invalid(rnic_query_terminate(end->qp, NULL));
	invalid(rnic_create_srq(end->pd, NULL, NULL));
	invalid(rnic_query_srq(end->srq, NULL));
	invalid(rnic_create_channel(end->device, NULL));
	invalid(rnic_get_event(end->channel, NULL, 0));
	invalid(rnic_create_id(end->device, NULL, NULL, NULL));
	invalid(rnic_query_id(end->listener, NULL));
	invalid(rnic_describe_id(end->listener, NULL, 10));
}

TEST(every_value_has_a_name_of_its_own)
{
	for (int i = 0; i <= RNIC_WC_REM_OP_ERR; i++)
		for (int j = i + 1; j <= RNIC_WC_REM_OP_ERR + 1; j++)
			expect(strcmp(rnic_wc_status_str(i), rnic_wc_status_str(j)) != 0);
	for (int i = 0; i <= RNIC_EVENT_CQ_OVERFLOW; i++)
		for (int j = i + 1; j <= RNIC_EVENT_CQ_OVERFLOW + 1; j++)
			expect(strcmp(rnic_event_type_str(i), rnic_event_type_str(j)) != 0);
	expect(*rnic_wc_status_str(-1) && *rnic_event_type_str(-1));
	expect_eq(strcmp(rnic_version(), SOFTRNIC_VERSION), 0);
}

TEST(destroying_nothing_succeeds)
{
	ok(rnic_close_device(NULL));
	ok(rnic_destroy_settings(NULL));
	ok(rnic_dealloc_pd(NULL));
	ok(rnic_dereg_mr(NULL));
	ok(rnic_dealloc_mw(NULL));
	ok(rnic_destroy_cq(NULL));
	ok(rnic_destroy_qp(NULL));
	ok(rnic_destroy_srq(NULL));
	ok(rnic_destroy_channel(NULL));
	ok(rnic_destroy_id(NULL));
}
