/* SPDX-License-Identifier: BSD-2-Clause */
/* Each allocation and system call that the library makes fails in turn: once, and then for good. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap.h"
#include "inject.h"
#include "story.h"
#include "support/raw.h"

static const struct call {
	const char *name;
	int error;
	int gives;     /* if not @error */
	bool optional; /* not every run makes it */
} calls[] = {
	{ .name = "malloc", .error = ENOMEM },
	{ .name = "calloc", .error = ENOMEM },
	/* A device */
	{ .name = "epoll_create1", .error = EMFILE },
	{ .name = "epoll_ctl", .error = ENOSPC },
	{ .name = "eventfd", .error = ENFILE },
	{ .name = "io_uring_queue_init", .error = ENOMEM, .optional = true },
	{ .name = "io_uring_submit", .error = EBUSY, .optional = true },
	{ .name = "ppoll", .error = ENOMEM },
	{ .name = "pthread_atfork", .error = ENOMEM, .optional = true },
	{ .name = "pthread_create", .error = EAGAIN },
	{ .name = "timerfd_create", .error = EMFILE },
	/* Its mailbox */
	{ .name = "fchmod", .error = EPERM },
	{ .name = "memfd_create", .error = EMFILE },
	{ .name = "mmap64", .error = ENOMEM },
	/* A region */
	{ .name = "fopen64", .error = EMFILE },
	{ .name = "getentropy", .error = ENOSYS },
	{ .name = "ioctl", .error = ENOTTY },
	/* A connection */
	{ .name = "accept4", .error = EMFILE },
	{ .name = "accept4", .error = ENOBUFS },
	{ .name = "bind", .error = EADDRINUSE },
	{ .name = "connect", .error = ENETUNREACH },
	{ .name = "getaddrinfo", .error = EMFILE },
	{ .name = "getpeername", .error = ENOTCONN },
	{ .name = "getsockname", .error = ENOBUFS },
	{ .name = "getsockopt", .error = ENOPROTOOPT, .gives = EPROTONOSUPPORT },
	{ .name = "listen", .error = EADDRINUSE },
	{ .name = "recv", .error = ENOMEM },
	{ .name = "send", .error = ENOBUFS },
	{ .name = "setsockopt", .error = ENOPROTOOPT },
	{ .name = "socket", .error = EMFILE },
	/* A trace */
	{ .name = "fcntl64", .error = ENOLCK },
	{ .name = "fstat64", .error = EIO },
	{ .name = "lseek64", .error = EIO },
	{ .name = "open64", .error = EACCES },
	{ .name = "pread64", .error = EIO },
	{ .name = "write", .error = ENOSPC },
};

/* Returns how many different calls it made to fail. */
static int fail_each(const struct call *call, const struct story *story)
{
	int descriptors = count_entries("/proc/self/fd");
	int threads = count_entries("/proc/self/task");

	for (int nth = 1;; nth++) {
		/* Only the last line is of interest, and only if the test fails. */
		fprintf(stderr, "%s %d%s%s\n", call->name, nth, story->adopt ? ", adopted" : "",
			story->lasting ? ", lasting" : "");
		expect_eq(truncate(story->trace, 0), 0);
		heap_watch();
		inject(call->name, call->error, nth, story->lasting);
		live(story);
		inject_nothing();
		expect_eq(heap_in_use(), 0);
		expect_eq(count_entries("/proc/self/fd"), descriptors);
		/* A thread that has been joined may be listed for a moment longer. */
		wait_until(count_entries("/proc/self/task") <= threads);
		if (!injected())
			return nth - 1;
	}
}

static void *do_nothing(void *unused)
{
	return NULL;
}

TEST_EACH(call_fails, calls)
{
	const struct call *call = &calls[row];
	int file = memfd_create("trace", 0), failures = 0;
	char trace[32];
	pthread_t thread;

	/* ThreadSanitizer starts a thread of its own along with the first. */
	expect(!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL));
	expect(file >= 0);
	snprintf(trace, sizeof(trace), "/proc/self/fd/%d", file);
	for (int variant = 0; variant < 4; variant++)
		failures +=
			fail_each(call, &(struct story){
						.adopt = variant & 1,
						.lasting = variant & 2,
						.trace = trace,
						.error = call->gives ? call->gives : call->error,
					});
	expect(failures || call->optional);
}

static const struct call calls_of_stat[] = {
	{ .name = "malloc", .error = ENOMEM }, { .name = "fopen64", .error = EMFILE },
	{ .name = "open64", .error = EMFILE }, { .name = "mmap64", .error = ENOMEM },
	{ .name = "pread64", .error = EIO },
};

static void keep_problem(void *problem, const struct rnic_stat_answer *answer)
{
	snprintf(problem, RNIC_SENTENCE_MAX, "%s", answer->report ? "none" : answer->problem);
}

TEST_EACH(asking_a_process_fails, calls_of_stat)
{
	const struct call *call = &calls_of_stat[row];
	char problem[RNIC_SENTENCE_MAX];
	int descriptors, result;

	start_listening(open_end());
	descriptors = count_entries("/proc/self/fd");
	for (int nth = 1; nth <= 2; nth++) {
		heap_watch();
		inject(call->name, call->error, nth, true);
		result = rnic_stat_processes(getpid(), keep_problem, problem);
		inject_nothing();
		expect(injected() || nth > 1);
		if (injected())
			expect_text(result < 0 ? rnic_last_error() : problem,
				    strerror(call->error));
		expect_eq(heap_in_use(), 0);
		expect_eq(count_entries("/proc/self/fd"), descriptors);
	}
}

/*
 * RFC 6581 8 and 9.3. After the Reply, the initiator makes room for ORD and then for IRD requests.
 */
TEST_ROWS(lack_of_memory_in_startup_is_terminated, 2)
{
	struct end *end = open_end();
	struct raw *raw = raw_responder(end);
	struct rnic_terminate terminate;
	char why[RNIC_SENTENCE_MAX];

	raw_read(raw, REQUEST "50 02 0004 c010 c010");
	inject("malloc", ENOMEM, row + 1, false);
	raw_write(raw, REPLY "50 02 0004 8010 8010");
	raw_read(raw, "0016" TERMINATE "20 05 0000 1680d5f1");
	raw_expect_fin(raw);
	expect_event(end->channel, RNIC_EVENT_CONNECT_ERROR, -EPROTO);
	rnic_describe_id(end->id, why, sizeof(why));
	expect_text(why, "out of memory");
	ok(rnic_query_terminate(end->qp, &terminate));
	expect(terminate.sent && terminate.layer == 2 && terminate.etype == 0 &&
	       terminate.code == 5);
}
