/* SPDX-License-Identifier: BSD-2-Clause */
/* rdma_cm's ports: who may bind one, and when an initiator gets its own. */
#include <arpa/inet.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cm_fixture.h"

static int bind_to(struct rdma_cm_id *id, __be16 port)
{
	struct sockaddr_in address = loopback_at(port);

	return rdma_bind_addr(id, (struct sockaddr *)&address);
}

static struct rdma_cm_id *sharing_id(void)
{
	struct rdma_cm_id *id = new_id();

	ok(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){ 1 }, sizeof(int)));
	return id;
}

START_TEST(a_bound_port_is_taken_until_its_id_goes)
{
	struct rdma_cm_id *first = new_id(), *second = new_id();
	__be16 port;

	ok(bind_to(first, 0));
	port = rdma_get_src_port(first);
	fails_with(bind_to(second, port) == -1, EADDRINUSE);
	fails_with(bind_to(sharing_id(), port) == -1, EADDRINUSE);
	ok(rdma_destroy_id(first));
	ok(bind_to(second, port));
}

START_TEST(another_process_finds_it_taken)
{
	int from_child[2], to_child[2], status;
	__be16 port;
	pid_t child;

	ok(pipe(from_child) || pipe(to_child));
	child = fork();
	if (!child) {
		struct rdma_cm_id *id = new_id();

		port = bind_to(id, 0) ? 0 : rdma_get_src_port(id);
		close(to_child[1]);
		_exit(write(from_child[1], &port, sizeof(port)) < 0 || read(to_child[0], &port, 1));
	}
	ck_assert(read(from_child[0], &port, sizeof(port)) == sizeof(port) && port);
	fails_with(bind_to(new_id(), port) == -1, EADDRINUSE);
	close(to_child[1]);
	ck_assert(waitpid(child, &status, 0) == child && !status);
}

START_TEST(ids_that_both_ask_may_share_it)
{
	struct rdma_cm_id *first = sharing_id();

	ok(bind_to(first, 0));
	ok(bind_to(sharing_id(), rdma_get_src_port(first)));
}

START_TEST(a_server_restarts_beside_its_old_connections)
{
	struct rdma_cm_id *listener = new_listener(1),
			  *active = resolve(rdma_get_local_addr(listener));
	__be16 port = rdma_get_src_port(listener);

	equip(active, &a);
	ok(rdma_connect(active, NULL));
	accept_with_b();
	ok(rdma_destroy_id(listener));
	listener = new_id();
	ok(bind_to(listener, port));
	fails_with(bind_to(new_id(), port) == -1, EADDRINUSE);
	ok(rdma_listen(listener, 1));
}

START_TEST(resolving_gives_the_port_that_the_peer_sees)
{
	struct rdma_cm_id *listener = new_listener(1), *active;
	struct sockaddr_in6 mapped = { .sin6_family = AF_INET6,
				       .sin6_port = rdma_get_src_port(listener) };
	__be16 port;

	inet_pton(AF_INET6, "::ffff:127.0.0.1", &mapped.sin6_addr);
	active = resolve(_i ? (struct sockaddr *)&mapped : rdma_get_local_addr(listener));
	port = rdma_get_src_port(active);
	ck_assert_uint_ne(port, 0);
	fails_with(bind_to(new_id(), port) == -1, EADDRINUSE);
	equip(active, &a);
	ok(rdma_connect(active, NULL));
	ck_assert_uint_eq(rdma_get_src_port(active), port);
	ck_assert_uint_eq(rdma_get_dst_port(accept_with_b()), port);
}

/* Each reserved port that is used costs the host that port for a minute. */
START_TEST(a_flood_of_ids_gets_its_ports_on_connecting)
{
	struct sockaddr *peer = rdma_get_local_addr(new_listener(1));
	struct rdma_cm_id *active = resolve(peer);
	int reserved = 0;

	for (; rdma_get_src_port(active); active = resolve(peer)) {
		ck_assert_int_lt(++reserved, 4096);
		ok(rdma_destroy_id(active));
	}
	ck_assert_int_ge(reserved, 1024);
	equip(active, &a);
	ok(rdma_connect(active, NULL));
	ck_assert_uint_ne(rdma_get_src_port(active), 0);
	ck_assert_uint_eq(rdma_get_dst_port(accept_with_b()), rdma_get_src_port(active));
}

TCase *port_tests(void)
{
	TCase *tests = tcase_create("ports");

	tcase_add_test(tests, a_bound_port_is_taken_until_its_id_goes);
	tcase_add_test(tests, another_process_finds_it_taken);
	tcase_add_test(tests, ids_that_both_ask_may_share_it);
	tcase_add_test(tests, a_server_restarts_beside_its_old_connections);
	tcase_add_loop_test(tests, resolving_gives_the_port_that_the_peer_sees, 0, 2);
	tcase_add_test(tests, a_flood_of_ids_gets_its_ports_on_connecting);
	return tests;
}
