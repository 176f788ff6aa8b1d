/* SPDX-License-Identifier: BSD-2-Clause */
/* The program and the device share one table of descriptors. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#define FILES 16
#define SOFT_LIMIT 128
#define HARD_LIMIT 4096

enum way_to_close {
	BY_CLOSEFROM,
	BY_CLOSE_RANGE,
	BY_LOOP,
	WAYS_TO_CLOSE,
};

/* Check keeps files of its own open, so the tests close only what lies beyond them. */
static int first;

static void set_limit(rlim_t soft, rlim_t hard)
{
	ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ soft, hard }));
}

static int lowest_free(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

static void set_up(void)
{
	first = lowest_free();
	set_limit(SOFT_LIMIT, HARD_LIMIT);
}

static void close_all(enum way_to_close way)
{
	if (way == BY_CLOSEFROM)
		closefrom(first);
	else if (way == BY_CLOSE_RANGE)
		close_range(first, ~0U, 0);
	else
		for (int fd = first; fd < HARD_LIMIT; fd++)
			close(fd);
}

static void open_files(void)
{
	for (int i = 0; i < FILES; i++)
		if (memfd_create("file", 0) != first + i)
			abort();
}

static bool is_untouched(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && !status.st_size;
}

static bool files_are_untouched(void)
{
	for (int i = 0; i < FILES; i++)
		if (!is_untouched(first + i))
			return false;
	return true;
}

static bool succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && status == 0;
}

static void renew_qps(void)
{
	create_qp(&a);
	create_qp(&b);
	join_ends();
}

START_TEST(the_device_opens_again_after_all_is_closed)
{
	open_ends();
	join_ends();
	exchange();
	close_ends();
	close_all(_i);
	open_files();
	open_ends();
	join_ends();
	exchange();
	close_ends();
	ck_assert(files_are_untouched());
}
END_TEST

START_TEST(connections_outlive_the_closing_of_all)
{
	open_ends();
	join_ends();
	exchange();
	close_all(_i);
	open_files();
	/* The event would be written to the channel's number, which is now a file's. */
	ok(ibv_req_notify_cq(b.cq, 0));
	exchange();
	ck_assert(files_are_untouched());
	close_ends();
	ck_assert(files_are_untouched());
}
END_TEST

static void *close_again_and_again(void *stop)
{
	while (!*(atomic_bool *)stop) {
		close_range(first, ~0U, 0);
		close(first);
		sched_yield();
	}
	return NULL;
}

START_TEST(connections_are_made_while_a_thread_closes_all)
{
	atomic_bool stop = false;
	pthread_t thread;

	open_ends();
	ok(pthread_create(&thread, NULL, close_again_and_again, &stop));
	for (int i = 0; i < 100; i++) {
		renew_qps();
		exchange();
	}
	stop = true;
	ok(pthread_join(thread, NULL));
}
END_TEST

/* A raw system call passes the preloaded library by, so only the marks can tell. */
START_TEST(descendants_keep_their_files)
{
	pid_t child;

	open_ends();
	join_ends();
	exchange();
	child = fork();
	if (!child) {
		if (_i)
			syscall(SYS_close_range, first, ~0U, 0);
		else
			closefrom(first);
		open_files();
		child = fork();
		if (!child)
			_exit(!files_are_untouched());
		ibv_close_device(a.context);
		_exit(!succeeds(child) || !files_are_untouched());
	}
	ck_assert(succeeds(child));
	exchange();
}
END_TEST

START_TEST(dup2_takes_a_channels_number_but_no_private_one)
{
	int file = memfd_create("file", 0), number, refused = 0;

	set_limit(HARD_LIMIT, HARD_LIMIT);
	open_ends();
	join_ends();
	exchange();
	number = b.channel->fd;
	ck_assert_int_eq(dup2(file, number), number);
	for (int fd = FD_SETSIZE; fd < FD_SETSIZE + 64; fd++) {
		if ((fd % 2 ? dup2(file, fd) : dup3(file, fd, 0)) != fd) {
			ck_assert_int_eq(errno, EBUSY);
			refused++;
		}
	}
	ck_assert_int_gt(refused, 0);
	ok(ibv_req_notify_cq(b.cq, 0));
	exchange();
	renew_qps();
	exchange();
	close_ends();
	ck_assert(is_untouched(number));
}
END_TEST

START_TEST(the_soft_limit_binds_only_the_program)
{
	struct ibv_comp_channel *channel;
	struct rlimit limit;
	int lowest;

	open_ends();
	lowest = lowest_free();
	for (int i = 0; i < SOFT_LIMIT; i++) {
		renew_qps();
		exchange();
	}
	ck_assert_int_eq(lowest_free(), lowest);
	channel = kept(ibv_create_comp_channel(a.context));
	ck_assert_int_lt(channel->fd, SOFT_LIMIT);
	ok(getrlimit(RLIMIT_NOFILE, &limit));
	ck_assert(limit.rlim_cur == SOFT_LIMIT && limit.rlim_max == HARD_LIMIT);

	/* The device goes on even when the program has used all of its own numbers. */
	while (dup(STDERR_FILENO) >= 0)
		continue;
	ck_assert_int_eq(errno, EMFILE);
	renew_qps();
	exchange();
	/* A leak checker needs descriptors as the process ends. */
	closefrom(channel->fd + 1);
}
END_TEST

