/* SPDX-License-Identifier: BSD-2-Clause */
#include "inject.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "config.h"
#include "heap.h"

#ifdef HAVE_URING
#include <liburing.h>
#endif

_Thread_local bool inject_exempt;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct plan {
	const char *name;
	int error, countdown, failures;
	bool lasting;
} plan;

void inject(const char *name, int error, int nth, bool lasting)
{
	pthread_mutex_lock(&lock);
	plan = (struct plan){ name, error, nth, 0, lasting };
	pthread_mutex_unlock(&lock);
}

void inject_nothing(void)
{
	pthread_mutex_lock(&lock);
	plan.name = NULL;
	pthread_mutex_unlock(&lock);
}

int injected(void)
{
	int failures;

	pthread_mutex_lock(&lock);
	failures = plan.failures;
	pthread_mutex_unlock(&lock);
	return failures;
}

/* Sets errno if it does. */
static bool fails(const char *name)
{
	int error = 0;

	pthread_mutex_lock(&lock);
	if (plan.name && !inject_exempt && strcmp(plan.name, name) == 0 &&
	    (plan.failures ? plan.lasting : --plan.countdown == 0)) {
		plan.failures++;
		error = plan.error;
	}
	pthread_mutex_unlock(&lock);
	if (error)
		errno = error;
	return error;
}

static void *note_block(void *memory, size_t size)
{
	return inject_exempt ? memory : heap_note(memory, size);
}

/* meson.build has the same names. */
#define WRAP(type, name, failure, parameters, arguments)                   \
	WRAPPER(type, name, parameters)                                    \
	{                                                                  \
		return fails(#name) ? (failure) : __real_##name arguments; \
	}

WRAPPER(void *, malloc, (size_t size))
{
	return fails("malloc") ? NULL : note_block(__real_malloc(size), size);
}

WRAPPER(void *, calloc, (size_t count, size_t size))
{
	return fails("calloc") ? NULL : note_block(__real_calloc(count, size), count * size);
}

WRAPPER(void, free, (void *memory))
{
	heap_forget(memory);
	__real_free(memory);
}

/* Only adding can fail for lack of anything. */
WRAPPER(int, epoll_ctl, (int set, int op, int fd, struct epoll_event *event))
{
	return op == EPOLL_CTL_ADD && fails("epoll_ctl") ? -1
							 : __real_epoll_ctl(set, op, fd, event);
}

/* Giving a lock up cannot fail. */
WRAPPER(int, fcntl64, (int fd, int command, ...))
{
	struct flock *range;
	va_list args;

	va_start(args, command);
	range = va_arg(args, struct flock *);
	va_end(args);
	if ((command == F_OFD_SETLK || command == F_OFD_SETLKW) && range->l_type != F_UNLCK &&
	    fails("fcntl64"))
		return -1;
	return __real_fcntl64(fd, command, range);
}

#define WRAP_VARIADIC(name, first_type, second_type, third_type)                \
	WRAPPER(int, name, (first_type first, second_type second, ...))         \
	{                                                                       \
		third_type third;                                               \
		va_list args;                                                   \
                                                                                \
		va_start(args, second);                                         \
		third = va_arg(args, third_type);                               \
		va_end(args);                                                   \
		return fails(#name) ? -1 : __real_##name(first, second, third); \
	}

/* clang-format off */
WRAP_VARIADIC(ioctl, int, unsigned long, void *)
WRAP_VARIADIC(open64, const char *, int, int)

WRAP(int, accept4, -1, (int fd, struct sockaddr *peer, socklen_t *size, int flags),
     (fd, peer, size, flags))
WRAP(int, bind, -1, (int fd, const struct sockaddr *to, socklen_t size), (fd, to, size))
WRAP(int, connect, -1, (int fd, const struct sockaddr *to, socklen_t size), (fd, to, size))
WRAP(int, epoll_create1, -1, (int flags), (flags))
WRAP(int, eventfd, -1, (unsigned int count, int flags), (count, flags))
WRAP(int, fchmod, -1, (int fd, mode_t mode), (fd, mode))
WRAP(FILE *, fopen64, NULL, (const char *path, const char *mode), (path, mode))
WRAP(int, fstat64, -1, (int fd, struct stat *status), (fd, status))
WRAP(int, getaddrinfo, EAI_SYSTEM,
     (const char *host, const char *port, const struct addrinfo *hints, struct addrinfo **list),
     (host, port, hints, list))
WRAP(int, getentropy, -1, (void *bytes, size_t length), (bytes, length))
WRAP(int, getpeername, -1, (int fd, struct sockaddr *name, socklen_t *size), (fd, name, size))
WRAP(int, getsockname, -1, (int fd, struct sockaddr *name, socklen_t *size), (fd, name, size))
WRAP(int, getsockopt, -1, (int fd, int level, int name, void *value, socklen_t *size),
     (fd, level, name, value, size))
#ifdef HAVE_URING
WRAP(int, io_uring_queue_init, -errno, (unsigned int size, struct io_uring *ring, unsigned int flags),
     (size, ring, flags))
WRAP(int, io_uring_submit, -errno, (struct io_uring *ring), (ring))
#endif
WRAP(int, listen, -1, (int fd, int backlog), (fd, backlog))
WRAP(off_t, lseek64, -1, (int fd, off_t offset, int whence), (fd, offset, whence))
WRAP(int, memfd_create, -1, (const char *name, unsigned int flags), (name, flags))
WRAP(void *, mmap64, MAP_FAILED, (void *at, size_t size, int rights, int flags, int fd, off_t offset),
     (at, size, rights, flags, fd, offset))
WRAP(int, ppoll, -1,
     (struct pollfd *fds, nfds_t count, const struct timespec *time, const sigset_t *mask),
     (fds, count, time, mask))
WRAP(ssize_t, pread64, -1, (int fd, void *data, size_t size, off_t at), (fd, data, size, at))
WRAP(int, pthread_atfork, errno, (void (*before)(void), void (*parent)(void), void (*child)(void)),
     (before, parent, child))
WRAP(int, pthread_create, errno,
     (pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *argument),
     (thread, attr, run, argument))
WRAP(ssize_t, recv, -1, (int fd, void *data, size_t size, int flags), (fd, data, size, flags))
WRAP(int, recvmmsg, -1,
     (int fd, struct mmsghdr *messages, unsigned int count, int flags, struct timespec *time),
     (fd, messages, count, flags, time))
WRAP(ssize_t, send, -1, (int fd, const void *data, size_t size, int flags), (fd, data, size, flags))
WRAP(ssize_t, sendto, -1,
     (int fd, const void *data, size_t size, int flags, const struct sockaddr *to, socklen_t length),
     (fd, data, size, flags, to, length))
WRAP(int, setsockopt, -1, (int fd, int level, int name, const void *value, socklen_t size),
     (fd, level, name, value, size))
WRAP(int, socket, -1, (int family, int type, int protocol), (family, type, protocol))
WRAP(int, timerfd_create, -1, (int clock, int flags), (clock, flags))
WRAP(ssize_t, write, -1, (int fd, const void *data, size_t size), (fd, data, size))
/* clang-format on */
