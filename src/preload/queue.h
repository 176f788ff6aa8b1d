/* SPDX-License-Identifier: BSD-2-Clause */
/* A queue of events for the program, with a descriptor that is readable while one waits. */
#ifndef PRELOAD_QUEUE_H
#define PRELOAD_QUEUE_H

#include "util/list.h"

struct queue {
	struct list link; /* among all open queues */
	struct list events;
	int fd;
};

/* These need the lock. */
int queue_open(struct queue *queue);
void queue_close(struct queue *queue);
void queue_push(struct queue *queue, struct list *event);
void queue_remove(struct queue *queue, struct list *event);

/* Takes the oldest event. Gives up the lock while it waits, and fails like await_readable(). */
int queue_take(struct queue *queue, struct list **event);

/* In a new child: gives each queue a descriptor that it does not share with the parent. */
void queues_leave_parent(void);

/*
 * Waits as read(2) would on the kernel's event descriptors: -EAGAIN if the program has set
 * O_NONBLOCK, and -EINTR after a signal handler that does not ask for SA_RESTART.
 */
int await_readable(int fd);

#endif
