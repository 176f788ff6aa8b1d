/* SPDX-License-Identifier: BSD-2-Clause */
/* Threads that wait for a descriptor as read(2) does. */
#include "os/readers.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "support/work.h"

#define READERS 4
#define EVENTS 2000

static int fd;
static atomic_int taken;

static void announce(void)
{
	ok(eventfd_write(fd, 1));
	os_readers_wake(fd);
}

static void *wait_when_cancelled(void *unused)
{
	pthread_cancel(pthread_self());
	os_readers_wait(fd);
	return NULL;
}

static void do_nothing(int number)
{
}

TEST(a_reader_that_has_gone_leaves_no_wake_up_behind)
{
	struct sigevent notice = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	const struct timespec period = { .tv_nsec = 5000000 };
	pthread_t thread;
	eventfd_t count;
	timer_t timer;

	fd = eventfd(0, 0);
	ok(pthread_create(&thread, NULL, wait_when_cancelled, NULL));
	ok(pthread_join(thread, NULL));
	announce();
	ok(eventfd_read(fd, &count));

	ok(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = do_nothing }, NULL));
	ok(timer_create(CLOCK_MONOTONIC, &notice, &timer));
	ok(timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL));
	expect_eq(os_readers_wait(fd), -EINTR);
	ok(timer_delete(timer));
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int waiting;

static bool take_event(void)
{
	eventfd_t count;
	bool found;

	pthread_mutex_lock(&lock);
	found = waiting;
	if (found && !--waiting)
		eventfd_read(fd, &count);
	pthread_mutex_unlock(&lock);
	return found;
}

static void *take_a_share(void *unused)
{
	for (int i = 0; i < EVENTS / READERS; i++, taken++)
		while (!take_event())
			os_readers_wait(fd);
	return NULL;
}

/* Each reader stops after its share, so one that slept through an event would hang the test. */
TEST(no_reader_sleeps_through_an_event)
{
	pthread_t threads[READERS];

	fd = eventfd(0, 0);
	for (int i = 0; i < READERS; i++)
		ok(pthread_create(&threads[i], NULL, take_a_share, NULL));
	for (int i = 0; i < EVENTS; i++) {
		pthread_mutex_lock(&lock);
		waiting++;
		announce();
		pthread_mutex_unlock(&lock);
	}
	for (int i = 0; i < READERS; i++)
		ok(pthread_join(threads[i], NULL));
	expect_eq(taken, EVENTS);
}
