/* SPDX-License-Identifier: BSD-2-Clause */
/* A wake-up's descriptor is readable while its flag is set, and a child can get one of its own. */
#include "os/wakeup.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "os/clock.h"
#include "support/process.h"
#include "support/test.h"

TEST(each_set_is_an_edge_and_one_clear_is_enough)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	struct os_wakeup wakeup;
	int epoll = epoll_create1(0);

	ok(os_wakeup_open(&wakeup));
	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, os_wakeup_descriptor(&wakeup), &event));
	for (int i = 0; i < 2; i++) {
		expect_eq(epoll_wait(epoll, &event, 1, 0), 0);
		os_wakeup_set(&wakeup);
		expect_eq(epoll_wait(epoll, &event, 1, 0), 1);
	}
	ok(os_wakeup_wait(&wakeup, OS_NEVER));
	os_wakeup_clear(&wakeup);
	expect(!is_readable(os_wakeup_descriptor(&wakeup), 0));
	/* The descriptor blocks, so a second read of it would hang. */
	os_wakeup_clear(&wakeup);
	expect_eq(os_wakeup_wait(&wakeup, os_now()), -EAGAIN);
	os_wakeup_close(&wakeup);
	expect_eq(os_wakeup_descriptor(&wakeup), OS_NO_HANDLE);
	close(epoll);
}

/* The rows vary the blocking mode, and whether a lower number is free for the new descriptor. */
TEST_ROWS(renewed_wakeup_keeps_its_number_and_leaves_the_parent, 4)
{
	int mode = row & 1 ? O_NONBLOCK : 0, lower = epoll_create1(0), fd;
	struct os_wakeup wakeup;
	pid_t child;

	ok(os_wakeup_open(&wakeup));
	fd = os_wakeup_descriptor(&wakeup);
	ok(fcntl(fd, F_SETFL, mode));
	os_wakeup_set(&wakeup);
	child = fork();
	if (child == 0) {
		int descriptors;

		if (row & 2)
			close(lower);
		descriptors = count_entries("/proc/self/fd");
		ok(os_wakeup_renew(&wakeup));
		expect_eq(os_wakeup_descriptor(&wakeup), fd);
		expect_eq(count_entries("/proc/self/fd"), descriptors);
		expect_eq(fcntl(fd, F_GETFL) & O_NONBLOCK, mode);
		expect_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
		expect(!is_readable(fd, 0));
		os_wakeup_set(&wakeup);
		expect(is_readable(fd, 0));
		os_wakeup_clear(&wakeup);
		_exit(0);
	}
	expect_exit(child);
	expect(is_readable(fd, 0));
	os_wakeup_close(&wakeup);
	close(lower);
}
