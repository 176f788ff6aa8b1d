/* SPDX-License-Identifier: BSD-2-Clause */
/* rdma_cm under "as roce". The expected values are those of Linux's connection manager. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cm_fixture.h"
#include "warnings.h"

#define INVALID_SERVICE_ID 8
#define CONSUMER_DEFINED 28

static struct rdma_cm_id *initiator, *responder;

static void be_roce(void)
{
	setenv("SOFTRNIC_AS", "roce", 1);
}

static void resolve_initiator(void)
{
	initiator = resolve(rdma_get_local_addr(new_listener(1)));
}

static struct rdma_conn_param take_request(void)
{
	const struct rdma_cm_event *event = await_whole_cm_event(RDMA_CM_EVENT_CONNECT_REQUEST);

	responder = kept(event->id);
	return event->param.conn;
}

/* Returns what the initiator has heard. Its event is first, since its RTR causes the other. */
static struct rdma_conn_param await_established(void)
{
	static uint8_t data[UINT8_MAX];
	const struct rdma_cm_event *event = await_whole_cm_event(RDMA_CM_EVENT_ESTABLISHED);
	struct rdma_conn_param heard = event->param.conn;

	ck_assert_ptr_eq(event->id, initiator);
	heard.private_data = memcpy(data, heard.private_data, heard.private_data_len);
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_ESTABLISHED), responder);
	return heard;
}

static void join_with(struct rdma_conn_param *param)
{
	resolve_initiator();
	equip(initiator, &a);
	ok(rdma_connect(initiator, param));
	responder = accept_with_b();
	await_established();
}

static void expect_data(const struct rdma_conn_param *param, const char *text, uint8_t length)
{
	char wanted[UINT8_MAX] = { 0 };

	memcpy(wanted, text, strlen(text) + 1);
	ck_assert_uint_eq(param->private_data_len, length);
	ck_assert_mem_eq(param->private_data, wanted, length);
}

static struct ibv_qp_attr attributes_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ok(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr;
}

static void expect_no_completion(struct end *end)
{
	ck_assert_int_eq(ibv_poll_cq(end->cq, 1, &(struct ibv_wc){ 0 }), 0);
}

/* This is what a program does that manages its QP itself. */
static void ready_qp(struct rdma_cm_id *id, struct ibv_qp *qp)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr = { .qp_state = state };
		int mask;

		ok(rdma_init_qp_attr(id, &attr, &mask));
		ok(ibv_modify_qp(qp, &attr, mask));
		ck_assert_int_eq(state_of(qp), state);
	}
}

START_TEST(each_end_hears_all_of_the_others_parameters)
{
	struct rdma_conn_param heard, asked = { .private_data = "hello",
						.private_data_len = 5,
						.responder_resources = 3,
						.initiator_depth = 5,
						.flow_control = 1,
						.retry_count = 4,
						.rnr_retry_count = 6 };
	struct rdma_conn_param answer = { .private_data = "yes",
					  .private_data_len = 3,
					  .responder_resources = 2,
					  .initiator_depth = 1,
					  .rnr_retry_count = 7 };
	struct ibv_qp_attr attr;

	catch_warnings(_i);
	resolve_initiator();
	ck_assert_int_eq(initiator->route.num_paths, 1);
	ck_assert_int_eq(initiator->route.path_rec->mtu, IBV_MTU_4096);
	equip(initiator, &a);
	ok(rdma_connect(initiator, &asked));
	heard = take_request();
	expect_data(&heard, "hello", 56);
	ck_assert(heard.responder_resources == 5 && heard.initiator_depth == 3);
	ck_assert(heard.flow_control == 1 && heard.retry_count == 4 && heard.rnr_retry_count == 6);
	ck_assert_uint_eq(heard.qp_num, a.qp->qp_num);

	equip(responder, &b);
	ok(rdma_accept(responder, &answer));
	ck_assert_int_eq(state_of(b.qp), IBV_QPS_RTS);
	heard = await_established();
	expect_data(&heard, "yes", 196);
	ck_assert(heard.responder_resources == 1 && heard.initiator_depth == 2);
	ck_assert_uint_eq(heard.qp_num, b.qp->qp_num);

	attr = attributes_of(a.qp);
	ck_assert(attr.qp_state == IBV_QPS_RTS && attr.dest_qp_num == b.qp->qp_num);
	ck_assert(attr.max_rd_atomic == 2 && attr.max_dest_rd_atomic == 1);
	ck_assert(attr.retry_cnt == 4 && attr.rnr_retry == 7);
	ck_assert_uint_eq(attributes_of(b.qp).rnr_retry, 6);
	exchange();
	expect_no_warning();
}

