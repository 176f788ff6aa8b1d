/* SPDX-License-Identifier: BSD-2-Clause */
/* Connections come and go without using anything up, and wait for a peer that is stopped. */
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>

#include "fixture.h"

#define CYCLES 100
#define TIME_WAIT 6

static void cycle(void)
{
	join_ends();
	exchange();
	ok(ibv_destroy_qp(a.qp));
	ok(ibv_destroy_qp(b.qp));
	create_qp(&a);
	create_qp(&b);
}

/* Counts, for each port, the sockets in TIME-WAIT that have it at either end. */
static void count_waiting(int *counts)
{
	FILE *table = fopen("/proc/net/tcp", "r");
	char line[256], local[8], peer[8], state[4];

	ck_assert_ptr_nonnull(table);
	while (fgets(line, sizeof(line), table)) {
		if (sscanf(line, "%*s %*8s:%4s %*8s:%4s %2s", local, peer, state) != 3 ||
		    strtol(state, NULL, 16) != TIME_WAIT)
			continue;
		counts[strtol(local, NULL, 16)]++;
		counts[strtol(peer, NULL, 16)]++;
	}
	fclose(table);
}

/* Other programs may come to use the same ports meanwhile, so the bound is not zero. */
START_TEST(cycles_leave_no_port_waiting)
{
	static int before[1 << 16], after[1 << 16];
	uint32_t ports[CYCLES];
	int left = 0;

	count_waiting(before);
	open_ends();
	for (int i = 0; i < CYCLES; i++) {
		ports[i] = b.qp->qp_num >> 8;
		cycle();
	}
	count_waiting(after);
	for (int i = 0; i < CYCLES; i++)
		left += after[ports[i]] > before[ports[i]];
	ck_assert_int_lt(left, CYCLES / 2);
}
END_TEST

/* The system may give the next listener the same port, so the rest of the number must differ. */
START_TEST(a_number_does_not_soon_come_back)
{
	bool seen[256] = { false };

	open_ends();
	for (int i = 0; i < CYCLES; i++) {
		ck_assert(!seen[a.qp->qp_num % 256] && !seen[b.qp->qp_num % 256]);
		seen[a.qp->qp_num % 256] = seen[b.qp->qp_num % 256] = true;
		cycle();
	}
}
END_TEST

static struct rdma_cm_id *expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	ok(rdma_get_cm_event(channel, &event));
	ck_assert_str_eq(rdma_event_str(event->event), rdma_event_str(type));
	id = event->id;
	ok(rdma_ack_cm_event(event));
	return id;
}

static void give_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = qp_wanted(&a);

	ok(rdma_create_qp(id, a.pd, &init));
}

static void destroy(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	ok(rdma_destroy_id(id));
}

/* Returns the initiator's port, which is left in TIME-WAIT. */
static uint16_t cm_cycle(struct rdma_event_channel *channel, struct rdma_cm_id *listener,
			 struct sockaddr *source)
{
	struct rdma_cm_id *active, *passive;
	uint16_t port;

	ok(rdma_create_id(channel, &active, NULL, RDMA_PS_TCP));
	ok(rdma_resolve_addr(active, source, rdma_get_local_addr(listener), 1000));
	expect(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	ok(rdma_resolve_route(active, 1000));
	expect(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	give_qp(active);
	ok(rdma_connect(active, NULL));
	passive = expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	give_qp(passive);
	ok(rdma_accept(passive, NULL));
	expect(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
	expect(channel, RDMA_CM_EVENT_ESTABLISHED);
	port = rdma_get_src_port(active);
	ok(rdma_disconnect(active));
	expect(listener->channel, RDMA_CM_EVENT_DISCONNECTED);
	expect(channel, RDMA_CM_EVENT_DISCONNECTED);
	destroy(passive);
	destroy(active);
	return port;
}

/* An initiator that names its source address needs a port before it has a peer. */
START_TEST(bound_initiators_use_their_ports_again)
{
	struct sockaddr_in any_port = { .sin_family = AF_INET,
					.sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	static bool ports[1 << 16];
	struct rdma_cm_id *listener;
	int used = 0;

	ok(rdma_create_id(kept(rdma_create_event_channel()), &listener, NULL, RDMA_PS_TCP));
	ok(rdma_bind_addr(listener, (struct sockaddr *)&any_port));
	ok(rdma_listen(listener, 1));
	open_end(&a, listener->verbs);
	for (int i = 0; i < 8 * CYCLES; i++) {
		uint16_t port = cm_cycle(channel, listener, (struct sockaddr *)&any_port);

		used += !ports[port];
		ports[port] = true;
	}
	ck_assert_int_lt(used, 4 * CYCLES);
	rdma_destroy_event_channel(channel);
	ok(rdma_destroy_id(listener));
}
END_TEST

static int option(int fd, int level, int name)
{
	int value = -1;

	getsockopt(fd, level, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/* TCP_USER_TIMEOUT would end a connection whose window stays shut. Keepalive finds a lost host. */
START_TEST(only_a_given_timeout_limits_a_stopped_peer)
{
	int found = 0;

	if (_i)
		setenv("SOFTRNIC_PEER_TIMEOUT", "120000", 1);
	open_ends();
	join_ends();
	exchange();
	for (int fd = 0; fd < 65536 + FD_SETSIZE; fd++) {
		if (option(fd, SOL_SOCKET, SO_KEEPALIVE) != 1)
			continue;
		found++;
		ck_assert_int_eq(option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT), _i ? 120000 : 0);
		if (!_i)
			ck_assert_int_eq(option(fd, IPPROTO_TCP, TCP_KEEPIDLE) +
						 option(fd, IPPROTO_TCP, TCP_KEEPINTVL) *
							 option(fd, IPPROTO_TCP, TCP_KEEPCNT),
					 120);
	}
	ck_assert_int_ge(found, 2);
}
END_TEST

TCase *endurance_tests(void)
{
	TCase *tests = tcase_create("endurance");

	tcase_add_test(tests, cycles_leave_no_port_waiting);
	tcase_add_test(tests, a_number_does_not_soon_come_back);
	tcase_add_test(tests, bound_initiators_use_their_ports_again);
	tcase_add_loop_test(tests, only_a_given_timeout_limits_a_stopped_peer, 0, 2);
	return tests;
}
