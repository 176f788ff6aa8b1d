/* SPDX-License-Identifier: BSD-2-Clause */
/* The native library as a guest in a process: its threads, its signal handlers and its memory. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/work.h"

static struct end *a, *b;

static void connect_two(const char *options)
{
	a = open_end(.options = options, .qp.max_inline_data = 8);
	b = open_end(.options = options);
	connect_ends(a, b);
}

static void *new_page(int protection)
{
	return mmap(NULL, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void fork_and_reap(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	expect_exit(child);
}

static void *trap;
static void (*interruption)(void);
static volatile sig_atomic_t traps;

static void on_trap(int number)
{
	traps++;
	mprotect(trap, 1, PROT_READ);
	if (interruption)
		interruption();
}

static void set_trap(void)
{
	struct sigaction action = { .sa_handler = on_trap };

	trap = new_page(PROT_NONE);
	sigfillset(&action.sa_mask);
	ok(sigaction(SIGSEGV, &action, NULL));
}

/* The library faults on the inline data, so @action runs while the device is locked. */
static void interrupt_a_post(void (*action)(void))
{
	struct rnic_sge sge = { .length = 8 };
	struct rnic_send_wr wr = {
		.opcode = RNIC_WR_SEND, .flags = RNIC_SEND_INLINE, .sg_list = &sge, .num_sge = 1
	};

	interruption = action;
	set_trap();
	sge.addr = (uintptr_t)trap;
	post_recv(b, 1, 0, 8);
	ok(rnic_post_send(a->qp, &wr, NULL));
	expect_recv(b, 1, 8);
	expect_eq(traps, 1);
}

static void try_calls(void)
{
	struct rnic_pd *pd;
	struct rnic_wc wc;

	expect_eq(rnic_dereg_mr(a->mr), -EDEADLK);
	expect_eq(rnic_alloc_pd(a->device, &pd), -EDEADLK);
	expect_eq(rnic_poll_cq(a->send_cq, 1, &wc), -EDEADLK);
	expect_eq(try_post(a, RNIC_WR_SEND), -EDEADLK);
	expect_eq(rnic_begin_call(0), -EDEADLK);
	expect_text(rnic_last_error(), "signal handler");
	fork_and_reap();
}

TEST(a_handler_within_a_call_may_fork_and_its_calls_fail)
{
	connect_two(NULL);
	interrupt_a_post(try_calls);
}

static volatile sig_atomic_t handled;

static void filter_and_query(int number, siginfo_t *info, void *context)
{
	if (rnic_filter_signal(number, info, context))
		return;
	qp_attr(a);
	handled++;
}

static void raise_signal(void)
{
	raise(SIGUSR1);
}

TEST(a_handler_that_filters_runs_after_the_call)
{
	connect_two(NULL);
	ok(sigaction(
		SIGUSR1,
		&(struct sigaction){ .sa_sigaction = filter_and_query, .sa_flags = SA_SIGINFO },
		NULL));
	interrupt_a_post(raise_signal);
	expect_eq(handled, 1);
}

static void count(int number)
{
	handled++;
}

TEST(calls_nest_and_a_sleep_lets_signals_in)
{
	struct rnic_wc wc;

	connect_two(NULL);
	signal(SIGUSR1, count);
	expect_eq(rnic_begin_call(2), -EINVAL);
	ok(rnic_begin_call(RNIC_CALL_BLOCK_SIGNALS));
	raise(SIGUSR1);
	add_pd(a);
	expect_eq(handled, 0);
	expect_eq(rnic_wait_cq(a->send_cq, 1, &wc, 200), 0);
	expect_eq(handled, 1);
	raise(SIGUSR1);
	expect_eq(handled, 1);
	rnic_end_call();
	expect_eq(handled, 2);
}

static sighandler_t handler_of(int number)
{
	struct sigaction action;

	ok(sigaction(number, NULL, &action));
	return action.sa_handler;
}

TEST(no_handler_is_installed_unless_asked_for)
{
	sighandler_t segv = handler_of(SIGSEGV), bus = handler_of(SIGBUS);

	connect_two(NULL);
	expect(handler_of(SIGSEGV) == segv && handler_of(SIGBUS) == bus);
	open_device("guard-memory=1");
	expect(handler_of(SIGSEGV) != segv && handler_of(SIGBUS) != bus);
}

static uint32_t region_at(struct end *end, void *page)
{
	return rnic_mr_stag(
		add_region(end, .addr = page, .length = 64, .base = BASE, .access = ALL_ACCESS));
}

static const struct {
	enum rnic_wr_opcode opcode;
	bool is_local;
	unsigned int cause;
} accesses[] = {
	{ RNIC_WR_RDMA_WRITE, false, 0x1100 },	     { RNIC_WR_RDMA_READ, false, 0x0100 },
	{ RNIC_WR_ATOMIC_FETCH_ADD, false, 0x0100 }, { RNIC_WR_RDMA_WRITE, true, 0x0000 },
	{ RNIC_WR_RDMA_READ, true, 0x0000 },
};

