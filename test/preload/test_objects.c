/* SPDX-License-Identifier: BSD-2-Clause */
/* Queries, limits and the return conventions of the man pages. */
#include <arpa/inet.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "fixture.h"

START_TEST(the_port_has_one_address)
{
	struct ibv_gid_entry table[8];
	struct ibv_port_attr port;
	union ibv_gid gid;
	char text[INET6_ADDRSTRLEN];

	ok(ibv_query_port(a.context, 1, &port));
	ck_assert_int_eq(ibv_query_port(a.context, 2, &port), EINVAL);
	ck_assert_int_eq(ibv_query_gid_table(a.context, table, 8, 0), port.gid_tbl_len);
	ck_assert_int_eq(ibv_query_gid_table(a.context, table, 1, 0), -EINVAL);
	ok(ibv_query_gid(a.context, 1, 3, &gid));
	ck_assert_mem_eq(&gid, &table[3].gid, sizeof(gid));
	ck_assert_str_eq(inet_ntop(AF_INET6, &gid, text, sizeof(text)), "::ffff:127.0.0.1");
	fails_with(ibv_query_gid(a.context, 1, port.gid_tbl_len, &gid) == -1, EINVAL);
}

START_TEST(the_old_port_query_keeps_to_the_old_struct)
{
	struct ibv_port_attr port = { .port_cap_flags2 = 0x5555 };

	ok((ibv_query_port)(a.context, 1, (void *)&port));
	ck_assert_int_eq(port.link_layer, IBV_LINK_LAYER_ETHERNET);
	ck_assert_int_eq(port.port_cap_flags2, 0x5555);
}

START_TEST(objects_in_use_stay)
{
	ck_assert_int_eq(ibv_dealloc_pd(a.pd), EBUSY);
	ck_assert_int_eq(ibv_destroy_cq(a.cq), EBUSY);
	ck_assert_int_eq(ibv_destroy_comp_channel(a.channel), EBUSY);
	ok(ibv_destroy_qp(a.qp));
	ok(ibv_destroy_cq(a.cq));
	ok(ibv_destroy_comp_channel(a.channel));
	ok(ibv_dereg_mr(a.mr));
	ok(ibv_dealloc_pd(a.pd));
}

START_TEST(a_qp_reports_its_real_limits)
{
	struct ibv_qp_init_attr init = qp_wanted(&a);
	struct ibv_device_attr_ex device;

	init.cap = (struct ibv_qp_cap){ 0 };
	ck_assert_ptr_nonnull(ibv_create_qp(a.pd, &init));
	ck_assert_uint_ge(init.cap.max_inline_data, 64);
	ok(ibv_query_device_ex(a.context, NULL, &device));
	init.cap.max_send_wr = device.orig_attr.max_qp_wr + 1;
	fails_with(!ibv_create_qp(a.pd, &init), EINVAL);
	fails_with(!ibv_create_cq(a.context, 0, NULL, NULL, 0), EINVAL);
	ok(ibv_resize_cq(a.cq, 1000));
	ck_assert_int_ge(a.cq->cqe, 1000);
}

START_TEST(what_does_not_apply_says_so)
{
	struct ibv_cq_init_attr_ex stamped = { .cqe = 1,
					       .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_qp_init_attr init = qp_wanted(&a);
	struct rdma_cm_id *id;

	init.qp_type = IBV_QPT_XRC_SEND;
	fails_with(!ibv_create_qp(a.pd, &init), EOPNOTSUPP);
	ck_assert_int_eq(ibv_attach_mcast(a.qp, &(union ibv_gid){ .raw = { 0xff } }, 0),
			 EOPNOTSUPP);
	fails_with(!ibv_open_xrcd(a.context, &(struct ibv_xrcd_init_attr){ 0 }), EOPNOTSUPP);
	fails_with(!ibv_create_flow(a.qp, &(struct ibv_flow_attr){ 0 }), EOPNOTSUPP);
	fails_with(!ibv_create_cq_ex(a.context, &stamped), EOPNOTSUPP);
	fails_with(!ibv_reg_mr(a.pd, a.bytes, 1, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
	fails_with(!ibv_reg_dmabuf_mr(a.pd, 0, 1, 0, -1, 0), EOPNOTSUPP);
	fails_with(!ibv_import_pd(a.context, 0), EOPNOTSUPP);
	ck_assert_int_eq(ibv_attach_mcast(a.qp, &(union ibv_gid){ 0 }, 0), EOPNOTSUPP);
	fails_with(rdma_create_id(NULL, &id, NULL, RDMA_PS_IB) == -1, EOPNOTSUPP);
	ok(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	fails_with(rdma_join_multicast(id, rdma_get_local_addr(id), NULL) == -1, EOPNOTSUPP);
	ok(rdma_destroy_id(id));
}

START_TEST(a_failed_modify_changes_nothing)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .timeout = 9 };
	struct ibv_qp_init_attr init;

	ck_assert_int_eq(ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT), EINVAL);
	ok(ibv_query_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT, &init));
	ck_assert_int_eq(attr.qp_state, IBV_QPS_RESET);
	ck_assert_int_eq(attr.timeout, 0);
	ck_assert_ptr_eq(init.send_cq, a.cq);
}