static int lines_with(int log, const char *words)
{
	FILE *file = fdopen(log, "r");
	char line[1024];
	int count = 0;

	rewind(file);
	while (fgets(line, sizeof(line), file))
		count += strstr(line, words) != NULL;
	return count;
}

/* Returns whether a Write gets through between two new QPs. Only a dials. */
static bool can_connect(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .rnr_retry = 7 };
	int err;

	create_qp(&a);
	create_qp(&b);
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rtr(b.qp, a.qp->qp_num);
	err = ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_RNR_RETRY);
	if (err) {
		ck_assert_int_eq(err, EMFILE);
		return false;
	}
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	return next_wc(&a).status == IBV_WC_SUCCESS;
}

/* Under one of two limits that differ by one, it is the accepting end that runs out. */
START_TEST(the_hard_limit_is_named_once)
{
	int log = memfd_create("log", 0), pairs = 0;

	set_limit(SOFT_LIMIT + _i, SOFT_LIMIT + _i);
	dup2(log, STDERR_FILENO);
	open_ends();
	while (can_connect())
		pairs++;
	ck_assert_int_gt(pairs, SOFT_LIMIT / 4);
	ck_assert(!can_connect());
	ck_assert_int_eq(lines_with(log, "ulimit -n"), 1);
	close_ends();
}
END_TEST

enum way_to_wait {
	BY_POLL,
	BY_SELECT,
	BY_LEVEL,
	BY_EDGE,
	WAYS_TO_WAIT,
};

static bool wakes(enum way_to_wait way, int set, int fd)
{
	struct epoll_event event;
	fd_set fds;

	if (way == BY_POLL)
		return readable(fd);
	if (way != BY_SELECT)
		return epoll_wait(set, &event, 1, 0) == 1;
	FD_ZERO(&fds);
	FD_SET(fd, &fds);
	return select(fd + 1, &fds, NULL, NULL, &(struct timeval){ 0 }) == 1;
}

static int watch(enum way_to_wait way, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | (way == BY_EDGE ? EPOLLET : 0) };
	int set = epoll_create1(0);

	set_nonblocking(fd);
	ok(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event));
	return set;
}

START_TEST(each_completion_event_gives_a_wake_up)
{
	struct ibv_cq *cq;
	void *context;
	int set;

	open_ends();
	join_ends();
	set = watch(_i, b.channel->fd);
	for (int i = 0; i < 3; i++) {
		ok(ibv_req_notify_cq(b.cq, 0));
		exchange();
	}
	for (int i = 0; i < 3; i++) {
		ck_assert(wakes(_i, set, b.channel->fd));
		ok(ibv_get_cq_event(b.channel, &cq, &context));
	}
	ck_assert(!wakes(_i, set, b.channel->fd));
}
END_TEST

START_TEST(each_asynchronous_event_gives_a_wake_up)
{
	struct ibv_async_event event;
	int set;

	open_ends();
	set = watch(_i, b.context->async_fd);
	for (int i = 0; i < 3; i++) {
		struct ibv_send_wr wr = request(IBV_WR_RDMA_WRITE, 8);

		renew_qps();
		wr.wr.rdma.remote_addr += BUFFER_SIZE;
		post(&a, wr);
		expect_wc(&a, IBV_WC_REM_ACCESS_ERR);
	}
	for (int i = 0; i < 3; i++) {
		ck_assert(wakes(_i, set, b.context->async_fd));
		ok(ibv_get_async_event(b.context, &event));
	}
	ck_assert(!wakes(_i, set, b.context->async_fd));
}
END_TEST

START_TEST(each_cm_event_gives_a_wake_up)
{
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	int set = watch(_i, channel->fd);
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	for (int i = 0; i < 3; i++) {
		ok(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
		ok(rdma_resolve_addr(kept(id), NULL, (struct sockaddr *)&to, 1000));
	}
	for (int i = 0; i < 3; i++) {
		ck_assert(wakes(_i, set, channel->fd));
		ok(rdma_get_cm_event(channel, &event));
		ok(rdma_ack_cm_event(event));
	}
	ck_assert(!wakes(_i, set, channel->fd));
}
END_TEST

TCase *descriptor_tests(void)
{
	TCase *tests = tcase_create("descriptors");

	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_loop_test(tests, the_device_opens_again_after_all_is_closed, 0, WAYS_TO_CLOSE);
	tcase_add_loop_test(tests, connections_outlive_the_closing_of_all, 0, WAYS_TO_CLOSE);
	tcase_add_test(tests, connections_are_made_while_a_thread_closes_all);
	tcase_add_loop_test(tests, descendants_keep_their_files, 0, 2);
	tcase_add_test(tests, dup2_takes_a_channels_number_but_no_private_one);
	tcase_add_test(tests, the_soft_limit_binds_only_the_program);
	tcase_add_loop_test(tests, the_hard_limit_is_named_once, 0, 2);
	tcase_add_loop_test(tests, each_completion_event_gives_a_wake_up, 0, WAYS_TO_WAIT);
	tcase_add_loop_test(tests, each_asynchronous_event_gives_a_wake_up, 0, WAYS_TO_WAIT);
	tcase_add_loop_test(tests, each_cm_event_gives_a_wake_up, 0, WAYS_TO_WAIT);
	return tests;
}
