/* SPDX-License-Identifier: BSD-2-Clause */
/* Signals that reach a thread while it sleeps in a call, or works in one. */
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static atomic_int handled, sleeper;

static void count(int number)
{
	handled++;
}

static void handle(int number, void (*handler)(int), int flags)
{
	ok(sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
		     NULL));
}

static atomic_int outcome = -1;

static void *block(void *call)
{
	sleeper = gettid();
	outcome = block_in(*(int *)call);
	return NULL;
}

static pthread_t start_sleeper(int *call)
{
	pthread_t thread;

	ok(pthread_create(&thread, NULL, block, call));
	while (!sleeper)
		sched_yield();
	await_sleep(sleeper);
	return thread;
}

START_TEST(only_the_signal_that_came_decides_on_a_restart)
{
	pthread_t thread;

	prepare_to_block(_i);
	handle(SIGUSR1, count, SA_RESTART);
	handle(SIGUSR2, count, 0);
	thread = start_sleeper(&_i);
	for (int i = 1; i <= 3; i++) {
		ok(pthread_kill(thread, SIGUSR1));
		while (handled < i)
			sched_yield();
		ck_assert_int_eq(outcome, -1);
		await_sleep(sleeper);
	}
	/* The thread may so far have slept only on a lock, so one signal might come too early. */
	for (; outcome < 0; usleep(1000))
		pthread_kill(thread, SIGUSR2);
	ok(pthread_join(thread, NULL));
	ck_assert_int_eq(outcome, EINTR);
}

START_TEST(stopping_and_continuing_interrupts_nothing)
{
	pthread_t thread;
	pid_t child;

	prepare_to_block(_i);
	handle(SIGUSR2, count, 0);
	thread = start_sleeper(&_i);
	child = fork();
	if (child == 0) {
		kill(getppid(), SIGSTOP);
		usleep(10000);
		_exit(kill(getppid(), SIGCONT));
	}
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
	unblock(_i);
	ok(pthread_join(thread, NULL));
	ck_assert_int_eq(outcome, 0);
}

static sigjmp_buf escape;

static void jump(int number)
{
	siglongjmp(escape, 1);
}

static void alarm_after(long us)
{
	ok(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = us }, NULL));
}

START_TEST(a_handler_may_jump_out_of_a_wait)
{
	static int call;
	pthread_t thread;

	call = _i;
	prepare_to_block(call);
	handle(SIGALRM, jump, SA_RESTART);
	if (!sigsetjmp(escape, 1)) {
		alarm_after(5000);
		block_in(call);
		ck_abort_msg("the call has returned");
	}
	thread = start_sleeper(&call);
	unblock(call);
	ok(pthread_join(thread, NULL));
	ck_assert_int_eq(outcome, 0);
}

static int query(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	return ibv_query_qp(a.qp, &attr, IBV_QP_STATE, &init);
}

static struct {
	siginfo_t info;
	sigset_t mask;
	stack_t stack;
	int query;
} seen;

static void look_around(int number, siginfo_t *info, void *context)
{
	handled++;
	seen.info = *info;
	seen.query = query();
	pthread_sigmask(SIG_BLOCK, NULL, &seen.mask);
	sigaltstack(NULL, &seen.stack);
}

static void queue_signal(void)
{
	pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){ .sival_int = 42 });
}

static const int flag_sets[] = { 0, SA_NODEFER, SA_ONSTACK, (int)SA_RESETHAND,
				 (int)SA_RESETHAND | SA_NODEFER | SA_RESTART };

START_TEST(a_handler_waits_for_the_end_of_the_call)
{
	static char stack[1 << 18];
	int flags = flag_sets[_i] | SA_SIGINFO;
	struct sigaction action = { .sa_sigaction = look_around, .sa_flags = flags };
	stack_t former_stack;
	sigset_t mask;

	start_traffic();
	ok(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, &former_stack));
	sigaddset(&action.sa_mask, SIGHUP);
	ok(sigaction(SIGUSR1, &action, NULL));
	sigemptyset(&mask);
	sigaddset(&mask, SIGQUIT);
	ok(pthread_sigmask(SIG_SETMASK, &mask, NULL));
	interrupt_a_post(queue_signal);

	ck_assert_int_eq(handled, 1);
	ck_assert_int_eq(seen.query, 0);
	ck_assert_int_eq(seen.info.si_code, SI_QUEUE);
	ck_assert_int_eq(seen.info.si_value.sival_int, 42);
#ifndef THREAD_SANITIZER /* It runs a handler later, with a mask and on a stack of its own choice. \
			  */
	ck_assert(sigismember(&seen.mask, SIGHUP) && !sigismember(&seen.mask, SIGUSR2));
	ck_assert_int_eq(sigismember(&seen.mask, SIGUSR1), !(flags & SA_NODEFER));
	ck_assert_int_eq(!!(seen.stack.ss_flags & SS_ONSTACK), !!(flags & SA_ONSTACK));