START_TEST(a_reject_has_infinibands_reason)
{
	const struct rdma_cm_event *event;

	resolve_initiator();
	equip(initiator, &a);
	post_recv(&a, 0);
	ok(rdma_connect(initiator, NULL));
	take_request();
	ok(rdma_reject(responder, "no", 2));
	event = await_whole_cm_event(RDMA_CM_EVENT_REJECTED);
	ck_assert_int_eq(event->status, CONSUMER_DEFINED);
	expect_data(&event->param.conn, "no", 148);
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
}

static int listen_with_tcp(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	ok(bind(fd, (struct sockaddr *)address, sizeof(*address)));
	ok(listen(fd, 1));
	ok(getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }));
	return fd;
}

START_TEST(a_tcp_server_is_no_listener)
{
	struct sockaddr_in address = loopback_at(0);
	int tcp = listen_with_tcp(&address);

	setenv("SOFTRNIC_CONNECT_RETRY", _i ? "10" : "0", 1);
	initiator = resolve((struct sockaddr *)&address);
	equip(initiator, &a);
	ok(rdma_connect(initiator, NULL));
	ck_assert_int_eq(await_whole_cm_event(RDMA_CM_EVENT_REJECTED)->status, INVALID_SERVICE_ID);
	ck_assert(!readable(tcp));
}

START_TEST(a_listener_leaves_its_number_to_tcp)
{
	struct sockaddr_in address = loopback_at(rdma_get_src_port(new_listener(1)));
	int tcp = listen_with_tcp(&address);

	initiator = resolve((struct sockaddr *)&address);
	equip(initiator, &a);
	ok(rdma_connect(initiator, NULL));
	responder = accept_with_b();
	await_established();
	exchange();
	ck_assert(!readable(tcp));
}

START_TEST(each_end_flushes_its_own_qp_and_then_leaves_time_wait)
{
	join_with(NULL);
	post_recv(&a, 0);
	post_recv(&b, 0);
	ok(rdma_disconnect(initiator));
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_ERR);
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_DISCONNECTED), initiator);
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_DISCONNECTED), responder);
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_TIMEWAIT_EXIT), initiator);

	ck_assert_int_eq(state_of(b.qp), IBV_QPS_RTS);
	expect_no_completion(&b);
	ok(rdma_disconnect(responder));
	expect_wc(&b, IBV_WC_WR_FLUSH_ERR);
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_TIMEWAIT_EXIT), responder);
}

START_TEST(a_request_to_a_peer_that_has_gone_runs_out_of_retries)
{
	join_with(NULL);
	post_recv(&a, 0);
	rdma_destroy_qp(responder);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_RETRY_EXC_ERR);
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
}

START_TEST(unsignalled_requests_that_have_gone_are_not_flushed)
{
	struct ibv_send_wr wr;

	join_with(NULL);
	wr = request(IBV_WR_SEND, 8);
	wr.send_flags = 0;
	post_recv(&b, 0);
	post(&a, wr);
	expect_wc(&b, IBV_WC_SUCCESS);
	ok(rdma_disconnect(initiator));
	expect_no_completion(&a);
}

START_TEST(a_write_completes_with_the_peers_error)
{
	struct ibv_send_wr wr;

	join_with(NULL);
	wr = request(IBV_WR_RDMA_WRITE, 8);
	wr.wr.rdma.rkey ^= 1;
	post(&a, wr);
	expect_wc(&a, IBV_WC_REM_ACCESS_ERR);
}

