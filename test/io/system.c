/* SPDX-License-Identifier: BSD-2-Clause */
/* The library among the system's limits: denied calls, descriptors, and fork(). */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config.h"
#include "os/socket.h"
#include "support/raw.h"

/* As a container's profile or an older kernel would, for this process alone. */
static void deny(int call, int error)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { .len = ARRAY_SIZE(filter), .filter = filter };

	expect_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	expect_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

#ifdef HAVE_URING

static const struct {
	int call, error;
} denials[] = { { SYS_io_uring_setup, EPERM },
		{ SYS_io_uring_setup, ENOSYS },
		{ SYS_io_uring_enter, EPERM } };

TEST_EACH(epoll_takes_over_where_io_uring_is_denied, denials)
{
	struct rnic_device *device;
	struct end *end;

	deny(denials[row].call, denials[row].error);
	end = open_pair(.options = "io=auto");
	expect_text(device_attr(end->device).io_engine, "epoll");
	settle(end);
	setenv("SOFTRNIC_IO", "uring", 1);
	expect_eq(rnic_open_device(NULL, &device), -denials[row].error);
	expect_text(rnic_last_error(), "io_uring");
}

#else

TEST(build_without_liburing_uses_epoll_and_says_why)
{
	struct rnic_device *device;

	expect_text(device_attr(open_device("io=auto")).io_engine, "epoll");
	setenv("SOFTRNIC_IO", "uring", 1);
	expect_eq(rnic_open_device(NULL, &device), -ENOSYS);
	expect_text(rnic_last_error(), "built without liburing");
}

#endif

/* Linux before 6.11 cannot be asked about one mapping. */
TEST(registration_is_checked_without_procmap_query)
{
	static const char constant[] = "read-only";
	struct end *end;
	struct rnic_mr *mr;

	deny(SYS_ioctl, ENOTTY);
	end = open_end();
	add_region(end, .addr = (void *)constant, .length = sizeof(constant));
	expect_eq(rnic_reg_mr(end->pd, (void *)constant, 1, RNIC_ACCESS_LOCAL_WRITE, &mr), -EFAULT);
	expect_eq(rnic_reg_mr(end->pd, NULL, 1, 0, &mr), -EFAULT);
}

TEST(engine_is_the_one_asked_for)
{
	const char *asked = getenv("SOFTRNIC_IO");

	expect_text(device_attr(open_device("io=epoll")).io_engine, "epoll");
	if (asked && strcmp(asked, "uring") == 0) {
		expect_text(device_attr(open_device("")).io_engine, "io_uring");
		expect_text(device_attr(open_device("io=auto")).io_engine, "io_uring");
	}
}

static void connect_and_close(bool with_error)
{
	struct end *end = open_end();

	connect_ends(end, open_end());
	perform_as(end, with_error ? RNIC_WC_REM_ACCESS_ERR : RNIC_WC_SUCCESS, RNIC_WR_RDMA_READ,
		   .length = 8, .remote_stag = with_error);
	run_deferred();
}

TEST(closed_devices_leave_no_descriptor_or_thread)
{
	int threads = count_entries("/proc/self/task"), descriptors;

	/* The first devices may leave something for later ones to use. */
	connect_and_close(false);
	descriptors = count_entries("/proc/self/fd");
	for (int i = 0; i < 10; i++)
		connect_and_close(i % 2);
	expect_eq(count_entries("/proc/self/fd"), descriptors);
#ifdef THREAD_SANITIZER
	threads++; /* its own */
#endif
	wait_until(count_entries("/proc/self/task") <= threads);
}

/* When a ring is torn down, the kernel interrupts each thread that has ever entered it. */
TEST(closing_a_device_interrupts_no_call_of_the_program)
{
	int epoll = epoll_create1(0);
	struct epoll_event event;

	for (int i = 0; i < 3; i++) {
		connect_and_close(false);
		expect_eq(epoll_wait(epoll, &event, 1, 100), 0);
	}
	close(epoll);
}

TEST(ended_connections_leave_no_descriptor)
{
	struct end *end = open_end();
	uint16_t port = start_listening(end);
	int descriptors = count_entries("/proc/self/fd");

	for (int i = 0; i < 30; i++) {
		struct raw *raw = i % 3 ? raw_peer(end) : raw_connect(port);

		raw_write(raw, "00*%d", i % 3 == 1 ? 0 : 40);
		raw_close(raw);
		if (i % 3)
			expect_disconnected(end, i % 3 == 1 ? 0 : -ECONNABORTED);
		ok(rnic_modify_qp(end->qp, RNIC_QPS_IDLE));
	}
	wait_until(count_entries("/proc/self/fd") <= descriptors);
}

TEST(descriptors_close_on_exec)
{
	bool inherited[256];

	for (int fd = 0; fd < 256; fd++)
		inherited[fd] = fcntl(fd, F_GETFD) >= 0;
	connect_ends(open_end(), open_end());
	for (int fd = 0; fd < 256; fd++)
		expect(inherited[fd] || fcntl(fd, F_GETFD) != 0);
}