#endif
	ok(pthread_sigmask(SIG_BLOCK, NULL, &mask));
	for (int number = 1; number < SIGSYS; number++)
		ck_assert_int_eq(sigismember(&mask, number), number == SIGQUIT);
	ok(sigaction(SIGUSR1, NULL, &action));
	ck_assert(flags & SA_RESETHAND ? action.sa_handler == SIG_DFL
				       : action.sa_sigaction == look_around);
	ok(sigaltstack(&former_stack, NULL));
}

static void query_in_handler(int number)
{
	outcome = query();
}

START_TEST(so_does_one_that_is_set_with_signal)
{
	sighandler_t (*const setters[])(int, sighandler_t) = { signal, ssignal, sysv_signal };

	start_traffic();
	ck_assert(setters[_i](SIGUSR1, count) == SIG_DFL);
	ck_assert(setters[_i](SIGUSR1, query_in_handler) == count);
	interrupt_a_post(queue_signal);
	ck_assert_int_eq(outcome, 0);
	ck_assert(signal(SIGUSR1, SIG_IGN) ==
		  (setters[_i] == sysv_signal ? SIG_DFL : query_in_handler));
}

START_TEST(the_program_reads_back_its_own_actions)
{
	const int asked = SA_SIGINFO | SA_RESTART | SA_NODEFER | SA_ONSTACK | (int)SA_RESETHAND;
	struct sigaction before, action;

	ok(sigaction(SIGSEGV, NULL, &before));
	start_traffic();
	ok(sigaction(SIGSEGV, NULL, &action));
	ck_assert(action.sa_handler == before.sa_handler);
	ck_assert_int_eq(action.sa_flags & asked, before.sa_flags & asked);
	handle(SIGSEGV, count, flag_sets[_i]);
	ok(sigaction(SIGSEGV, &before, &action));
	ck_assert(action.sa_handler == count);
	ck_assert_int_eq(action.sa_flags & asked, flag_sets[_i]);
	fails_with(sigaction(NSIG, &action, NULL) == -1, EINVAL);
}

#ifndef THREAD_SANITIZER /* It allows no new thread in the child of a process that has several. */
static void *query_on_thread(void *unused)
{
	outcome = query();
	return NULL;
}

static void fork_and_reap(void)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(7);
	if (waitpid(child, &status, 0) != child || WEXITSTATUS(status) != 7)
		abort();
}

static void clean_up_and_exit(int number)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, query_on_thread, NULL) || pthread_join(thread, NULL))
		abort();
	fork_and_reap();
	_exit(outcome || ibv_close_device(a.context) || ibv_close_device(b.context));
}

static void work_until_the_alarm(int us)
{
	struct ibv_send_wr *bad, wr;
	struct ibv_wc wc;

	start_traffic();
	wr = request(IBV_WR_RDMA_WRITE, BUFFER_SIZE);
	handle(SIGALRM, clean_up_and_exit, 0);
	alarm_after(us);
	for (;;) {
		churn_objects();
		ibv_post_send(a.qp, &wr, &bad);
		while (!ibv_poll_cq(a.cq, 1, &wc))
			continue;
	}
}

START_TEST(a_handler_may_join_fork_and_clean_up_at_any_moment)
{
	for (int i = 0; i < 40; i++)
		ck_assert_int_eq(status_of(work_until_the_alarm, 1000 + 37 * i), 0);
}

static void fail_to_clean_up(void)
{
	if (ibv_dereg_mr(a.mr) != EDEADLK || ibv_destroy_qp(a.qp) != EDEADLK ||
	    ibv_alloc_pd(a.context) || errno != EDEADLK)
		_exit(1);
}

static void fork_and_exit(void)
{
	fork_and_reap();
	exit(0);
}

static void crash_within_a_call(int unused)
{
	start_traffic();
	atexit(fail_to_clean_up);
	interrupt_a_post(fork_and_exit);
}

START_TEST(the_handler_of_a_crash_cannot_wait_but_does_not_hang)
{
	ck_assert_int_eq(status_of(crash_within_a_call, 0), 0);
}
#endif

TCase *signal_tests(void)
{
	TCase *tests = tcase_create("signals");

	tcase_add_loop_test(tests, only_the_signal_that_came_decides_on_a_restart, 0,
			    BLOCKING_CALLS);
	tcase_add_loop_test(tests, stopping_and_continuing_interrupts_nothing, 0, BLOCKING_CALLS);
	tcase_add_loop_test(tests, a_handler_may_jump_out_of_a_wait, 0, BLOCKING_CALLS);
	tcase_add_loop_test(tests, a_handler_waits_for_the_end_of_the_call, 0, COUNT(flag_sets));
	tcase_add_loop_test(tests, so_does_one_that_is_set_with_signal, 0, 2);
#ifndef THREAD_SANITIZER /* It keeps its own table of handlers, which sysv_signal() passes by. */
	tcase_add_loop_test(tests, so_does_one_that_is_set_with_signal, 2, 3);
#endif
	tcase_add_loop_test(tests, the_program_reads_back_its_own_actions, 0, COUNT(flag_sets));
#ifndef THREAD_SANITIZER
	tcase_add_test(tests, a_handler_may_join_fork_and_clean_up_at_any_moment);
	tcase_add_test(tests, the_handler_of_a_crash_cannot_wait_but_does_not_hang);
#endif
	return tests;
}
