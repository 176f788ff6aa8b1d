/* SPDX-License-Identifier: BSD-2-Clause */
/* librdmacm: events, private data, migration and synchronous ids. */
#include <netdb.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

static struct rdma_event_channel *active_channel, *passive_channel;
static struct rdma_cm_id *listener, *active, *passive;

static struct rdma_cm_event *take(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	ok(rdma_get_cm_event(channel, &event));
	ck_assert_str_eq(rdma_event_str(event->event), rdma_event_str(type));
	return event;
}

static int expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = take(channel, type);
	int status = event->status;

	ok(rdma_ack_cm_event(event));
	return status;
}

static void give_qp(struct rdma_cm_id *id, struct end *end)
{
	struct ibv_qp_init_attr init;

	open_end(end, id->verbs);
	init = qp_wanted(end);
	ok(rdma_create_qp(id, end->pd, &init));
	end->qp = id->qp;
}

/* Makes a new active id, which is ready for its QP. */
static void resolve_listener(void)
{
	ok(rdma_create_id(active_channel, &active, &a, RDMA_PS_TCP));
	ok(rdma_resolve_addr(active, NULL, rdma_get_local_addr(listener), 1000));
	ok(expect(active_channel, RDMA_CM_EVENT_ADDR_RESOLVED));
	ok(rdma_resolve_route(active, 1000));
	ok(expect(active_channel, RDMA_CM_EVENT_ROUTE_RESOLVED));
}

/* Leaves the listener bound but not listening, and the active id ready to connect to it. */
static void set_up(void)
{
	struct sockaddr_in loopback = { .sin_family = AF_INET,
					.sin_addr = { htonl(INADDR_LOOPBACK) } };

	active_channel = rdma_create_event_channel();
	passive_channel = rdma_create_event_channel();
	ok(rdma_create_id(passive_channel, &listener, &b, RDMA_PS_TCP));
	ok(rdma_bind_addr(listener, (struct sockaddr *)&loopback));
	ck_assert(listener->verbs && rdma_get_src_port(listener));
	resolve_listener();
	give_qp(active, &a);
}

static void take_request(void)
{
	struct rdma_cm_event *event = take(passive_channel, RDMA_CM_EVENT_CONNECT_REQUEST);

	passive = event->id;
	ck_assert(event->listen_id == listener && passive->context == &b);
	ok(rdma_ack_cm_event(event));
}

static void accept_request(void)
{
	take_request();
	give_qp(passive, &b);
	ok(rdma_accept(passive, NULL));
	ok(expect(passive_channel, RDMA_CM_EVENT_ESTABLISHED));
}

static void start_connecting(void)
{
	ok(rdma_listen(listener, 1));
	ok(rdma_connect(active, NULL));
}