static void limit_descriptors(rlim_t most)
{
	struct rlimit limit;

	expect_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
	limit.rlim_cur = most;
	expect_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

TEST(listener_outlasts_a_lack_of_descriptors)
{
	struct end *end = (split(), open_end());
	struct rnic_channel *channel;

	if (initiating()) {
		struct raw *raw = raw_connect(hear());

		raw_write(raw, "00*20");
		nap();
	} else {
		uint16_t port = start_listening(end);

		limit_descriptors(3);
		tell(port);
		expect_eq(rnic_create_channel(end->device, &channel), -EMFILE);
	}
	meet();
	limit_descriptors(256);
	settle(connect_pair(end));
}

/* The child destroys all that it inherited, and uses devices of its own. */
TEST(child_does_not_disturb_its_parent)
{
	struct end *end = open_end(), *peer = open_end(), *late = open_end(.beside = end);
	pid_t child;

	connect_ends(end, peer);
	ok(rnic_req_notify_cq(end->send_cq, false));
	settle(end);
	child = fork();
	if (child == 0) {
		expect(try_post(end, RNIC_WR_SEND) < 0);
		run_deferred();
#ifndef THREAD_SANITIZER /* It allows no new thread in the child of a process that has several. */
		connect_and_close(false);
#endif
		_exit(0);
	}
	expect_exit(child);
	expect(is_readable(rnic_channel_fd(end->cq_channel), 0));
	settle(end);
	settle(peer);
	connect_ends(late, open_end(.beside = peer));
	expect_no_event(end->channel);
}

/* A child that still holds the socket must not keep the connection open. */
TEST(connection_closes_while_a_child_lives)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	if (!split()) {
		meet();
		_exit(0);
	}
	ok(rnic_destroy_id(end->id));
	end->id = NULL;
	raw_expect_close(raw);
	meet();
}

static int unacknowledged_in_process(void)
{
	int total = 0, bytes;

	for (int fd = 3; fd < 256; fd++)
		if (ioctl(fd, SIOCOUTQ, &bytes) == 0)
			total += bytes;
	return total;
}

/* An exit could reset the connection, and so destroy what TCP still holds. */
TEST(drain_waits_for_an_open_connection)
{
	struct end *end = open_end(.size = MIB);
	struct end *peer = open_end(.size = MIB, .options = "fault=stall:received=0:ms=100");

	connect_ends(end, peer);
	perform(end, RNIC_WR_RDMA_WRITE, .length = 512 * KIB);
	ok(rnic_drain_device(end->device));
	expect_eq(unacknowledged_in_process(), 0);
}

TEST(rights_are_checked_with_no_descriptor_to_spare)
{
	struct end *end = open_end();
	static const char constant[] = "read-only";
	struct rlimit before, none;
	struct rnic_mr *mr;

	expect_eq(getrlimit(RLIMIT_NOFILE, &before), 0);
	none = (struct rlimit){ 0, before.rlim_max };
	expect_eq(setrlimit(RLIMIT_NOFILE, &none), 0);
	expect_eq(rnic_reg_mr(end->pd, (void *)constant, 1, RNIC_ACCESS_LOCAL_WRITE, &mr), -EFAULT);
	add_region(end, .addr = (void *)constant, .length = 1);
	add_region(end, .length = 8, .access = RNIC_ACCESS_LOCAL_WRITE);
	expect_eq(setrlimit(RLIMIT_NOFILE, &before), 0);
}

static const struct {
	const char *host;
	bool loopback;
} peers[] = { { "127.0.0.1", true },
	      { "127.9.9.9", true },
	      { "::1", true },
	      { "192.0.2.127", false },
	      { "2001:db8::1", false } };

/* The socket is never connected. */
TEST_EACH(only_loopback_leaves_the_hosts_congestion_control, peers)
{
	char before[16] = "", after[16] = "";
	union os_address addresses[OS_MAX_ADDRESSES];
	int fd = os_socket_open(OS_IPV4);

	expect_eq(os_address_lookup(peers[row].host, 0, addresses), 1);
	expect_eq(os_address_is_loopback(addresses), peers[row].loopback);
	ok(getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, before, &(socklen_t){ sizeof(before) - 1 }));
	os_socket_tune(fd, addresses, &(struct os_socket_options){ .reno_on_loopback = true });
	ok(getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, after, &(socklen_t){ sizeof(after) - 1 }));
	expect_text(after, peers[row].loopback ? "reno" : before);
	close(fd);
}

static int find_socket(uint32_t local_port)
{
	for (int fd = 0;; fd++) {
		struct sockaddr_storage address = { 0 };

		if (!getsockname(fd, (struct sockaddr *)&address,
				 &(socklen_t){ sizeof(address) }) &&
		    address.ss_family == AF_INET && port_of(&address) == local_port)
			return fd;
		expect(fd < 1024);
	}
}

static const struct {
	const char *options;
	bool adopts, gets_reno;
} congestions[] = { { "", false, true },
		    { "no-loopback-reno=1", false, false },
		    { "", true, false } };

TEST_EACH(reno_can_be_turned_off_and_spares_an_adopted_socket, congestions)
{
	struct end *end = open_end(.options = congestions[row].options);
	char hosts[16] = "", own[16] = "";
	struct raw *raw, *adopted;
	uint16_t port;
	int fd;

	raw = raw_listen(&port);
	ok(getsockopt(raw->fd, IPPROTO_TCP, TCP_CONGESTION, hosts,
		      &(socklen_t){ sizeof(hosts) - 1 }));
	if (congestions[row].adopts)
		raw_peer_by_adoption(end, &adopted);
	else
		raw_responder(end);
	fd = find_socket(id_attr(end->id).local_tcp_port);
	ok(getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, own, &(socklen_t){ sizeof(own) - 1 }));
	expect_text(own, congestions[row].gets_reno ? "reno" : hosts);
}