START_TEST(an_initiator_that_asks_for_no_reads_gets_none)
{
	catch_warnings(false);
	join_with(&(struct rdma_conn_param){ 0 });
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	post(&a, request(IBV_WR_RDMA_READ, 8));
	expect_wc(&a, IBV_WC_REM_ACCESS_ERR);
	expect_warning("only if the peer's initiator_depth is not 0");
}

/* On a card the Write would be retried until the initiator had taken its event. */
START_TEST(a_write_may_come_before_the_initiator_has_taken_its_event)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	struct ibv_send_wr wr;
	int mask;

	resolve_initiator();
	equip(initiator, &a);
	ok(rdma_init_qp_attr(initiator, &attr, &mask));
	ck_assert_uint_eq(attr.qp_access_flags, 0);
	ok(ibv_modify_qp(a.qp, &attr, mask));
	ok(rdma_connect(initiator, NULL));
	accept_with_b();
	wr = request(IBV_WR_RDMA_WRITE, 0);
	wr.sg_list = &b.sge;
	wr.wr.rdma.remote_addr = a.sge.addr;
	wr.wr.rdma.rkey = a.sge.lkey;
	post(&b, wr);
	expect_wc(&b, IBV_WC_SUCCESS);
}

/* The Response to the receiver's Read comes behind the Send, so that has arrived by then. */
static void send_early(struct end *from, struct end *to)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED };

	post(from, wr);
	wr.opcode = IBV_WR_RDMA_READ;
	post(to, wr);
	next_wc(to);
}

/* An end's rnr_retry_count is for the Sends that come to it. */
START_TEST(a_send_waits_as_the_receiver_has_asked)
{
	bool strict = catch_warnings(_i);

	setenv("SOFTRNIC_RECV_WAIT", "forever", 1);
	join_with(&(struct rdma_conn_param){ .responder_resources = 1, .initiator_depth = 1 });
	send_early(&a, &b);
	post_recv(&b, 0);
	expect_wc(&b, IBV_WC_SUCCESS);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect_no_warning();

	if (strict) {
		post(&b, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	} else {
		send_early(&b, &a);
		post_recv(&a, 0);
		expect_warning("rnr_retry_count is 0");
	}
	expect_wc(&b, strict ? IBV_WC_RNR_RETRY_EXC_ERR : IBV_WC_SUCCESS);
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_RTS);
}

START_TEST(a_send_with_no_retries_fails_in_the_end)
{
	join_with(&(struct rdma_conn_param){ 0 });
	post(&b, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	expect_wc(&b, IBV_WC_RNR_RETRY_EXC_ERR);
}

static struct rdma_conn_param param_with(uint32_t qp_num)
{
	return (struct rdma_conn_param){ .initiator_depth = 1,
					 .responder_resources = 1,
					 .qp_num = qp_num };
}

/* Makes a request for a, and readies b for it. The ids own neither QP. */
static void request_with_own_qps(void)
{
	struct rdma_conn_param param;

	resolve_initiator();
	open_end(&a, initiator->verbs);
	open_end(&b, initiator->verbs);
	create_qp(&a);
	create_qp(&b);
	fails_with(rdma_init_qp_attr(initiator, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTR },
				     &(int){ 0 }),
		   EINVAL);
	param = param_with(a.qp->qp_num);
	ok(rdma_connect(initiator, &param));
	take_request();
	ready_qp(responder, b.qp);
}

static void accept_with_number(uint32_t qp_num)
{
	struct rdma_conn_param param = param_with(qp_num);

	ok(rdma_accept(responder, &param));
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_CONNECT_RESPONSE), initiator);
	ready_qp(initiator, a.qp);
}

/* Connects with QPs that the ids do not own, as far as the initiator's CONNECT_RESPONSE. */
static void respond_with_own_qps(bool gives_number)
{
	request_with_own_qps();
	accept_with_number(gives_number ? b.qp->qp_num : 0);
}

START_TEST(the_responder_is_established_by_the_initiator)
{
	catch_warnings(true);
	respond_with_own_qps(true);
	ck_assert(!readable(initiator->channel->fd));
	/* A first message does as well as the call. */
	if (_i)
		exchange();
	else
		ok(rdma_establish(initiator));
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_ESTABLISHED), responder);
	exchange();
	ck_assert_int_eq(count_connections(), 2);
	ck_assert(!readable(initiator->channel->fd));
	expect_no_warning();

	ok(rdma_disconnect(initiator));
	ck_assert_int_eq(state_of(a.qp), IBV_QPS_RTS);
}

