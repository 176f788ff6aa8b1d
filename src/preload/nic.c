/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/nic.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "preload/personality.h"
#include "preload/signals.h"

struct nic nic;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool verbose;

/*
 * A thread that holds the lock can crash on a pointer of the program's, and its handler may then
 * fork or clean up. A recursive mutex would not do, since a forked child could not unlock it.
 */
static _Thread_local unsigned int lock_depth;

void nic_lock(void)
{
	if (!lock_depth++)
		pthread_mutex_lock(&lock);
}

void nic_unlock(void)
{
	if (!--lock_depth)
		pthread_mutex_unlock(&lock);
}

/* If stderr has lost its reader, a line of ours must not kill the program with SIGPIPE. */
static void write_to_stderr(const char *line, size_t length)
{
	sigset_t only_pipe, before, pending;
	ssize_t result;

	sigemptyset(&only_pipe);
	sigaddset(&only_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &only_pipe, &before);
	sigpending(&pending);
	do
		result = write(STDERR_FILENO, line, length);
	while (result < 0 && errno == EINTR);
	if (result < 0 && errno == EPIPE && !sigismember(&pending, SIGPIPE))
		sigtimedwait(&only_pipe, NULL, &(struct timespec){ 0 });
	if (!sigismember(&before, SIGPIPE))
		pthread_sigmask(SIG_UNBLOCK, &only_pipe, NULL);
}

/* This avoids the stderr stream, because the program may hold that one's lock while it calls us. */
void nic_warn(const char *format, ...)
{
	char text[2 * RNIC_SENTENCE_MAX], line[sizeof(text) + sizeof("softrnic: \n")];
	va_list args;
	int length;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* dprintf() would allocate, and the thread may be in no call that holds off handlers. */
	length = snprintf(line, sizeof(line), "softrnic: %s\n", text);
	write_to_stderr(line, (size_t)length);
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

/* If the handler of a crash forks within a call, the lock's holder may be waiting for that call. */
static _Thread_local bool forks_within_call;

static void before_fork(void)
{
	forks_within_call = rnic_begin_call(RNIC_CALL_BLOCK_SIGNALS);
	if (!forks_within_call)
		nic_lock();
}

static void after_fork(void)
{
	if (forks_within_call)
		return;
	nic_unlock();
	rnic_end_call();
}

/* The child opens a device of its own when it first needs one. */
static void forget_device_in_child(void)
{
	nic = (struct nic){ 0 };
	after_fork();
}

/* This runs after the library has registered its handlers, so fork() takes our lock first. */
static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, forget_device_in_child);
}

static int open_with_defaults(struct rnic_device **device)
{
	struct rnic_settings *settings = NULL;
	int err = rnic_create_settings(&settings);

	for (const struct default_setting *each = personality()->defaults; !err && each->name;
	     each++)
		err = rnic_set_default_option(settings, each->name, each->value);
	/* The program may have changed the variable since it listed the device. */
	if (!err)
		err = rnic_set_option(settings, "as", personality()->name);
	if (!err)
		err = rnic_open_device(settings, device);
	rnic_destroy_settings(settings);
	return err;
}

static int open_device(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err;

	signals_offer_faults();
	err = open_with_defaults(&nic.device);
	if (err) {
		nic_warn("cannot open the device: %s", rnic_last_error());
		return err;
	}
	pthread_once(&once, watch_forks);
	nic.owner = getpid();
	nic.opened = nic.device;
	rnic_query_device(nic.device, &nic.limits);
	if (nic.limits.flags & RNIC_DEVICE_GUARDS_MEMORY)
		signals_forward_faults();
	verbose = nic.limits.flags & RNIC_DEVICE_VERBOSE;
	return rnic_set_logger(nic.device, log_message, NULL);
}

int nic_open(void)
{
	int err = rnic_begin_call(RNIC_CALL_BLOCK_SIGNALS);

	if (err)
		return err;
	nic_lock();
	err = nic.device ? 0 : open_device();
	nic_unlock();
	rnic_end_call();
	return err;
}

int nic_create_channel(struct rnic_channel **channel)
{
	return explained(rnic_create_channel_ex(nic.device, RNIC_CHANNEL_ACK, channel));
}

int nic_adopt(struct rnic_channel *channel)
{
	int err = nic_open();

	return err ? err : explained(rnic_adopt_channel(nic.device, channel));
}

/* A Send that has completed may still be on its way, and exiting could reset its connection. */
__attribute__((destructor)) static void drain_at_exit(void)
{
	if (nic.device)
		rnic_drain_device(nic.device);
}