START_TEST(parameters_cross_and_a_disconnect_flushes)
{
	static const char most[255] = { [0] = 'a', [254] = 'z' };
	struct rdma_conn_param param = { most, sizeof(most), .responder_resources = 3,
					 .initiator_depth = 5 };
	struct rdma_cm_event *event;
	struct ibv_qp_attr attr;

	ok(rdma_set_option(active, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(uint8_t){ 21 },
			   1));
	ok(rdma_listen(listener, 1));
	ok(rdma_connect(active, &param));
	event = take(passive_channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	passive = event->id;
	param = event->param.conn;
	ck_assert(param.private_data_len == 255 && param.responder_resources == 5 &&
		  param.initiator_depth == 3);
	ck_assert_mem_eq(param.private_data, most, sizeof(most));
	give_qp(passive, &b);
	param.private_data = "yes";
	param.private_data_len = 4;
	ok(rdma_accept(passive, &param));
	ok(rdma_ack_cm_event(event));
	event = take(active_channel, RDMA_CM_EVENT_ESTABLISHED);
	ck_assert_str_eq(event->param.conn.private_data, "yes");
	ok(rdma_ack_cm_event(event));
	ok(expect(passive_channel, RDMA_CM_EVENT_ESTABLISHED));
	ck_assert_uint_eq(rdma_get_dst_port(passive), rdma_get_src_port(active));
	ok(ibv_query_qp(a.qp, &attr, IBV_QP_STATE, &(struct ibv_qp_init_attr){ 0 }));
	ck_assert(attr.qp_state == IBV_QPS_RTS && attr.timeout == 21);

	ok(rdma_destroy_id(listener));
	exchange();
	post_recv(&b, 0);
	ok(rdma_disconnect(active));
	ok(expect(active_channel, RDMA_CM_EVENT_DISCONNECTED));
	ok(expect(passive_channel, RDMA_CM_EVENT_DISCONNECTED));
	expect_wc(&b, IBV_WC_WR_FLUSH_ERR);
	ok(rdma_disconnect(passive));
	ck_assert(!readable(passive_channel->fd) && !readable(a.context->async_fd));
}

START_TEST(a_reject_carries_its_reason)
{
	struct rdma_cm_event *event;

	post_recv(&a, 0);
	start_connecting();
	take_request();
	ok(rdma_reject(passive, "no", 3));
	ok(rdma_destroy_id(passive));
	event = take(active_channel, RDMA_CM_EVENT_REJECTED);
	ck_assert_int_eq(event->status, -ECONNREFUSED);
	ck_assert_str_eq(event->param.conn.private_data, "no");
	ok(rdma_ack_cm_event(event));
	expect_wc(&a, IBV_WC_WR_FLUSH_ERR);
}

START_TEST(a_port_that_nothing_listens_on_rejects)
{
	ok(rdma_connect(active, NULL));
	ck_assert_int_eq(expect(active_channel, RDMA_CM_EVENT_REJECTED), -ECONNREFUSED);
}

/* Each QP's flushed receives fill the queue, so it would overflow if any were left behind. */
START_TEST(a_refused_qp_takes_its_completions_with_it)
{
	struct ibv_cq *cq = ibv_create_cq(a.context, DEPTH, NULL, NULL, 0);

	ok(rdma_listen(listener, 1));
	kept(active);
	for (int attempt = 0; attempt < 3; attempt++) {
		struct ibv_qp_init_attr init = qp_wanted(&a);

		resolve_listener();
		init.send_cq = init.recv_cq = cq;
		ok(rdma_create_qp(active, a.pd, &init));
		a.qp = active->qp;
		for (int i = 0; i < DEPTH; i++)
			post_recv(&a, i);
		ok(rdma_connect(active, NULL));
		take_request();
		ok(rdma_destroy_id(passive));
		expect(active_channel, RDMA_CM_EVENT_REJECTED);
		ok(ibv_destroy_qp(a.qp));
		ok(rdma_destroy_id(active));
	}
	ok(ibv_poll_cq(cq, 1, &(struct ibv_wc){ 0 }));
	ck_assert(!readable(a.context->async_fd));
}

static int first_ready(int epoll)
{
	struct epoll_event event;

	ck_assert_int_eq(epoll_wait(epoll, &event, 1, -1), 1);
	return event.data.fd;
}

/*
 * The peer's Send is right behind its Reply or its RTR. epoll lists descriptors in the order in
 * which they became ready, so this does not depend on how the threads happen to be scheduled.
 */
START_TEST(established_comes_before_the_first_completion)
{
	struct end *receiver = _i ? &b : &a, *sender = _i ? &a : &b;
	struct rdma_event_channel *channel = _i ? passive_channel : active_channel;
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	start_connecting();
	take_request();
	give_qp(passive, &b);
	post_recv(receiver, 0);
	ok(ibv_req_notify_cq(receiver->cq, 0));
	post(sender, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	event.data.fd = receiver->channel->fd;
	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, event.data.fd, &event));
	event.data.fd = channel->fd;
	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, event.data.fd, &event));
	ok(rdma_accept(passive, NULL));
	await_fd(receiver->channel->fd);
	ck_assert_int_eq(first_ready(epoll), channel->fd);
	ok(expect(channel, RDMA_CM_EVENT_ESTABLISHED));
}

START_TEST(a_refusal_is_tried_again_until_the_port_listens)
{
	ok(rdma_connect(active, NULL));
	ok(rdma_listen(listener, 1));
	accept_request();
	ok(expect(active_channel, RDMA_CM_EVENT_ESTABLISHED));
}

START_TEST(a_listener_takes_its_unseen_requests_with_it)
{
	start_connecting();
	await_fd(passive_channel->fd);
	ok(rdma_destroy_id(listener));
	ck_assert(!readable(passive_channel->fd));
	expect(active_channel, RDMA_CM_EVENT_REJECTED);
}

START_TEST(waiting_events_migrate)
{
	struct rdma_event_channel *old = passive_channel;
	pid_t child;
	int status;

	start_connecting();
	await_fd(old->fd);
	passive_channel = rdma_create_event_channel();
	ok(rdma_migrate_id(listener, passive_channel));
	ck_assert(!readable(old->fd));
	rdma_destroy_event_channel(old);
	accept_request();
	ok(expect(active_channel, RDMA_CM_EVENT_ESTABLISHED));
	ok(rdma_migrate_id(active, NULL));
	/* A child's copy of a synchronous id has no event to wait for. */
	child = check_fork();
	if (child == 0)
		_exit(rdma_disconnect(active));
	ck_assert(waitpid(child, &status, 0) == child && status == 0);
	ok(rdma_disconnect(active));
	ck_assert_int_eq(active->event->event, RDMA_CM_EVENT_DISCONNECTED);
}

