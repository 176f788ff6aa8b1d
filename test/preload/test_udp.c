/* SPDX-License-Identifier: BSD-2-Clause */
/* RDMA_PS_UDP, with the events and statuses that Linux gives. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "cm_fixture.h"

#define GRH_SIZE 40

static struct rdma_event_channel *channel;

static struct rdma_cm_id *udp_id(void)
{
	struct rdma_cm_id *id;

	if (!channel)
		channel = rdma_create_event_channel();
	ok(rdma_create_id(channel, &id, NULL, RDMA_PS_UDP));
	ck_assert_int_eq(id->qp_type, IBV_QPT_UD);
	return kept(id);
}

static struct rdma_cm_event *next_event(enum rdma_cm_event_type type, int status)
{
	struct rdma_cm_event *event;

	ok(rdma_get_cm_event(channel, &event));
	ck_assert_str_eq(rdma_event_str(event->event), rdma_event_str(type));
	ck_assert_int_eq(event->status, status);
	kept(event->id);
	return kept(event);
}

/* Returns an id whose route leads to a new id, which may be @listening. */
static struct rdma_cm_id *routed_id(bool listening)
{
	struct rdma_cm_id *passive = udp_id(), *active = udp_id();
	struct sockaddr_in address = loopback_at(0);

	ok(rdma_bind_addr(passive, (struct sockaddr *)&address));
	if (listening)
		ok(rdma_listen(passive, 0));
	ok(rdma_resolve_addr(active, NULL, rdma_get_local_addr(passive), 1000));
	next_event(RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	ok(rdma_resolve_route(active, 1000));
	next_event(RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	ck_assert_int_eq(active->route.num_paths, 1);
	return active;
}

static void expect_private_data(const struct rdma_cm_event *event, const char *text, uint8_t length)
{
	char padded[UINT8_MAX] = { 0 };

	snprintf(padded, sizeof(padded), "%s", text);
	ck_assert_uint_eq(event->param.ud.private_data_len, length);
	ck_assert_mem_eq(event->param.ud.private_data, padded, length);
}

static struct ibv_qp_init_attr ud_qp(void)
{
	return (struct ibv_qp_init_attr){ .qp_type = IBV_QPT_UD, .cap = { 4, 4, 1, 1, 16 } };
}

static void post_one_recv(struct rdma_cm_id *id)
{
	ok(rdma_post_recv(id, NULL, b.bytes, 64, kept(rdma_reg_msgs(id, b.bytes, 64))));
}

static void send_and_receive(struct rdma_cm_id *from, struct rdma_ud_param *to,
			     struct rdma_cm_id *receiver)
{
	struct ibv_ah *ah = kept(ibv_create_ah(from->pd, &to->ah_attr));
	char text[] = "datagram";
	struct ibv_wc wc;

	ck_assert_uint_eq(to->qkey, RDMA_UDP_QKEY);
	ok(rdma_post_ud_send(from, NULL, text, sizeof(text), NULL, IBV_SEND_INLINE, ah,
			     to->qp_num));
	ck_assert_int_eq(rdma_get_recv_comp(receiver, &wc), 1);
	ck_assert_int_eq(wc.status, IBV_WC_SUCCESS);
	ck_assert_uint_eq(wc.src_qp, from->qp->qp_num);
	ck_assert_str_eq(b.bytes + GRH_SIZE, text);
}

/* The QP is not at the address that was asked, so only the answer's ah_attr leads to it. */
START_TEST(the_answer_leads_to_the_qp)
{
	struct rdma_conn_param param = { .private_data = "ask", .private_data_len = 3 };
	struct ibv_qp_init_attr init = ud_qp(), other = ud_qp();
	struct rdma_cm_id *active, *passive;
	struct rdma_cm_event *event;

	setenv("SOFTRNIC_QP_ADDRESS", "127.0.0.2", 1);
	setenv("SOFTRNIC_AS", _i ? "roce" : "iwarp", 1);
	active = routed_id(true);
	ok(rdma_create_qp(active, NULL, &init));
	ck_assert_int_eq(state_of(active->qp), IBV_QPS_RTS);
	ok(rdma_connect(active, &param));
	event = next_event(RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	passive = event->id;
	expect_private_data(event, "ask", 180);
	ck_assert_int_eq(passive->ps, RDMA_PS_UDP);
	ck_assert_uint_eq(rdma_get_dst_port(passive), rdma_get_src_port(active));
	ok(rdma_create_qp(passive, NULL, &other));
	post_one_recv(passive);
	param.private_data = "yes";
	ok(rdma_accept(passive, &param));
	event = next_event(RDMA_CM_EVENT_ESTABLISHED, 0);
	ck_assert_ptr_eq(event->id, active);
	expect_private_data(event, "yes", 136);
	send_and_receive(active, &event->param.ud, passive);
	ok(rdma_disconnect(active));
	ck_assert_int_eq(state_of(active->qp), IBV_QPS_ERR);
	ck_assert(!readable(channel->fd));
}

START_TEST(ids_need_no_qp_of_their_own)
{
	struct rdma_conn_param param = { .private_data = a.bytes, .private_data_len = 181 };
	struct rdma_cm_id *active = routed_id(true), *passive;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	int mask;

	ok(rdma_init_qp_attr(active, &attr, &mask));
	ck_assert_int_eq(mask, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	ck_assert_uint_eq(attr.qkey, RDMA_UDP_QKEY);
	fails_with(rdma_join_multicast(active, rdma_get_peer_addr(active), NULL) == -1, EOPNOTSUPP);
	fails_with(rdma_connect(active, &param) == -1, EINVAL);
	ok(rdma_connect(active, NULL));
	passive = next_event(RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id;
	param.private_data_len = 137;
	fails_with(rdma_accept(passive, &param) == -1, EINVAL);
	fails_with(rdma_reject(passive, a.bytes, 137) == -1, EINVAL);
	ok(rdma_accept(passive, &(struct rdma_conn_param){ .qp_num = 4711 }));
	ck_assert_uint_eq(next_event(RDMA_CM_EVENT_ESTABLISHED, 0)->param.ud.qp_num, 4711);
}

START_TEST(a_reject_is_unreachable_with_status_2)
{
	ok(rdma_connect(routed_id(true), NULL));
	ok(rdma_reject(next_event(RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id, "no", 2));
	expect_private_data(next_event(RDMA_CM_EVENT_UNREACHABLE, 2), "no", 136);
}

START_TEST(no_listener_is_unreachable_with_status_1)
{
	struct rdma_cm_id *active;

	setenv("SOFTRNIC_CONNECT_RETRY", "0", 1);
	ok(rdma_connect(routed_id(false), NULL));
	next_event(RDMA_CM_EVENT_UNREACHABLE, 1);
	/* librdmacm makes that status the errno of a synchronous call. */
	ok(rdma_create_id(NULL, &active, NULL, RDMA_PS_UDP));
	ok(rdma_resolve_addr(kept(active), NULL, rdma_get_peer_addr(routed_id(false)), 1000));
	ok(rdma_resolve_route(active, 1000));
	fails_with(rdma_connect(active, NULL) == -1, 1);
}

static void *accept_one(void *listener)
{
	struct rdma_cm_id *id;

	ok(rdma_get_request(listener, &id));
	post_one_recv(id);
	ok(rdma_accept(id, NULL));
	return kept(id);
}

static struct rdma_cm_id *endpoint(int flags, uint16_t port)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_UDP }, *info;
	struct ibv_qp_init_attr init = ud_qp();
	struct rdma_cm_id *id;
	char service[8];

	snprintf(service, sizeof(service), "%u", port);
	ok(rdma_getaddrinfo("127.0.0.1", service, &hints, &info));
	ok(rdma_create_ep(&id, info, NULL, &init));
	rdma_freeaddrinfo(info);
	return kept(id);
}

START_TEST(synchronous_endpoints_meet)
{
	struct rdma_cm_id *listener = endpoint(RAI_PASSIVE, 0), *active;
	pthread_t thread;
	void *passive;

	ok(rdma_listen(listener, 0));
	active = endpoint(0, ntohs(rdma_get_src_port(listener)));
	ok(pthread_create(&thread, NULL, accept_one, listener));
	ok(rdma_connect(active, NULL));
	ok(pthread_join(thread, &passive));
	send_and_receive(active, &active->event->param.ud, passive);
}

TCase *udp_tests(void)
{
	TCase *tests = tcase_create("udp");

	tcase_add_loop_test(tests, the_answer_leads_to_the_qp, 0, 2);
	tcase_add_test(tests, ids_need_no_qp_of_their_own);
	tcase_add_test(tests, a_reject_is_unreachable_with_status_2);
	tcase_add_test(tests, no_listener_is_unreachable_with_status_1);
	tcase_add_test(tests, synchronous_endpoints_meet);
	return tests;
}
