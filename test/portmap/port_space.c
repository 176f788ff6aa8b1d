/* SPDX-License-Identifier: BSD-2-Clause */
/* rdma_cm's own ports on one host. Each test has a network of its own, and so fixed numbers. */
#include <arpa/inet.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/network.h"
#include "support/raw.h"

#define PORT 7174
#define DIALLER_PORT 7200
#define MAPPER_PORT 3935

static struct sockaddr *address_of(const char *host, uint16_t port)
{
	struct sockaddr *address = scratch(sizeof(struct sockaddr_storage));
	struct addrinfo *found;
	char service[8];

	snprintf(service, sizeof(service), "%u", port);
	ok(getaddrinfo(host, service, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found));
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return address;
}

/* Returns a socket that is bound as a server's would be, or -1. */
static int bind_plain(int type, const char *host, uint16_t port)
{
	struct sockaddr *address = address_of(host, port);
	int fd = socket(address->sa_family, type, 0);

	if (type == SOCK_STREAM)
		expect_eq(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
	if (bind(fd, address, sizeof(struct sockaddr_storage)) == 0)
		return fd;
	close(fd);
	return -1;
}

static int serve_tcp(const char *host, uint16_t port)
{
	int fd = bind_plain(SOCK_STREAM, host, port);

	expect_eq(listen(fd, 8), 0);
	return fd;
}

static bool is_free(int type, const char *host, uint16_t port)
{
	int fd = bind_plain(type, host, port);

	return fd >= 0 && close(fd) == 0;
}

static int bind_listener(struct end *end, const char *host, uint16_t port, uint32_t flags)
{
	if (!end->listener)
		ok(rnic_create_id(end->device, end->channel, NULL, &end->listener));
	return rnic_bind_sockaddr_ex(end->listener, address_of(host, port), flags);
}

static struct end *listen_at(struct end *end, const char *host, uint16_t port)
{
	ok(bind_listener(end, host, port, 0));
	ok(rnic_listen(end->listener));
	return end;
}

static void stop_listening(struct end *end)
{
	ok(rnic_destroy_id(end->listener));
	end->listener = NULL;
}

static struct end *dial(struct end *end, const char *host, uint16_t port)
{
	if (!end->id)
		ok(rnic_create_id(end->device, end->channel, NULL, &end->id));
	ok(rnic_resolve_sockaddr(end->id, address_of(host, port)));
	ok(rnic_connect(end->id, end->qp, NULL));
	return end;
}

/* Both ends must name the same two ports, and the same two TCP ports. */
static void expect_connected(struct end *client, struct end *server, uint16_t port)
{
	struct rnic_id_attr ours, theirs;

	accept_request(server);
	expect_established(client);
	expect_established(server);
	ours = id_attr(client->id);
	theirs = id_attr(server->id);
	expect_eq(port_of(&ours.peer_addr), port);
	expect_eq(port_of(&theirs.local_addr), port);
	expect_eq(port_of(&theirs.peer_addr), port_of(&ours.local_addr));
	expect_eq(ours.peer_tcp_port, id_attr(server->listener).local_tcp_port);
	expect_eq(ours.peer_tcp_port, theirs.local_tcp_port);
	expect_eq(theirs.peer_tcp_port, ours.local_tcp_port);
}

static void isolate_both_families(void)
{
	isolate();
	if (!has_ipv6())
		skip_test("this machine has no IPv6 loopback address");
}

TEST(a_free_tcp_port_is_taken_for_peers_with_no_mapper)
{
	struct end *server = (isolate(), listen_at(open_end(), "127.0.0.1", PORT));

	expect_eq(id_attr(server->listener).local_tcp_port, PORT);
	expect_connected(dial(open_end(.options = "no-port-mapper=1"), "127.0.0.1", PORT), server,
			 PORT);
}

TEST(a_listener_with_no_mapper_is_reached_and_answers_nothing)
{
	struct end *server = (isolate(), open_end(.options = "no-port-mapper=1"));

	listen_at(server, "127.0.0.1", PORT);
	expect(is_free(SOCK_DGRAM, "127.0.0.1", MAPPER_PORT));
	expect_connected(dial(open_end(), "127.0.0.1", PORT), server, PORT);
}

static const struct {
	const char *bound, *dialled;
} routes[] = {
	{ "127.0.0.1", "127.0.0.1" },
	{ "127.0.0.2", "::ffff:127.0.0.2" },
	{ "::ffff:127.0.0.1", "127.0.0.1" },
	{ "127.0.0.1", "0.0.0.0" },
	{ "0.0.0.0", "127.0.0.3" },
	{ "::", "127.0.0.1" },
	{ "::", "::1" },
	{ "::1", "::1" },
};

TEST_EACH(a_listener_moves_aside_for_a_tcp_server, routes)
{
	int tcp = (isolate_both_families(), serve_tcp("::", PORT));
	struct end *server = listen_at(open_end(), routes[row].bound, PORT);

	expect_eq(rnic_id_port(server->listener), PORT);
	expect(id_attr(server->listener).local_tcp_port != PORT);
	expect_connected(dial(open_end(), routes[row].dialled, PORT), server, PORT);
	expect(!is_readable(tcp, 0));
}

TEST(without_the_mapper_a_tcp_server_is_in_the_way)
{
	isolate();
	serve_tcp("127.0.0.1", PORT);
	expect_eq(bind_listener(open_end(.options = "no-port-mapper=1"), "127.0.0.1", PORT, 0),
		  -EADDRINUSE);
}

TEST(a_tcp_server_may_come_between_bind_and_listen)
{
	struct end *server = (isolate(), open_end());

	ok(bind_listener(server, "127.0.0.1", PORT, 0));
	serve_tcp("127.0.0.1", PORT);
	ok(rnic_listen(server->listener));
	expect_connected(dial(open_end(), "127.0.0.1", PORT), server, PORT);
}

TEST_ROWS(a_setting_leaves_the_tcp_port_free, 2)
{
	struct end *server = (isolate(), open_end(.options = "leave-tcp-port=1"));
	uint16_t port = rnic_id_port(listen_at(server, "127.0.0.1", row ? 0 : PORT)->listener);

	expect(row ? port : port == PORT);
	serve_tcp("127.0.0.1", port);
	expect_connected(dial(open_end(), "127.0.0.1", port), server, port);
}

TEST(each_host_has_its_own_listener_on_one_number)
{
	static const char *const hosts[] = { "127.0.0.1", "127.0.0.2", "127.0.0.3", "::" };
	struct end *servers[ARRAY_SIZE(hosts)];

	isolate_both_families();
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		servers[i] = listen_at(open_end(.options = "leave-tcp-port=1 ipv6-only=1"),
				       hosts[i], PORT);
	for (size_t i = 0; i < 3; i++)
		expect_connected(dial(open_end(), hosts[i], PORT), servers[i], PORT);
	expect_connected(dial(open_end(), "::1", PORT), servers[3], PORT);
	expect_event(dial(open_end(), "127.0.0.4", PORT)->channel, RNIC_EVENT_CONNECT_ERROR,
		     -ECONNREFUSED);
}

static const struct {
	const char *first, *second;
	bool ipv6_only, conflict;
} pairs[] = {
	{ "127.0.0.1", "127.0.0.1", false, true },
	{ "127.0.0.1", "::ffff:127.0.0.1", false, true },
	{ "127.0.0.1", "127.0.0.2", false, false },
	{ "127.0.0.1", "0.0.0.0", false, true },
	{ "127.0.0.1", "::1", false, false },
	{ "127.0.0.1", "::", false, true },
	{ "127.0.0.1", "::", true, false },
	{ "0.0.0.0", "0.0.0.0", false, true },
	{ "0.0.0.0", "::1", false, false },
	{ "0.0.0.0", "::", false, true },
	{ "0.0.0.0", "::", true, false },
	{ "::1", "::1", false, true },
	{ "::1", "::", false, true },
	{ "::1", "::", true, true },
	{ "::", "::", true, true },
};

/* Both leave TCP's port, so only the registry can find the conflict. Each order is tried. */
TEST_EACH(two_listeners_on_one_number_conflict, pairs)
{
	const char *options =
		pairs[row].ipv6_only ? "leave-tcp-port=1 ipv6-only=1" : "leave-tcp-port=1";
	const char *hosts[] = { pairs[row].first, pairs[row].second };

	isolate_both_families();
	for (int turn = 0; turn < 4; turn++) {
		struct end *first = open_end(.options = options);
		struct end *second =
			turn & 2 ? open_end(.beside = first) : open_end(.options = options);

		listen_at(first, hosts[turn & 1], PORT + turn);
		expect_eq(bind_listener(second, hosts[!(turn & 1)], PORT + turn, 0),
			  pairs[row].conflict ? -EADDRINUSE : 0);
		stop_listening(first);
		if (pairs[row].conflict)
			ok(bind_listener(second, hosts[!(turn & 1)], PORT + turn, 0));
		ok(rnic_listen(second->listener));
	}
}

TEST(ids_share_a_number_only_by_consent_and_until_one_listens)
{
	struct end *first = (isolate(), open_end(.options = "leave-tcp-port=1"));
	struct end *second = open_end(.beside = first), *third = open_end();

	ok(bind_listener(first, "127.0.0.1", PORT, 0));
	ok(bind_listener(second, "127.0.0.1", PORT, 0));
	ok(rnic_listen(first->listener));
	expect_eq(rnic_listen(second->listener), -EADDRINUSE);
	stop_listening(first);
	expect_eq(bind_listener(third, "127.0.0.1", PORT, RNIC_BIND_EXCLUSIVE), -EADDRINUSE);
	stop_listening(second);
	ok(bind_listener(third, "127.0.0.1", PORT, RNIC_BIND_EXCLUSIVE));
	expect_eq(bind_listener(first, "127.0.0.1", PORT, 0), -EADDRINUSE);
}

TEST(any_port_is_never_the_number_of_a_listener_that_has_moved)
{
	FILE *range = (isolate(), fopen("/proc/sys/net/ipv4/ip_local_port_range", "w"));
	struct end *end = open_end(.options = "leave-tcp-port=1");

	expect(range && fputs("40000 40007", range) > 0 && fclose(range) == 0);
	listen_at(open_end(.beside = end), "127.0.0.1", 40001);
	for (int i = 0; i < 50; i++) {
		ok(bind_listener(end, "127.0.0.1", 0, 0));
		expect(rnic_id_port(end->listener) != 40001);
		stop_listening(end);
	}
}

/* The second row dials twice, since its peer closes on revision 2. */
TEST_ROWS(a_bound_dialler_moves_too, 2)
{
	struct end *server = (isolate(), open_end(.options = row ? "mpa-rev=1" : ""));
	struct end *client = open_end(.options = row ? "rtr=none" : "");

	serve_tcp("127.0.0.1", DIALLER_PORT);
	listen_at(server, "127.0.0.1", PORT);
	ok(rnic_create_id(client->device, client->channel, NULL, &client->id));
	ok(rnic_bind_addr(client->id, "0.0.0.0", DIALLER_PORT));
	expect_connected(dial(client, "127.0.0.1", PORT), server, PORT);
	expect_eq(rnic_id_port(client->id), DIALLER_PORT);
	expect(id_attr(client->id).local_tcp_port != DIALLER_PORT);
}

TEST(of_two_processes_that_race_for_a_number_one_gets_it)
{
	struct end *end = (isolate(), split(), open_end(.options = "leave-tcp-port=1"));

	for (uint16_t port = PORT; port < PORT + 300; port++) {
		bool won;

		meet();
		won = !bind_listener(end, "127.0.0.1", port, RNIC_BIND_EXCLUSIVE);
		expect_eq(trade(won), !won);
		stop_listening(end);
	}
}

TEST(a_stopped_owner_delays_no_one_and_a_dead_one_frees_its_number)
{
	pid_t owner = (isolate(), fork());
	struct end *end = open_end(.options = "leave-tcp-port=1"), *client;
	int status;

	if (!owner) {
		listen_at(end, "127.0.0.1", PORT);
		raise(SIGSTOP);
		_exit(1);
	}
	expect(waitpid(owner, &status, WUNTRACED) == owner && WIFSTOPPED(status));
	expect_eq(bind_listener(end, "127.0.0.1", PORT, 0), -EADDRINUSE);
	/* Only a Request that TCP has delivered can go unanswered. */
	client = dial(open_end(.options = "startup-timeout=50"), "127.0.0.1", PORT);
	expect_event(client->channel, RNIC_EVENT_CONNECT_ERROR, -ETIMEDOUT);
	expect(kill(owner, SIGKILL) == 0 && waitpid(owner, &status, 0) == owner);
	listen_at(end, "127.0.0.1", PORT);
	expect_connected(dial(open_end(), "127.0.0.1", PORT), end, PORT);
}

/* The child destroys its copy of the id in the first row, and keeps it in the second. */
TEST_ROWS(a_forked_child_neither_frees_nor_keeps_a_number, 2)
{
	int alive[2], ready[2];
	pid_t parent = (isolate(), expect(!pipe(alive) && !pipe(ready)), fork());
	struct end *end = open_end(.options = "leave-tcp-port=1");
	char byte;

	close(parent ? ready[1] : alive[1]);
	if (!parent) {
		listen_at(end, "127.0.0.1", PORT);
		if (fork() == 0 && !row)
			stop_listening(end);
		close(ready[1]);
		_exit((int)read(alive[0], &byte, 1));
	}
	expect_eq(read(ready[0], &byte, 1), 0);
	expect_eq(bind_listener(end, "127.0.0.1", PORT, 0), -EADDRINUSE);
	expect(kill(parent, SIGKILL) == 0 && waitpid(parent, NULL, 0) == parent);
	expect(is_free(SOCK_DGRAM, "127.0.0.1", MAPPER_PORT));
	ok(bind_listener(end, "127.0.0.1", PORT, 0));
	close(alive[1]);
}

TEST(the_udp_port_is_held_only_while_an_id_listens)
{
	struct end *first = (isolate(), open_end()), *second = open_end(.beside = first);

	ok(bind_listener(first, "127.0.0.1", PORT, 0));
	expect(is_free(SOCK_DGRAM, "0.0.0.0", MAPPER_PORT));
	ok(rnic_listen(first->listener));
	listen_at(second, "127.0.0.1", PORT + 1);
	stop_listening(first);
	expect(!is_free(SOCK_DGRAM, "127.0.0.1", MAPPER_PORT));
	expect(is_free(SOCK_DGRAM, "127.0.0.2", MAPPER_PORT));
	stop_listening(second);
	expect(is_free(SOCK_DGRAM, "0.0.0.0", MAPPER_PORT));
}

TEST(beside_another_mapper_local_peers_are_still_served)
{
	int mapper = (isolate(), bind_plain(SOCK_DGRAM, "0.0.0.0", MAPPER_PORT));
	struct end *server = listen_at(open_end(.options = "leave-tcp-port=1"), "127.0.0.1", PORT);

	expect(mapper >= 0);
	expect_connected(dial(open_end(), "127.0.0.1", PORT), server, PORT);
	expect(!is_readable(mapper, 0));
}
