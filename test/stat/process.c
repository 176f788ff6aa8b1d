/* SPDX-License-Identifier: BSD-2-Clause */
/* Any process with a device answers, whatever it is doing, and being asked does it no harm. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

#define MANY 10000
#define NO_DEVICE "has no softrnic device open"

/* Returns the descriptor of the process's only mailbox. */
static int mailbox(void)
{
	for (int fd = 0; fd < 2048; fd++) {
		char path[32], target[64] = "";

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, target, sizeof(target) - 1) > 0 &&
		    strstr(target, "softrnic-stat"))
			return fd;
	}
	fail_test("the process has no mailbox");
}

static size_t mailbox_memory(void)
{
	struct stat status;

	expect_eq(fstat(mailbox(), &status), 0);
	return (size_t)status.st_blocks * 512;
}

TEST(each_device_answers_while_it_is_open)
{
	struct rnic_device *second;
	const char *text;

	expect_text(stat_of(getpid(), ""), NO_DEVICE);
	used(open_device(NULL));
	expect_text(await_nothing_stuck(), "(stat-tests)\n  Nothing is stuck.\n  It has no QPs.\n");
	ok(rnic_open_device(NULL, &second));
	used(second);
	post(open_used_end(), RNIC_WR_SEND);
	text = await_text("(stat-tests), device 3\n  Stuck      QP 1 has 1 request to send");
	expect_eq(count_parts(text, "Process "), 3);
	ok(rnic_close_device(second));
	await_text("(stat-tests), device 2\n  Stuck ");
}

/* The first release started no thread for any of this, and programs may count on that. */
TEST(device_has_no_thread_until_its_first_socket)
{
	int threads = count_entries("/proc/self/task");
	struct end *end = open_end(.options = "io=epoll", .srq.max_wr = 4);

	ok(rnic_create_id(end->device, end->channel, NULL, &end->id));
	ok(rnic_bind_addr(end->id, "127.0.0.1", 0));
	post(end, RNIC_WR_SEND);
	expect_text(stat_of(getpid(), ""),
		    "has opened the device, but has yet to listen or connect");
	expect_text(stat_of(getpid(), "--json"), "{\"outcome\":\"unused\",");
	expect_eq(count_entries("/proc/self/task"), threads);
	ok(rnic_listen(end->id));
	await_stuck("not_connected", "QP 1 has 1 request");
}

/* A fault needs the loop's timers, so such a device has had its thread from the first. */
TEST(device_with_a_fault_answers_at_once)
{
	open_device("fault=stall:messages=1");
	await_text("It has no QPs.");
}

static atomic_bool is_done;

static void *spin(void *cq)
{
	struct rnic_wc wc;

	while (!is_done)
		expect_eq(rnic_poll_cq(cq, 1, &wc), 0);
	return NULL;
}

TEST_ROWS(program_that_spins_answers, 2)
{
	struct end *end = open_used_end();
	pthread_t thread;

	if (row)
		raw_peer(end);
	expect_eq(pthread_create(&thread, NULL, spin, end->recv_cq), 0);
	expect_text(await_nothing_stuck(), row ? "RC   connected" : "RC   idle");
	is_done = true;
	pthread_join(thread, NULL);
}

static void *wait_for_receive(void *end)
{
	return (void *)(uintptr_t)next_wc(((struct end *)end)->recv_cq).status;
}

TEST(thread_that_sleeps_on_a_cq_is_shown)
{
	struct end *end = open_used_end();
	pthread_t thread;

	post_recv(end, 1, 0, 8);
	expect_eq(pthread_create(&thread, NULL, wait_for_receive, end), 0);
	await_text("CQ         number 2, 0 unpolled of 1024, 1 thread waiting\n");
	ok(rnic_modify_qp(end->qp, RNIC_QPS_ERROR));
	pthread_join(thread, NULL);
}

/* The child of row 1 runs no fork handler, like one that is about to exec. */
TEST_ROWS(child_does_not_answer_for_its_parent, 2)
{
	pid_t child;
	int status;

	post(open_used_end(), RNIC_WR_SEND);
	child = row ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
	if (!child)
		syscall(SYS_kill, syscall(SYS_getpid), SIGSTOP);
	expect_eq(waitpid(child, &status, WUNTRACED), child);
	expect_text(stat_of(child, ""), NO_DEVICE);
	await_stuck("not_connected", "QP 1 has 1 request");
	kill(child, SIGKILL);
	waitpid(child, &status, 0);
}

#ifndef THREAD_SANITIZER /* It allows no new thread in the child of a process that has several. */
TEST(child_answers_for_its_own_device)
{
	open_used_end();
	if (!split())
		used(open_device(NULL));
	expect_eq(count_parts(await_nothing_stuck(), "Process "), 1);
	await_text(initiating() ? "RC   idle" : "It has no QPs.");
}
#endif

static void *stay(void *unused)
{
	pause();
	return NULL;
}