TEST_EACH(a_guarded_fault_draws_a_terminate_and_others_are_passed_on, accesses)
{
	void *page = new_page(PROT_READ | PROT_WRITE);
	struct end *owner;
	char why[RNIC_SENTENCE_MAX];
	uint32_t stag;

	set_trap();
	connect_two("guard-memory=1 markers=1");
	owner = accesses[row].is_local ? a : b;
	stag = region_at(owner, page);
	ok(mprotect(page, 1, PROT_NONE));
	post(a, accesses[row].opcode,
	     .length = accesses[row].opcode == RNIC_WR_ATOMIC_FETCH_ADD ? 8 : 64,
	     .stag = owner == a ? stag : a->stag, .remote_stag = owner == b ? stag : b->stag);
	expect_terminate(owner, true, accesses[row].cause);
	expect_terminate(owner == a ? b : a, false, accesses[row].cause);
	expect(rnic_describe_terminate(owner->qp, why, sizeof(why)) > 0);
	expect_text(why, "unmapped, protected or truncated");
	expect_eq(traps, 0);
	(void)*(volatile char *)trap;
	expect_eq(traps, 1);
}

TEST_ROWS(the_checksums_of_strict_mode_are_guarded, 2)
{
	void *page = new_page(PROT_READ | PROT_WRITE);
	uint32_t stag;

	connect_two("guard-memory=1 strict=1");
	stag = region_at(a, page);
	if (row == 0)
		ok(mprotect(page, 1, PROT_NONE));
	post(a, RNIC_WR_RDMA_WRITE, .id = 1, .length = 64, .stag = stag, .remote_stag = b->stag);
	wait_until(cq_attr(a->send_cq).count);
	ok(mprotect(page, 1, PROT_NONE));
	expect_wc(a->send_cq, 1, RNIC_WC_LOC_PROT_ERR);
}

/* ThreadSanitizer has a thread of its own that never ends, and cannot follow every cancellation. */
#ifndef THREAD_SANITIZER
static int status_of(void (*body)(void))
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		ok(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
		body();
		_exit(99);
	}
	expect_eq(waitpid(child, &status, 0), child);
	return status;
}

static void crash(void)
{
	signal(SIGSEGV, SIG_DFL);
	open_device("guard-memory=1");
	(void)*(volatile char *)new_page(PROT_NONE);
}

TEST(a_real_crash_still_dies_of_its_signal)
{
	int status = status_of(crash);

	expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

static void clean_up_at_exit(void)
{
	run_deferred();
	_exit(42);
}

static void *connect_on_thread(void *unused)
{
	connect_two(NULL);
	return NULL;
}

static void leave_before_the_device_is_opened(void)
{
	pthread_t thread;

	atexit(clean_up_at_exit);
	ok(pthread_create(&thread, NULL, connect_on_thread, NULL));
	pthread_exit(NULL);
}

TEST(the_process_ends_with_its_last_thread)
{
	expect_eq(status_of(leave_before_the_device_is_opened), 42 << 8);
}

TEST(nothing_watches_while_the_main_thread_lives)
{
	int before = count_entries("/proc/self/task");
	pthread_t thread;

	setenv("SOFTRNIC_IO", "epoll", 1);
	ok(pthread_create(&thread, NULL, connect_on_thread, NULL));
	ok(pthread_join(thread, NULL));
	/* Each of the two devices has its loop's thread, and the one that answers softrnic stat. */
	wait_until(count_entries("/proc/self/task") == before + 4);
}

static void churn(void)
{
	struct rnic_cq *cq;
	struct rnic_wc wc;

	ok(rnic_create_cq(a->device, NULL, &cq));
	expect_eq(rnic_poll_cq(cq, 1, &wc), 0);
	ok(rnic_destroy_cq(cq));
}

static atomic_int rounds;

static void *churn_for_ever(void *unused)
{
	/* NOLINTNEXTLINE(cert-pos47-c): programs do it */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;; rounds++)
		churn();
	return NULL;
}

/* The threads take objects with them, so the device cannot be closed afterwards. */
static void cancel_at_any_moment(void)
{
	connect_two(NULL);
	for (int i = 0; i < 300; i++) {
		pthread_t thread;

		rounds = 0;
		ok(pthread_create(&thread, NULL, churn_for_ever, NULL));
		while (!rounds)
			usleep(i % 50);
		ok(pthread_cancel(thread));
		ok(pthread_join(thread, NULL));
	}
	perform(a, RNIC_WR_RDMA_READ, .length = 8, .remote_stag = b->stag);
	fork_and_reap();
	_exit(0);
}

TEST(a_cancelled_thread_leaves_no_lock_held)
{
	expect_eq(status_of(cancel_at_any_moment), 0);
}

static void fork_in_handler(int number)
{
	fork_and_reap();
	handled++;
}

TEST(a_handler_may_fork_at_any_moment)
{
	connect_two(NULL);
	ok(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = fork_in_handler }, NULL));
	for (int i = 0; i < 100; i++) {
		ok(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 + i },
			     NULL));
		while (handled == i)
			churn();
	}
}
#endif
