/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/nic.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "preload/queue.h"

struct nic nic;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t acked = PTHREAD_COND_INITIALIZER;
static _Thread_local int cancel_state;
static struct list timers = { &timers, &timers };
static bool verbose;

void nic_lock(void)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
}

void nic_unlock(void)
{
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
}

void nic_await_acks(const int *unacked)
{
	while (*unacked > 0)
		pthread_cond_wait(&acked, &lock);
}

void nic_ack(int *unacked, int count)
{
	*unacked -= count;
	pthread_cond_broadcast(&acked);
}

/* Not through stdio: the program may hold stderr's lock while it calls us. */
void nic_warn(const char *format, ...)
{
	char text[2 * RNIC_SENTENCE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	dprintf(STDERR_FILENO, "softrnic: %s\n", text);
}

int explained(int result)
{
	if (result < 0 && verbose)
		nic_warn("%s", rnic_last_error());
	return result;
}

int check_depth(const char *name, uint8_t depth, uint32_t limit)
{
	if (depth <= limit)
		return 0;
	if (verbose)
		nic_warn("%s is %u, but the device's limit is %u", name, depth, limit);
	return -EINVAL;
}

static void log_message(void *context, enum rnic_log_level level, const char *message)
{
	if (level == RNIC_LOG_WARNING || verbose)
		nic_warn("%s", message);
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void nic_start_timer(struct timer *timer, int delay_ms)
{
	struct list *place = &timers;

	timer->due_ms = now_ms() + delay_ms;
	while (place->prev != &timers &&
	       container_of(place->prev, struct timer, link)->due_ms > timer->due_ms)
		place = place->prev;
	list_append(place, &timer->link);
}

/* Returns the time until the next timer is due, or -1. */
static int run_timers(void)
{
	while (!list_empty(&timers)) {
		struct timer *timer = list_first(&timers, struct timer, link);
		int64_t left = timer->due_ms - now_ms();

		if (left > 0)
			return (int)left;
		list_remove(&timer->link);
		timer->expire(timer);
	}
	return -1;
}

/* The lock spans taking the event and handling it, so its object cannot be destroyed between. */
static void dispatch(struct rnic_channel *channel)
{
	struct rnic_event event;

	if (rnic_get_event(channel, &event, 0) == 0) {
		struct handler *handler = event.context;

		handler->handle(handler, &event);
	}
}

static void *serve(void *unused)
{
	struct rnic_channel *async = rnic_async_channel(nic.device);
	struct pollfd fds[] = {
		{ .fd = rnic_channel_fd(async), .events = POLLIN },
		{ .fd = rnic_channel_fd(nic.events), .events = POLLIN },
	};

	pthread_detach(pthread_self());
	pthread_setname_np(pthread_self(), "softrnic-events");
	while (!((fds[0].revents | fds[1].revents) & POLLNVAL)) {
		int timeout;

		nic_lock();
		dispatch(async);
		dispatch(nic.events);
		timeout = run_timers();
		nic_unlock();
		poll(fds, ARRAY_SIZE(fds), timeout);
	}
	nic_warn("the program has closed the device's descriptors, so it gets no more events");
	return NULL;
}

static int start_thread(void *(*body)(void *), pthread_t *thread)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(thread, NULL, body, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -err;
}

/* The child opens a device of its own when it first needs one. */
static void start_afresh_in_child(void)
{
	/* Inherited ids may still use the channel. This keeps a leak checker from reporting it. */
	static struct rnic_channel *volatile inherited[8] __attribute__((used));
	static unsigned int generations;

	if (nic.events)
		inherited[generations++ % ARRAY_SIZE(inherited)] = nic.events;
	nic = (struct nic){ 0 };
	while (!list_empty(&timers))
		list_pop(&timers);
	pthread_cond_init(&acked, NULL);
	queues_leave_parent();
	nic_unlock();
}

/* After the library has registered its handlers, so that fork() takes our lock before its own. */
static void watch_forks(void)
{
	pthread_atfork(nic_lock, nic_unlock, start_afresh_in_child);
}

static int open_device(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err = rnic_open_device(NULL, &nic.device);
	pthread_t server;

	if (err) {
		nic_warn("cannot open the device: %s", rnic_last_error());
		return err;
	}
	pthread_once(&once, watch_forks);
	rnic_query_device(nic.device, &nic.limits);
	verbose = nic.limits.flags & RNIC_DEVICE_VERBOSE;
	rnic_set_logger(nic.device, log_message, NULL);
	err = rnic_create_channel(nic.device, &nic.events);
	if (!err)
		err = start_thread(serve, &server);
	if (err) {
		nic_warn("cannot start the device: %s", strerror(-err));
		if (nic.events)
			rnic_destroy_channel(nic.events);
		rnic_close_device(nic.device);
		nic = (struct nic){ 0 };
	}
	return err;
}

int nic_open(void)
{
	int err;

	nic_lock();
	err = nic.device ? 0 : open_device();
	nic_unlock();
	return err;
}

static sem_t device_is_free;

static void *drain(void *unused)
{
	/* This changes nothing, but returns only once no other call is inside the device. */
	rnic_set_logger(nic.device, log_message, NULL);
	sem_post(&device_is_free);
	rnic_drain_device(nic.device);
	return NULL;
}

/*
 * A Send that has completed may still be on its way, and exiting could reset its connection.
 * Programs call exit() from signal handlers, and so perhaps from inside the device. Then it will
 * never be free, which is why another thread does the waiting.
 */
__attribute__((destructor)) static void drain_at_exit(void)
{
	struct timespec deadline;
	pthread_t thread;

	if (!nic.device || sem_init(&device_is_free, 0, 0) || start_thread(drain, &thread))
		return;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += 1;
	while (sem_timedwait(&device_is_free, &deadline))
		if (errno != EINTR)
			return;
	pthread_join(thread, NULL);
}