/* A card goes by the QP's attributes, and a program may tell its number in the private data. */
START_TEST(the_qp_that_is_ready_for_the_request_is_connected_whatever_number_is_given)
{
	respond_with_own_qps(false);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
}

/* The request is rejected, or dropped by the responder, or withdrawn by the initiator. */
START_TEST(a_qp_whose_request_has_come_to_nothing_runs_out_of_retries)
{
	request_with_own_qps();
	ok(_i ? rdma_destroy_id(_i == 1 ? responder : initiator) : rdma_reject(responder, NULL, 0));
	await_cm_event(RDMA_CM_EVENT_REJECTED);
	ck_assert_int_eq(state_of(b.qp), IBV_QPS_RTS);
	post(&b, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	expect_wc(&b, IBV_WC_RETRY_EXC_ERR);
}

START_TEST(an_ids_own_qp_that_was_readied_for_a_rejected_request_is_flushed)
{
	resolve_initiator();
	equip(initiator, &a);
	ok(rdma_connect(initiator, NULL));
	take_request();
	equip(responder, &b);
	ready_qp(responder, b.qp);
	post(&b, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	ok(rdma_reject(responder, NULL, 0));
	expect_wc(&b, IBV_WC_WR_FLUSH_ERR);
}

/* A card's QPs need no connection manager, so a Reject may carry what the two ends must know. */
START_TEST(a_qp_whose_request_was_rejected_is_reached_by_its_number)
{
	struct ibv_qp_attr attr[IBV_QPS_RTS + 1] = { 0 };
	int masks[IBV_QPS_RTS + 1];

	request_with_own_qps();
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		attr[state].qp_state = state;
		ok(rdma_init_qp_attr(responder, &attr[state], &masks[state]));
		attr[state].dest_qp_num = b.qp->qp_num;
	}
	ok(rdma_reject(responder, NULL, 0));
	await_cm_event(RDMA_CM_EVENT_REJECTED);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		ok(ibv_modify_qp(a.qp, &attr[state], masks[state]));
	exchange();
}

START_TEST(a_qp_whose_request_was_rejected_serves_the_next_one)
{
	struct rdma_conn_param param;

	request_with_own_qps();
	ok(rdma_reject(responder, NULL, 0));
	await_cm_event(RDMA_CM_EVENT_REJECTED);
	resolve_initiator();
	param = param_with(a.qp->qp_num);
	ok(rdma_connect(initiator, &param));
	take_request();
	accept_with_number(b.qp->qp_num);
	exchange();
}

START_TEST(an_ids_own_qp_must_be_reliable)
{
	struct ibv_qp_init_attr init;

	resolve_initiator();
	open_end(&a, initiator->verbs);
	init = qp_wanted(&a);
	init.qp_type = IBV_QPT_UC;
	ok(rdma_create_qp(initiator, a.pd, &init));
	fails_with(rdma_connect(initiator, NULL), EINVAL);
}

START_TEST(the_initiator_turns_the_response_down)
{
	const struct rdma_cm_event *event;

	respond_with_own_qps(true);
	ok(_i ? rdma_reject(initiator, NULL, 0) : rdma_destroy_id(initiator));
	event = await_whole_cm_event(RDMA_CM_EVENT_REJECTED);
	ck_assert(event->id == responder && event->status == CONSUMER_DEFINED);
	ck_assert(!readable(responder->channel->fd));
}

/* UCX connects its QPs by number, to the address that such a pair of ids gives it. */
START_TEST(ids_connect_with_no_qp)
{
	static const uint8_t qp_address[16] = { [10] = 0xff, 0xff, 127, 0, 0, 9 };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	int mask;

	setenv("SOFTRNIC_QP_ADDRESS", "127.0.0.9", 1);
	resolve_initiator();
	fails_with(rdma_connect(initiator, NULL), EINVAL);
	ok(rdma_connect(initiator, &(struct rdma_conn_param){ .qp_num = 0x123456 }));
	ck_assert_uint_eq(take_request().qp_num, 0x123456);
	ok(rdma_init_qp_attr(responder, &attr, &mask));
	ck_assert(attr.ah_attr.is_global && attr.path_mtu == IBV_MTU_4096);
	ck_assert_mem_eq(attr.ah_attr.grh.dgid.raw, qp_address, sizeof(qp_address));
	ok(rdma_accept(responder, &(struct rdma_conn_param){ .qp_num = 7 }));
	ck_assert_uint_eq(await_whole_cm_event(RDMA_CM_EVENT_CONNECT_RESPONSE)->param.conn.qp_num,
			  7);
	ok(rdma_establish(initiator));
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_ESTABLISHED), responder);
	ok(rdma_destroy_id(responder));
	ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_DISCONNECTED), initiator);
	ok(rdma_destroy_id(initiator));
}

