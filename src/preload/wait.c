/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/wait.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "preload/nic.h"

static bool reports_a_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT;
}

/* poll(2) does not say which signal came, so ask whether any that could have would interrupt. */
static bool a_handler_interrupts(void)
{
	struct sigaction action;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int signal = 1; signal < NSIG; signal++) {
		if (reports_a_crash(signal) || sigismember(&blocked, signal) ||
		    sigaction(signal, NULL, &action))
			continue;
		/* A one-shot handler has gone by now, but its flags remain. */
		if (!(action.sa_flags & SA_RESTART) &&
		    ((action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) ||
		     (action.sa_flags & SA_RESETHAND)))
			return true;
	}
	return false;
}

int await_readable(int fd)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	int flags = fcntl(fd, F_GETFL);

	if (flags >= 0 && (flags & O_NONBLOCK))
		return -EAGAIN;
	while (poll(&wanted, 1, -1) < 0) {
		if (errno != EINTR)
			return -errno;
		if (a_handler_interrupts())
			return -EINTR;
	}
	return wanted.revents & POLLNVAL ? -EBADF : 0;
}

int await_event(struct rnic_channel *channel, struct rnic_event *event)
{
	int fd = rnic_channel_fd(channel);
	int err;

	while ((err = rnic_get_event(channel, event, 0))) {
		if (err == -ENODEV)
			err = nic_adopt(channel);
		else if (err == -EAGAIN)
			err = await_readable(fd);
		if (err)
			break;
	}
	return err;
}