START_TEST(a_program_manages_its_own_qp)
{
	struct rdma_conn_param param = { 0 };

	rdma_destroy_qp(active);
	fails_with(rdma_connect(active, &param) == -1, EINVAL);
	create_qp(&a);
	param.qp_num = a.qp->qp_num;
	ok(rdma_listen(listener, 1));
	ok(rdma_connect(active, &param));
	accept_request();
	ok(expect(active_channel, RDMA_CM_EVENT_CONNECT_RESPONSE));
	for (int state = IBV_QPS_INIT, mask; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr = { .qp_state = state };

		ok(rdma_init_qp_attr(active, &attr, &mask));
		ok(ibv_modify_qp(a.qp, &attr, mask));
	}
	ok(rdma_establish(active));
	exchange();
	ok(move_to(a.qp, IBV_QPS_SQD));
	expect(passive_channel, RDMA_CM_EVENT_DISCONNECTED);
}

START_TEST(a_synchronous_endpoint_accepts)
{
	struct rdma_addrinfo *info, hints = { .ai_flags = RAI_PASSIVE };
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1, 0 } };
	struct ibv_wc wc;
	char port[8];

	snprintf(port, sizeof(port), "%u", ntohs(rdma_get_src_port(listener)));
	ok(rdma_getaddrinfo("127.0.0.1", port, &hints, &info));
	ok(rdma_destroy_id(listener));
	ok(rdma_create_ep(&listener, info, NULL, &init));
	rdma_freeaddrinfo(info);
	start_connecting();
	ok(rdma_get_request(listener, &passive));
	ck_assert_int_ne(passive->channel->fd, listener->channel->fd);
	rdma_destroy_ep(listener);
	ok(rdma_post_recv(passive, NULL, b.bytes, 8, rdma_reg_msgs(passive, b.bytes, 8)));
	ok(rdma_accept(passive, NULL));
	a.word = 3;
	post(&a, request(IBV_WR_SEND, 8));
	ck_assert_int_eq(rdma_get_recv_comp(passive, &wc), 1);
	ck_assert(wc.status == IBV_WC_SUCCESS && b.word == 3);
	rdma_destroy_ep(passive);
}

START_TEST(wrong_calls_fail_as_documented)
{
	struct rdma_addrinfo *info, hints = { .ai_flags = RAI_NUMERICHOST };
	struct rdma_cm_event *event;
	uint8_t tos = 16;

	set_nonblocking(active_channel->fd);
	fails_with(rdma_get_cm_event(active_channel, &event) == -1, EAGAIN);
	fails_with(rdma_accept(active, NULL) == -1, EINVAL);
	fails_with(rdma_disconnect(active) == -1, EINVAL);
	fails_with(rdma_get_request(listener, &passive) == -1, EINVAL);
	ok(rdma_set_option(active, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
	fails_with(rdma_set_option(active, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &tos, 1), EINVAL);
	fails_with(rdma_set_option(active, RDMA_OPTION_ID, 99, &tos, 1) == -1, ENOSYS);
	ck_assert_int_eq(rdma_getaddrinfo("not a number", "1", &hints, &info), EAI_NONAME);
	ok(rdma_listen(listener, 1));
	ok(rdma_create_id(NULL, &passive, NULL, RDMA_PS_TCP));
	fails_with(rdma_bind_addr(passive, rdma_get_local_addr(listener)) == -1, EADDRINUSE);
}

TCase *cm_tests(void)
{
	TCase *tests = tcase_create("cm");

	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, parameters_cross_and_a_disconnect_flushes);
	tcase_add_test(tests, a_reject_carries_its_reason);
	tcase_add_test(tests, a_port_that_nothing_listens_on_rejects);
	tcase_add_test(tests, a_refused_qp_takes_its_completions_with_it);
	tcase_add_loop_test(tests, established_comes_before_the_first_completion, 0, 2);
	tcase_add_test(tests, a_refusal_is_tried_again_until_the_port_listens);
	tcase_add_test(tests, a_listener_takes_its_unseen_requests_with_it);
	tcase_add_test(tests, waiting_events_migrate);
	tcase_add_test(tests, a_program_manages_its_own_qp);
	tcase_add_test(tests, a_synchronous_endpoint_accepts);
	tcase_add_test(tests, wrong_calls_fail_as_documented);
	return tests;
}
