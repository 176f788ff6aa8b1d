/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/queue.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "preload/nic.h"

static struct list queues = { &queues, &queues };

int queue_open(struct queue *queue)
{
	queue->fd = eventfd(0, EFD_CLOEXEC);
	if (queue->fd < 0)
		return -errno;
	list_init(&queue->events);
	list_append(&queues, &queue->link);
	return 0;
}

void queue_close(struct queue *queue)
{
	list_remove(&queue->link);
	close(queue->fd);
	queue->fd = -1;
}

/* Writes for each event, so that an edge-triggered epoll sees each. */
void queue_push(struct queue *queue, struct list *event)
{
	list_append(&queue->events, event);
	eventfd_write(queue->fd, 1);
}

void queue_remove(struct queue *queue, struct list *event)
{
	eventfd_t count;

	list_remove(event);
	if (list_empty(&queue->events))
		eventfd_read(queue->fd, &count);
}

int queue_take(struct queue *queue, struct list **event)
{
	while (list_empty(&queue->events)) {
		int fd = queue->fd;
		int err;

		nic_unlock();
		err = await_readable(fd);
		nic_lock();
		if (err)
			return err;
	}
	*event = queue->events.next;
	queue_remove(queue, *event);
	return 0;
}

void queues_leave_parent(void)
{
	list_for_each(node, &queues) {
		struct queue *queue = container_of(node, struct queue, link);
		int flags = fcntl(queue->fd, F_GETFL) & O_NONBLOCK;
		int fd;

		/* Closing first leaves room for the new one, even at the descriptor limit. */
		close(queue->fd);
		fd = eventfd(!list_empty(&queue->events), EFD_CLOEXEC | flags);
		if (fd >= 0 && fd != queue->fd) {
			dup3(fd, queue->fd, O_CLOEXEC);
			close(fd);
		}
	}
}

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
