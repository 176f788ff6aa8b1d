/* SPDX-License-Identifier: BSD-2-Clause */
/* A build with assertions stops at a misuse of the loop, and says which rule was broken. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/pipe.h"
#include "support/test.h"

static struct io_loop loop;

static void flush_unlocked(void)
{
	io_loop_flush(&loop);
}

static void *flush_on_thread(void *unused)
{
	io_loop_flush(&loop);
	return NULL;
}

static void flush_under_another_threads_lock(void)
{
	pthread_t thread;

	io_loop_lock(&loop);
	if (!pthread_create(&thread, NULL, flush_on_thread, NULL))
		pthread_join(thread, NULL);
}

static void lock_twice(void)
{
	io_loop_lock(&loop);
	io_loop_lock(&loop);
}

static void poll_again(struct io_task *task)
{
	io_loop_poll(&loop, false);
}

static void poll_in_a_callback(void)
{
	static struct io_task task;

	io_task_init(&task, poll_again);
	io_loop_lock(&loop);
	io_task_schedule(&loop, &task);
	io_loop_unlock(&loop);
}

static void write_to_a_closed_pipe(void)
{
	static const struct io_pipe_ops no_ops;
	struct io_pipe *pipe;

	io_loop_lock(&loop);
	ok(io_pipe_open(&loop, os_socket_open(OS_IPV4), true, &no_ops, &loop, &pipe));
	io_pipe_abort(pipe);
	io_pipe_room(pipe);
}

static const struct {
	void (*commit)(void);
	const char *rule;
} mistakes[] = {
	{ flush_unlocked, "failed: io_lock_held" },
	{ flush_under_another_threads_lock, "failed: io_lock_held" },
	{ lock_twice, "failed: !io_lock_held" },
	{ poll_in_a_callback, "callback_depth" },
	{ write_to_a_closed_pipe, "owner" },
};

TEST_EACH(mistake_aborts, mistakes)
{
	char message[500] = "";
	int errors[2], status;
	pid_t child;

	ok(pipe(errors));
	child = fork();
	if (child == 0) {
		ok(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
		dup2(errors[1], STDERR_FILENO);
		/* A mistake that goes unnoticed may hang. */
		signal(SIGALRM, SIG_DFL);
		alarm(PATIENCE_MS / 1000);
		ok(io_loop_init(&loop, &os_plain_engine));
		mistakes[row].commit();
		_exit(0);
	}
	close(errors[1]);
	expect_eq(waitpid(child, &status, 0), child);
	expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
	expect(read(errors[0], message, sizeof(message) - 1) > 0);
	expect_text(message, mistakes[row].rule);
	close(errors[0]);
}