/* Starts a process that has a device. Its first thread goes on to call @then. */
static pid_t start_subject(void (*then)(void))
{
	pthread_t thread;
	int ready[2];
	pid_t child;
	char byte;

	expect_eq(pipe(ready), 0);
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		used(open_device(NULL));
		expect(!pthread_create(&thread, NULL, stay, NULL) && write(ready[1], "", 1) == 1);
		if (then)
			then();
		stay(NULL);
	}
	close(ready[1]);
	expect_eq(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return child;
}

static void end_thread(void)
{
	syscall(SYS_exit, 0);
}

static bool is_zombie(pid_t pid)
{
	char path[32], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "r");
	expect(file && fscanf(file, "%*s %*s %c", &state) == 1);
	fclose(file);
	return state == 'Z';
}

TEST(process_whose_first_thread_has_ended_answers)
{
	pid_t child = start_subject(end_thread);

	wait_until(is_zombie(child));
	wait_until(strstr(stat_of(child, ""), "Nothing is stuck."));
	kill(child, SIGKILL);
	wait_until(strstr(stat_of(child, ""), "there is no process"));
	waitpid(child, NULL, 0);
}

/* Calls @act for each thread of @pid, and adds up the results. */
static uint64_t for_threads(pid_t pid, uint64_t (*act)(pid_t thread))
{
	const struct dirent *entry;
	uint64_t sum = 0;
	char path[32];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	folder = opendir(path);
	expect(folder);
	while ((entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			sum += act((pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	return sum;
}

static uint64_t halt(pid_t thread)
{
	expect(!ptrace(PTRACE_SEIZE, thread, 0, 0) && !ptrace(PTRACE_INTERRUPT, thread, 0, 0));
	expect_eq(waitpid(thread, NULL, __WALL), thread);
	return 0;
}

TEST(process_in_a_debugger_is_reported_as_stopped)
{
	pid_t child = start_subject(NULL);

	for_threads(child, halt);
	expect_text(stat_of(child, ""), "It is stopped in a debugger");
	expect_text(stat_of(child, "--json"), "{\"outcome\":\"stopped\",");
	kill(child, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0)
		continue;
}

/* Returns how often a thread of the library's has slept, or a huge number while it is awake. */
static uint64_t count_sleeps(pid_t thread)
{
	char path[64], status[4096] = "";
	const char *count;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", thread);
	fd = open(path, O_RDONLY);
	expect(fd >= 0 && read(fd, status, sizeof(status) - 1) > 0);
	close(fd);
	count = strstr(status, "\nvoluntary_ctxt_switches:");
	if (!count || !strstr(status, "Name:\tsoftrnic\n"))
		return 0;
	return strstr(status, "State:\tS") ? strtoull(strchr(count, ':') + 1, NULL, 10)
					   : 1ULL << 32;
}

static bool stays_asleep(void)
{
	uint64_t before = for_threads(getpid(), count_sleeps);

	usleep(300000);
	return before && before < 1ULL << 32 && for_threads(getpid(), count_sleeps) == before;
}

static void destroy_many(void *object)
{
	struct rnic_qp **qps = object;

	for (int i = 0; i < MANY; i++)
		ok(rnic_destroy_qp(qps[i]));
}

static struct rnic_qp **make_many(struct end *end)
{
	struct rnic_qp_attr attr = { .send_cq = end->send_cq, .max_send_wr = 1, .max_recv_wr = 1 };
	struct rnic_qp **qps = scratch(MANY * sizeof(struct rnic_qp *));

	for (int i = 0; i < MANY; i++)
		ok(rnic_create_qp(end->pd, &attr, &qps[i]));
	defer(destroy_many, qps);
	return qps;
}

TEST(text_stays_short_with_many_qps)
{
	struct rnic_qp **qps = make_many(open_used_end());
	const char *text;

	ok(rnic_post_send(qps[MANY - 1], &(struct rnic_send_wr){ 0 }, NULL));
	text = await_stuck("not_connected", "QP 10001 has 1 request");
	expect_text(text, "RECEIVED\n  10001      RC ");
	expect_text(text, "... and 9989 more QPs (9989 idle), which sent 0 B and received 0 B.");
	for (int i = 0; i < MANY - 1; i++)
		ok(rnic_post_send(qps[i], &(struct rnic_send_wr){ 0 }, NULL));
	expect(count_parts(await_text("... and 9997 more of that kind."), "\n") < 25);
}

TEST(report_has_every_qp_and_is_freed)
{
	size_t at_rest;

	make_many(open_used_end());
	at_rest = mailbox_memory();
	wait_until(stays_asleep());
	wait_until(strstr(stat_of(getpid(), "--all"), "\n  10001      RC "));
	wait_until(strstr(stat_of(getpid(), "--json"), "{\"number\":10001,\"type\":\"RC\""));
	wait_until(mailbox_memory() == at_rest);
	wait_until(stays_asleep());
}

static struct rnic_pd *many_pd;

static void *replace_qps(void *object)
{
	struct rnic_qp **qps = object;

	for (unsigned int i = 0; !is_done; i = (i + 1) % (MANY - 1)) {
		struct rnic_qp_attr attr;

		ok(rnic_query_qp(qps[i], &attr));
		ok(rnic_destroy_qp(qps[i]));
		attr.qp_num = 0;
		ok(rnic_create_qp(many_pd, &attr, &qps[i]));
	}
	return NULL;
}

/* The device is unlocked many times within a report, and the next QP may be gone by then. */
TEST(qps_may_come_and_go_during_a_report)
{
	struct end *end = open_used_end();
	struct rnic_qp **qps = make_many(end);
	pthread_t thread;

	many_pd = end->pd;
	ok(rnic_post_send(qps[MANY - 1], &(struct rnic_send_wr){ 0 }, NULL));
	expect_eq(pthread_create(&thread, NULL, replace_qps, qps), 0);
	expect_eq(count_parts(await_stuck("not_connected", "QP 10001 has 1"), "\n  10001 "), 1);
	is_done = true;
	pthread_join(thread, NULL);
}

static atomic_bool is_logging;

static void log_slowly(void *context, enum rnic_log_level level, const char *message)
{
	for (is_logging = true; !is_done;)
		nap();
}

TEST(lock_that_is_never_released_is_named)
{
	struct end *end = open_used_end();

	ok(rnic_set_logger(end->device, log_slowly, NULL));
	raw_write(raw_connect(start_listening(end)), "'not an MPA Request at all'");
	wait_until(is_logging);
	wait_until(strstr(stat_of(getpid(), ""), "does not let go of the device's lock"));
	is_done = true;
	await_nothing_stuck();
}

static void forbid(uint32_t call)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	expect(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ ARRAY_SIZE(rules), rules }));
}

/* Sets the soft limit, and returns the old one. */
static rlim_t set_limit(int resource, rlim_t soft)
{
	struct rlimit limit;
	rlim_t old;

	expect_eq(getrlimit(resource, &limit), 0);
	old = limit.rlim_cur;
	limit.rlim_cur = soft;
	expect_eq(setrlimit(resource, &limit), 0);
	return old;
}

/* Returns a limit that leaves a new device all its descriptors but the mailbox. */
static rlim_t limit_without_mailbox(void)
{
	struct rnic_device *device;
	int fd;

	ok(rnic_open_device(NULL, &device));
	fd = mailbox();
	ok(rnic_close_device(device));
	return (rlim_t)fd;
}

enum {
	TURNED_OFF,
	NO_MEMFD,
	NO_SEALS,
	NO_DESCRIPTOR,
	NO_FILE_SIZE,
	OBSTACLES,
};

TEST_ROWS(device_works_without_a_mailbox, OBSTACLES)
{
	int resource = row == NO_DESCRIPTOR ? RLIMIT_NOFILE : RLIMIT_FSIZE;
	struct rnic_device *device;
	struct rnic_id *id;
	rlim_t old = 0;

	if (row == NO_MEMFD || row == NO_SEALS)
		forbid(row == NO_MEMFD ? SYS_memfd_create : SYS_fchmod);
	if (row == NO_DESCRIPTOR || row == NO_FILE_SIZE)
		old = set_limit(resource, row == NO_DESCRIPTOR ? limit_without_mailbox() : 0);
	device = open_device(row == TURNED_OFF ? "no-stat=1" : NULL);
	if (old)
		set_limit(resource, old);
	ok(rnic_create_id(device, NULL, NULL, &id));
	ok(rnic_bind_addr(id, "127.0.0.1", 0));
	ok(rnic_listen(id));
	wait_until(strstr(stat_of(getpid(), ""), "Its device takes no questions"));
	ok(rnic_destroy_id(id));
}

TEST(limit_on_file_size_does_not_kill_the_program)
{
	rlim_t old;

	used(open_device(NULL));
	old = set_limit(RLIMIT_FSIZE, 10);
	await_text("Its report cannot be had: File too large.");
	/* Check writes its verdict to a file. */
	set_limit(RLIMIT_FSIZE, old);
}

TEST(program_that_is_out_of_descriptors_answers)
{
	struct rnic_device *device;
	struct rnic_channel *channel;
	rlim_t old;

	if (split()) {
		pid_t other = (pid_t)hear();

		wait_until(strstr(stat_of(other, ""), "s ago: the process is out of descriptors"));
		meet();
		return;
	}
	device = used(open_device(NULL));
	old = set_limit(RLIMIT_NOFILE, 0);
	expect_eq(rnic_create_channel(device, &channel), -EMFILE);
	tell(getpid());
	meet();
	set_limit(RLIMIT_NOFILE, old);
}

/* The visitor has a copy of the mailbox, and the program has put a file of its own in its place. */
TEST(file_that_takes_the_mailboxs_number_is_left_alone)
{
	int file = memfd_create("the program's", 0), number, copy;
	struct stat status;

	used(open_device(NULL));
	number = mailbox();
	copy = dup(number);
	expect(copy >= 0 && dup2(file, number) == number);
	await_text("Its report cannot be had: Bad file descriptor.");
	expect(!fstat(file, &status) && !status.st_size);
}
