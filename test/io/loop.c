/* SPDX-License-Identifier: BSD-2-Clause */
/* These tests drive a bare loop, to check its tasks, its timers and its care of forks. */
#include <pthread.h>
#include <unistd.h>

#include "io/pipe.h"
#include "support/process.h"
#include "support/test.h"

static struct io_loop loop;
static struct os_condition changed;
/* Each callback adds a letter here, so that a test can check their order. */
static char history[32];

static void destroy_loop(void *unused)
{
	io_loop_destroy(&loop);
}

static void open_loop(void)
{
	ok(io_loop_init(&loop, &os_plain_engine));
	os_condition_init(&changed);
	defer(destroy_loop, NULL);
}

static void record(char letter)
{
	expect(io_lock_entered());
	history[strlen(history)] = letter;
	io_loop_wake(&loop, &changed);
}

static bool history_is(void *wanted)
{
	return strcmp(history, wanted) == 0;
}

#define expect_history(wanted) \
	(history_is((char[]){ wanted }) ? (void)0 : fail_test("the history is \"%s\"", history))

/* This sleeps without polling, so only the loop's thread can do the work. */
static void await_history(size_t length)
{
	uint64_t deadline = os_deadline(PATIENCE_MS);

	while (strlen(history) < length)
		expect(io_lock_wait(&loop.lock, &changed, os_condition_prepare(&changed),
				    deadline));
}

static struct step {
	struct io_task task;
	struct io_timer timer;
	void (*then)(void);
} steps[4];

static void take_step(struct step *step, char first_letter)
{
	if (step->then)
		step->then();
	record((char)(first_letter + (step - steps)));
}

static void run_step(struct io_task *task)
{
	take_step(container_of(task, struct step, task), 'a');
}

static void step_expired(struct io_timer *timer)
{
	take_step(container_of(timer, struct step, timer), 'A');
}

/* The tasks of the steps record "a" to "d", and their timers "A" to "D". */
static void lock_with_steps(void)
{
	open_loop();
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		io_task_init(&steps[i].task, run_step);
		io_timer_init(&steps[i].timer, step_expired);
	}
	io_loop_lock(&loop);
}

static void schedule(char letter)
{
	io_task_schedule(&loop, &steps[letter - 'a'].task);
}

TEST_ROWS(tasks_run_once_and_in_order, 3)
{
	lock_with_steps();
	for (const char *letter = "cabdc"; *letter; letter++)
		schedule(*letter);
	io_task_cancel(&steps[1].task);
	io_task_cancel(&steps[1].task);
	expect_history("");
	if (row == 1)
		io_loop_flush(&loop);
	if (row == 2)
		io_loop_poll(&loop, true);
	expect_eq(strlen(history), row ? 3 : 0);
	io_loop_unlock(&loop);
	expect_history("cad");
	expect(!io_task_scheduled(&steps[0].task));
}

static void change_the_schedule(void)
{
	steps[0].then = NULL;
	io_task_cancel(&steps[1].task);
	schedule('d');
	schedule('a');
	io_loop_flush(&loop);
}

TEST(task_changes_the_schedule_but_runs_no_other_inside_it)
{
	lock_with_steps();
	steps[0].then = change_the_schedule;
	schedule('a');
	schedule('b');
	schedule('c');
	io_loop_unlock(&loop);
	expect_history("acda");
}

TEST(timers_task_runs_after_it_on_the_loops_thread)
{
	lock_with_steps();
	steps[0].then = change_the_schedule;
	ok(io_loop_start(&loop));
	io_timer_start(&loop, &steps[0].timer, 0);
	await_history(3);
	expect_history("Ada");
	io_loop_unlock(&loop);
}

struct greeter {
	struct io_task task;
	struct io_pipe *pipe;
};

static void greet_and_go(struct io_task *task)
{
	struct greeter *greeter = container_of(task, struct greeter, task);

	memcpy(io_pipe_room(greeter->pipe), "hello", sizeof("hello"));
	io_pipe_commit(greeter->pipe, sizeof("hello"));
	io_pipe_close(greeter->pipe, PATIENCE_MS * OS_MS);
	free(greeter);
}

TEST(task_writes_to_a_pipe_and_frees_its_owner)
{
	static const struct io_pipe_ops no_ops;
	struct greeter *greeter = malloc(sizeof(*greeter));
	char text[16];
	int sockets[2];

	expect(greeter);
	ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets));
	open_loop();
	io_loop_lock(&loop);
	ok(io_pipe_open(&loop, sockets[0], true, &no_ops, greeter, &greeter->pipe));
	io_task_init(&greeter->task, greet_and_go);
	io_task_schedule(&loop, &greeter->task);
	io_loop_unlock(&loop);
	expect_eq(read(sockets[1], text, sizeof(text)), sizeof("hello"));
	expect_text(text, "hello");
	expect_eq(read(sockets[1], text, sizeof(text)), 0);
	close(sockets[1]);
}

TEST(timers_wait_for_the_thread_and_expire_in_order)
{
	lock_with_steps();
	io_timer_start(&loop, &steps[3].timer, 3600 * OS_SECOND);
	for (int i = 0; i < 3; i++)
		io_timer_start(&loop, &steps[i].timer, 0);
	io_timer_stop(&loop, &steps[1].timer);
	io_timer_start(&loop, &steps[0].timer, OS_MS);
	io_loop_poll(&loop, true);
	expect_history("");

	ok(io_loop_start(&loop));
	await_history(2);
	expect_history("CA");
	expect(!io_timer_armed(&steps[0].timer) && io_timer_armed(&steps[3].timer));
	io_timer_start(&loop, &steps[3].timer, 0);
	await_history(3);
	expect_history("CAD");
	io_loop_unlock(&loop);
}

static void *try_from_outside(void *unused)
{
	expect(!io_lock_entered());
	expect(!io_loop_trylock(&loop));
	expect(!io_lock_entered());
	return NULL;
}

TEST(thread_has_entered_until_it_releases_its_last_lock)
{
	struct io_loop second;
	pthread_t thread;

	open_loop();
	ok(io_loop_init(&second, &os_plain_engine));
	expect(!io_lock_entered());
	expect(io_loop_trylock(&loop));
	expect(io_lock_entered());
	expect(!pthread_create(&thread, NULL, try_from_outside, NULL) &&
	       !pthread_join(thread, NULL));
	io_loop_lock(&second);
	io_loop_unlock(&second);
	expect(io_lock_entered());
	io_loop_unlock(&loop);
	expect(!io_lock_entered());
	io_loop_destroy(&second);
}

static void forked(struct io_loop *copy)
{
	expect(copy == &loop && copy->inherited);
	io_loop_assert_locked(copy);
	record('F');
	schedule('a');
}

TEST(each_descendant_hears_of_its_fork)
{
	pid_t child;

	lock_with_steps();
	io_loop_set_forked(&loop, forked);
	io_loop_unlock(&loop);
	child = fork();
	if (child == 0) {
		expect(!io_lock_entered());
		expect_history("F");
		child = fork();
		io_loop_lock(&loop);
		io_loop_unlock(&loop);
		if (child == 0) {
			expect_history("FFa");
			_exit(0);
		}
		expect_history("Fa");
		expect_exit(child);
		_exit(0);
	}
	expect_exit(child);
	expect(!io_lock_entered() && !loop.inherited);
	expect_history("");
}