START_TEST(an_overflow_is_an_event)
{
	struct ibv_qp_init_attr init = qp_wanted(&a);

	init.recv_cq = ibv_create_cq(a.context, 1, NULL, NULL, 0);
	a.qp = ibv_create_qp(a.pd, &init);
	ok(move_to(a.qp, IBV_QPS_ERR));
	for (int i = 0; i <= init.recv_cq->cqe; i++)
		post_recv(&a, i);
	expect_async(&a, IBV_EVENT_CQ_ERR, init.recv_cq);
}

static atomic_int destroyer;

static void *destroy_cq(void *cq)
{
	destroyer = gettid();
	return ibv_destroy_cq(cq) ? cq : NULL;
}

static bool sleeps(int thread)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);
	file = fopen(path, "r");
	ck_assert_msg(file && fscanf(file, "%*s (%*[^)]) %c", &state) == 1, "it did not wait");
	fclose(file);
	return state == 'S';
}

START_TEST(a_queue_can_be_used_until_its_event_is_acknowledged)
{
	void *context, *failed;
	pthread_t thread;
	struct ibv_cq *cq;

	ok(ibv_req_notify_cq(a.cq, 0));
	ok(move_to(a.qp, IBV_QPS_ERR));
	post_recv(&a, 0);
	ok(ibv_get_cq_event(a.channel, &cq, &context));
	ck_assert_int_eq(ibv_destroy_cq(cq), EBUSY);
	ok(ibv_destroy_qp(a.qp));
	ok(pthread_create(&thread, NULL, destroy_cq, cq));
	while (!destroyer || !sleeps(destroyer))
		sched_yield();
	ok(ibv_req_notify_cq(cq, 0));
	ok(ibv_poll_cq(cq, 1, &(struct ibv_wc){ 0 }));
	ibv_ack_cq_events(cq, 1);
	ok(pthread_join(thread, &failed));
	ck_assert_ptr_null(failed);
}

START_TEST(the_context_of_rdma_cm_cannot_be_closed)
{
	struct ibv_context **list = rdma_get_devices(NULL);
	struct ibv_pd *pd = ibv_alloc_pd(list[0]);

	ok(ibv_close_device(list[0]));
	ok(ibv_dealloc_pd(pd));
	rdma_free_devices(list);
}

TCase *object_tests(void)
{
	TCase *tests = tcase_create("objects");

	tcase_add_checked_fixture(tests, open_ends, close_ends);
	tcase_add_test(tests, the_port_has_one_address);
	tcase_add_test(tests, the_old_port_query_keeps_to_the_old_struct);
	tcase_add_test(tests, objects_in_use_stay);
	tcase_add_test(tests, a_qp_reports_its_real_limits);
	tcase_add_test(tests, what_does_not_apply_says_so);
	tcase_add_test(tests, a_failed_modify_changes_nothing);
	tcase_add_test(tests, an_overflow_is_an_event);
	tcase_add_test(tests, a_queue_can_be_used_until_its_event_is_acknowledged);
	tcase_add_test(tests, the_context_of_rdma_cm_cannot_be_closed);
	return tests;
}
