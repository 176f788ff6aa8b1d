/* SPDX-License-Identifier: BSD-2-Clause */
/* The device and the process around it: sleep, fork, exec, signals, descriptors and stderr. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

/* Those that would survive exec, or all. */
static int count_descriptors(bool inheritable)
{
	DIR *folder = opendir("/proc/self/fd");
	struct dirent *entry;
	int count = 0;

	if (!folder)
		abort();
	while ((entry = readdir(folder)))
		count += !inheritable ||
			 !(fcntl((int)strtol(entry->d_name, NULL, 10), F_GETFD) & FD_CLOEXEC);
	closedir(folder);
	return count;
}

static void connect_ends(void)
{
	open_ends();
	join_ends();
	exchange();
}

static void reap(pid_t child)
{
	int status;

	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
}

START_TEST(no_descriptor_leaks_or_survives_exec)
{
	int inheritable = count_descriptors(true), idle;

	ok(ibv_close_device(open_context()));
	idle = count_descriptors(false);
	for (int i = 0; i < 10; i++) {
		struct rdma_cm_id *id;

		connect_ends();
		ck_assert_int_eq(count_descriptors(true), inheritable);
		close_ends();
		ok(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
		ok(rdma_destroy_id(id));
	}
	/* rdma_cm keeps one context, whose channel has two. Connections take a moment to close. */
	while (count_descriptors(false) != idle + 2)
		sched_yield();
}

START_TEST(a_child_does_not_disturb_its_parent)
{
	pid_t child;

	connect_ends();
	child = check_fork();
	if (child == 0) {
		if (_i == 0)
			execlp("true", "true", NULL);
		ok(move_to(a.qp, IBV_QPS_ERR));
		ok(move_to(b.qp, IBV_QPS_RESET));
		close_ends();
#ifndef THREAD_SANITIZER /* It allows no new thread in the child of a process that has several. */
		connect_ends();
#endif
		exit(0);
	}
	reap(child);
	exchange();
}

START_TEST(a_child_does_not_take_its_parents_events)
{
	pid_t child;

	connect_ends();
	b.sge.lkey ^= 1;
	post(&a, request(IBV_WR_RDMA_READ, 8));
	await_fd(b.context->async_fd);
	child = check_fork();
	if (child == 0) {
		close_ends();
		exit(0);
	}
	reap(child);
	ck_assert(readable(b.context->async_fd));
	expect_async(&b, IBV_EVENT_QP_ACCESS_ERR, b.qp);
}

static void tell(int fd, const void *data, size_t size)
{
	ck_assert_int_eq(write(fd, data, size), size);
}

static void hear(int fd, void *data, size_t size)
{
	ck_assert_int_eq(read(fd, data, size), size);
}

static void meet(struct end *end, int fd)
{
	uint32_t peer;

	open_end(end, open_context());
	end->word = end == &b;
	create_qp(end);
	tell(fd, &end->qp->qp_num, sizeof(peer));
	hear(fd, &peer, sizeof(peer));
	move_to_rtr(end->qp, peer);
	move_to_rts(end->qp, 7);
}

START_TEST(a_sleeping_program_is_served)
{
	int pair[2];
	pid_t child;

	ok(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
	child = check_fork();
	if (child == 0) {
		meet(&b, pair[1]);
		tell(pair[1], &b.sge, sizeof(b.sge));
		hear(pair[1], &a.word, sizeof(a.word));
		/* A call, so that ThreadSanitizer too sees that the Write came before. */
		state_of(b.qp);
		exit(b.word != a.word);
	}
	meet(&a, pair[0]);
	hear(pair[0], &b.sge, sizeof(b.sge));
	post(&a, request(IBV_WR_RDMA_READ, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert_uint_eq(a.word++, 1);
	post(&a, request(IBV_WR_RDMA_WRITE, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	tell(pair[0], &a.word, sizeof(a.word));
	reap(child);
}

static atomic_int alarms;

static void count_alarm(int signal)
{
	alarms++;
}

static void start_alarms(int flags)
{
	struct sigaction action = { .sa_handler = count_alarm, .sa_flags = flags };

	/* Check's own handlers ask for interruption. */
	for (int other = 1; other < SIGSYS; other++)
		signal(other, SIG_DFL);
	ok(sigaction(SIGALRM, &action, NULL));
	ok(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 5000 }, { 0, 5000 } }, NULL));
}

START_TEST(a_signal_interrupts_a_wait)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct ibv_async_event async;
	struct rdma_cm_event *event;
	struct ibv_cq *cq;
	void *context;

	open_ends();
	start_alarms(0);
	fails_with(ibv_get_cq_event(a.channel, &cq, &context) == -1, EINTR);
	fails_with(ibv_get_async_event(a.context, &async) == -1, EINTR);
	fails_with(rdma_get_cm_event(channel, &event) == -1, EINTR);
	ok(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
	rdma_destroy_event_channel(channel);
}

static void *flush_after_alarms(void *unused)
{
	while (alarms < 5)
		sched_yield();
	move_to(a.qp, IBV_QPS_ERR);
	return NULL;
}

START_TEST(a_restarting_signal_does_not)
{
	pthread_t thread;
	struct ibv_cq *cq;
	void *context;

	open_ends();
	post_recv(&a, 0);
	ok(ibv_req_notify_cq(a.cq, 0));
	start_alarms(SA_RESTART);
	ok(pthread_create(&thread, NULL, flush_after_alarms, NULL));
	ok(ibv_get_cq_event(a.channel, &cq, &context));
	ok(pthread_join(thread, NULL));
	ok(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
}

static void *wait_for_event(void *channel)
{
	struct rdma_cm_event *event;
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	rdma_get_cm_event(channel, &event);
	abort();
}

static void await_alarms(void)
{
	for (int enough = alarms + 3; alarms < enough;)
		sched_yield();
}

/* As rping's does. The alarms reach only that thread, and make it look at its descriptor again. */
START_TEST(a_thread_may_go_on_waiting_on_a_destroyed_channel)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	pthread_t thread;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	start_alarms(SA_RESTART);
	ok(pthread_create(&thread, NULL, wait_for_event, channel));
	await_alarms();
	rdma_destroy_event_channel(channel);
	await_alarms();
	ok(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
}

static void exit_at_once(int signal)
{
	exit(0); /* NOLINT(bugprone-signal-handler): it is wrong, and programs do it */
}

/* The device faults on the inline data, so the handler runs while it is in use. */
START_TEST(a_signal_handler_may_exit)
{
	pid_t child = check_fork();

	if (child == 0) {
		struct ibv_send_wr wr;

		connect_ends();
		a.sge.addr =
			(uintptr_t)mmap(NULL, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		wr = request(IBV_WR_SEND, 8);
		wr.send_flags |= IBV_SEND_INLINE;
		ok(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = exit_at_once }, NULL));
		post(&a, wr);
		_exit(1);
	}
	reap(child);
}

static int count_lines(int fd, const char *word)
{
	char text[4096] = "", *rest = text;
	int count = 0;

	ck_assert_int_ge(pread(fd, text, sizeof(text) - 1, 0), 0);
	for (char *line; (line = strtok_r(rest, "\n", &rest)); count++)
		ck_assert_msg(strstr(line, "softrnic: ") == line && strstr(line, word), "%s", line);
	return count;
}

START_TEST(only_a_terminate_is_reported_and_at_both_ends)
{
	int log = memfd_create("stderr", 0);

	ok(fcntl(log, F_SETFL, O_APPEND));
	dup2(log, STDERR_FILENO);
	connect_ends();
	close_ends();
	connect_ends();
	ck_assert_int_eq(count_lines(log, ""), 0);
	b.sge.lkey ^= 1;
	post(&a, request(IBV_WR_RDMA_READ, 8));
	await_fd(a.context->async_fd);
	await_fd(b.context->async_fd);
	close_ends();
	ck_assert_int_eq(count_lines(log, "Terminate"), 2);
}

START_TEST(a_warning_leaves_the_cause_of_a_failure_as_it_is)
{
	int log = memfd_create("stderr", 0);

	ok(fcntl(log, F_SETFL, O_APPEND));
	dup2(log, STDERR_FILENO);
	ok(setenv("SOFTRNIC_VERBOSE", "1", 1));
	ok(setenv("SOFTRNIC_FAULT", "fail-mr", 1));
	a.pd = ibv_alloc_pd(open_context());
	fails_with(!ibv_reg_mr(a.pd, a.bytes, BUFFER_SIZE, 0), ENOMEM);
	/* The device logs the fault, and then the call explains its failure. */
	ck_assert_int_eq(count_lines(log, "injected fault"), 2);
}

static void fork_and_clean_up(int number)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	_exit(waitpid(child, NULL, 0) != child || ibv_dealloc_pd(a.pd));
}

/* The call stores its result while it holds the preloaded library's lock, and not the device's. */
static void crash_while_taking_an_event(int unused)
{
	struct sockaddr_in address = { AF_INET, htons(1), { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	a.pd = ibv_alloc_pd(open_context());
	ok(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, 1000));
	ok(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = fork_and_clean_up }, NULL));
	rdma_get_cm_event(channel, mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

START_TEST(the_handler_of_a_crash_on_a_bad_pointer_does_not_hang)
{
	ck_assert_int_eq(status_of(crash_while_taking_an_event, 0), 0);
}

static volatile sig_atomic_t status_in_handler;

static void post_a_write(int number)
{
	struct ibv_send_wr *bad, wr = request(IBV_WR_RDMA_WRITE, 64);
	struct ibv_wc wc;

	ibv_post_send(a.qp, &wr, &bad);
	while (!ibv_poll_cq(a.cq, 1, &wc))
		continue;
	status_in_handler = wc.status;
}

START_TEST(a_handler_that_blocks_every_signal_survives_a_lost_region)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct sigaction action = { .sa_handler = post_a_write };

	connect_ends();
	/* Now that the connection is up, this thread itself touches a region. */
	exchange();
	a.sge = (struct ibv_sge){ (uintptr_t)page, 64, ibv_reg_mr(a.pd, page, 64, 0)->lkey };
	ok(mprotect(page, 1, PROT_NONE));
	sigfillset(&action.sa_mask);
	ok(sigaction(SIGUSR1, &action, NULL));
	ok(raise(SIGUSR1));
	ck_assert_int_eq(status_in_handler, IBV_WC_LOC_PROT_ERR);
}

TCase *process_tests(void)
{
	TCase *tests = tcase_create("process");

	tcase_add_test(tests, no_descriptor_leaks_or_survives_exec);
	tcase_add_loop_test(tests, a_child_does_not_disturb_its_parent, 0, 2);
	tcase_add_test(tests, a_child_does_not_take_its_parents_events);
	tcase_add_test(tests, a_sleeping_program_is_served);
	tcase_add_test(tests, a_signal_interrupts_a_wait);
	tcase_add_test(tests, a_restarting_signal_does_not);
	tcase_add_test(tests, a_thread_may_go_on_waiting_on_a_destroyed_channel);
	tcase_add_test(tests, a_signal_handler_may_exit);
	tcase_add_test(tests, only_a_terminate_is_reported_and_at_both_ends);
	tcase_add_test(tests, a_warning_leaves_the_cause_of_a_failure_as_it_is);
	tcase_add_test(tests, the_handler_of_a_crash_on_a_bad_pointer_does_not_hang);
	tcase_add_test(tests, a_handler_that_blocks_every_signal_survives_a_lost_region);
	return tests;
}