START_TEST(private_data_has_infinibands_limits)
{
	static const char data[UINT8_MAX] = "long";
	struct rdma_conn_param param = { .private_data = data, .private_data_len = 57 };
	bool strict = catch_warnings(_i);

	resolve_initiator();
	equip(initiator, &a);
	if (strict) {
		fails_with(rdma_connect(initiator, &param), EINVAL);
		param.private_data_len = 56;
	}
	ok(rdma_connect(initiator, &param));
	expect_warning("only 56 bytes");
	ck_assert_uint_eq(take_request().private_data_len, param.private_data_len);
	equip(responder, &b);
	param.private_data_len = 197;
	if (strict) {
		fails_with(rdma_reject(responder, data, 149), EINVAL);
		fails_with(rdma_accept(responder, &param), EINVAL);
		param.private_data_len = 196;
	}
	ok(rdma_accept(responder, &param));
	ck_assert_uint_eq(await_established().private_data_len, param.private_data_len);
}

TCase *roce_cm_tests(void)
{
	TCase *tests = tcase_create("roce-cm");

	tcase_add_checked_fixture(tests, be_roce, NULL);
	tcase_add_loop_test(tests, each_end_hears_all_of_the_others_parameters, 0, 2);
	tcase_add_test(tests, a_reject_has_infinibands_reason);
	tcase_add_loop_test(tests, a_tcp_server_is_no_listener, 0, 2);
	tcase_add_test(tests, a_listener_leaves_its_number_to_tcp);
	tcase_add_test(tests, each_end_flushes_its_own_qp_and_then_leaves_time_wait);
	tcase_add_test(tests, a_request_to_a_peer_that_has_gone_runs_out_of_retries);
	tcase_add_test(tests, unsignalled_requests_that_have_gone_are_not_flushed);
	tcase_add_test(tests, a_write_completes_with_the_peers_error);
	tcase_add_test(tests, an_initiator_that_asks_for_no_reads_gets_none);
	tcase_add_test(tests, a_write_may_come_before_the_initiator_has_taken_its_event);
	tcase_add_loop_test(tests, a_send_waits_as_the_receiver_has_asked, 0, 2);
	tcase_add_test(tests, a_send_with_no_retries_fails_in_the_end);
	tcase_add_loop_test(tests, the_responder_is_established_by_the_initiator, 0, 2);
	tcase_add_test(tests,
		       the_qp_that_is_ready_for_the_request_is_connected_whatever_number_is_given);
	tcase_add_loop_test(tests, a_qp_whose_request_has_come_to_nothing_runs_out_of_retries, 0,
			    3);
	tcase_add_test(tests, an_ids_own_qp_that_was_readied_for_a_rejected_request_is_flushed);
	tcase_add_test(tests, a_qp_whose_request_was_rejected_is_reached_by_its_number);
	tcase_add_test(tests, a_qp_whose_request_was_rejected_serves_the_next_one);
	tcase_add_test(tests, an_ids_own_qp_must_be_reliable);
	tcase_add_loop_test(tests, the_initiator_turns_the_response_down, 0, 2);
	tcase_add_test(tests, ids_connect_with_no_qp);
	tcase_add_loop_test(tests, private_data_has_infinibands_limits, 0, 2);
	return tests;
}
