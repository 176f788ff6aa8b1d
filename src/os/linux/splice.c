/* SPDX-License-Identifier: BSD-2-Clause */
/* vmsplice(2) puts references to the pages in a kernel pipe, and splice(2) moves them to TCP. */
#include "os/splice.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/linux/descriptor.h"
#include "os/linux/peer_socket.h"
#include "util/macros.h"

/* The kernel looks up and counts a huge page once, and not every 4 KiB. */
#define HUGE_PAGE ((size_t)2 << 20)
#define PIPE_SIZE (1 << 20)

struct os_splicer {
	struct peer_socket peer;
	int reader, writer;
	size_t held;
	uint8_t *mapping;
	size_t mapped;
};

static int open_pipe(struct os_splicer *splicer)
{
	int ends[2] = { -1, -1 };

	splicer->reader = DESCRIPTOR_OPEN(pipe2(ends, O_CLOEXEC | O_NONBLOCK) ? -1 : ends[0]);
	if (splicer->reader >= 0)
		splicer->writer = DESCRIPTOR_OPEN(fcntl(ends[1], F_DUPFD_CLOEXEC, 0));
	if (ends[1] >= 0)
		close(ends[1]);
	/* With the usual 64 KiB, the system calls would cost more than a copy does. */
	if (splicer->writer < 0 || fcntl(splicer->writer, F_SETPIPE_SZ, PIPE_SIZE) < 0)
		return -EOPNOTSUPP;
	return 0;
}

static int map_memory(struct os_splicer *splicer, size_t size)
{
	size_t rounded = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
	void *mapping = mmap(NULL, rounded + HUGE_PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		return -ENOMEM;
	splicer->mapping = mapping;
	splicer->mapped = rounded + HUGE_PAGE;
	madvise(os_splicer_memory(splicer), rounded, MADV_HUGEPAGE);
	return 0;
}

/* splice(2) has no MSG_DONTWAIT, and a socket that was adopted may be a blocking one. */
static bool may_block(os_handle socket)
{
	int flags = fcntl(socket, F_GETFL);

	return flags < 0 || !(flags & O_NONBLOCK);
}

int os_splicer_open(os_handle socket, size_t size, struct os_splicer **splicer)
{
	struct os_splicer *made;
	int err;

	if (may_block(socket))
		return -EOPNOTSUPP;
	made = malloc(sizeof(*made));
	if (!made)
		return -ENOMEM;
	*made = (struct os_splicer){ .reader = -1, .writer = -1 };
	err = peer_socket_open(&made->peer, socket);
	if (!err)
		err = open_pipe(made);
	if (!err)
		err = map_memory(made, size);
	if (err)
		os_splicer_free(made);
	else
		*splicer = made;
	return err;
}

void os_splicer_close(struct os_splicer *splicer)
{
	peer_socket_close(&splicer->peer);
	descriptor_close(&splicer->reader);
	descriptor_close(&splicer->writer);
	splicer->held = 0;
}

void os_splicer_free(struct os_splicer *splicer)
{
	os_splicer_close(splicer);
	if (splicer->mapping)
		munmap(splicer->mapping, splicer->mapped);
	free(splicer);
}

uint8_t *os_splicer_memory(const struct os_splicer *splicer)
{
	return splicer->mapping + -(uintptr_t)splicer->mapping % HUGE_PAGE;
}

/* splice(2) has no MSG_NOSIGNAL, and may raise SIGPIPE even when it has sent something. */
static ssize_t splice_quietly(int from, int to, size_t length, unsigned int flags)
{
	sigset_t broken_pipe, old, pending;
	ssize_t sent;

	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &old);
	sigpending(&pending);
	sent = splice(from, NULL, to, NULL, length, flags);
	if (sent < 0)
		sent = -errno;
	if (sent != (ssize_t)length && !sigismember(&pending, SIGPIPE))
		sigtimedwait(&broken_pipe, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return sent;
}

static ssize_t send_some(struct os_splicer *splicer, const struct os_transfer *transfer,
			 size_t done)
{
	size_t left = transfer->length - done;
	ssize_t count = 0;

	if (!splicer->held)
		count = vmsplice(splicer->writer, &(struct iovec){ transfer->data + done, left }, 1,
				 SPLICE_F_NONBLOCK);
	if (count < 0)
		return -EOPNOTSUPP;
	splicer->held += (size_t)count;
	count = splice_quietly(splicer->reader, transfer->socket, min(splicer->held, left),
			       SPLICE_F_NONBLOCK |
				       (transfer->kind == OS_SEND_MORE || splicer->held < left
						? SPLICE_F_MORE
						: 0));
	if (count == -EPERM || count == -ENOSYS || count == -EINVAL)
		return -EOPNOTSUPP;
	splicer->held -= (size_t)max(count, 0);
	return count;
}

void os_splicer_send(struct os_splicer *splicer, struct os_transfer *transfer)
{
	/* Bytes that are held may have been copied elsewhere since, with others behind them. */
	bool may_go_on = (uintptr_t)transfer->data - (uintptr_t)splicer->mapping < splicer->mapped;
	size_t done = 0;
	ssize_t count;

	do {
		count = send_some(splicer, transfer, done);
		done += (size_t)max(count, 0);
	} while (count > 0 && may_go_on && !splicer->held && done < transfer->length);
	if (count == -EOPNOTSUPP)
		os_splicer_close(splicer);
	transfer->result = done ? (ptrdiff_t)done : count;
}

size_t os_splicer_held(const struct os_splicer *splicer)
{
	return splicer->held;
}

/* The peer is asked second, so bytes that arrive in between are counted twice, and never missed. */
int64_t os_splicer_unread(struct os_splicer *splicer, os_handle socket)
{
	int unacknowledged;
	int64_t unread = ioctl(socket, SIOCOUTQ, &unacknowledged)
				 ? -errno
				 : peer_socket_unread(&splicer->peer);

	return unread < 0 ? unread : unread + unacknowledged;
}
