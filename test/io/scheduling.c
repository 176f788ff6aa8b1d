/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * These tests show that posts and polls really follow the policy. The test's thread has a clock of
 * its own, so the outcome does not depend on how fast the machine is.
 */
#include <sys/socket.h>
#include <time.h>

#include "os/clock.h"
#include "support/raw.h"

/* No poll reads the clock this often unless it is waiting. */
#define READINGS_OF_A_WAIT 20

static _Thread_local struct {
	uint64_t now;  /* The thread has the real clock while this is 0. */
	uint64_t step; /* Each reading advances the clock by this much. */
	int readings;
	void (*in_wait)(void);
} fake;
static _Thread_local int sends;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
ssize_t __real_send(int fd, const void *data, size_t length, int flags);
ssize_t __wrap_send(int fd, const void *data, size_t length, int flags);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	if (!fake.now)
		return __real_clock_gettime(clock, time);
	if (++fake.readings == READINGS_OF_A_WAIT && fake.in_wait)
		fake.in_wait();
	fake.now += fake.step;
	*time = (struct timespec){ (time_t)(fake.now / OS_SECOND), (long)(fake.now % OS_SECOND) };
	return 0;
}

ssize_t __wrap_send(int fd, const void *data, size_t length, int flags)
{
	sends++;
	return __real_send(fd, data, length, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The clock is an hour ahead, so no timer that this thread starts expires during the test. */
static void use_fake_clock(uint64_t step)
{
	fake.now = os_now() + 3600 * OS_SECOND;
	fake.step = step;
	fake.readings = 0;
}

static void use_real_clock(void)
{
	fake.now = 0;
	fake.in_wait = NULL;
}

#define POSTS 100

static const struct {
	uint64_t step;
	int sends_while_posting[2], sends_in_all[2];
} paces[] = {
	{ 0, { 4, 1 }, { 5, 2 } },
	{ 4 * OS_US, { POSTS, POSTS }, { POSTS, POSTS } },
};

TEST_EACH(only_posts_in_a_burst_share_a_send, paces)
{
	struct end *end = open_end(.qp.max_send_wr = 4 * POSTS), *peer = open_end();

	connect_ends(end, peer);
	settle(end);
	for (int round = 0; round < 2; round++) {
		uint64_t writes = counters(peer).received.writes;

		fill(end->memory, sizeof(uint64_t) * POSTS, round);
		sends = 0;
		use_fake_clock(paces[row].step);
		for (uint64_t i = 0; i < POSTS; i++)
			post(end, RNIC_WR_RDMA_WRITE, .at = 8 * i, .remote_at = 8 * i, .length = 8,
			     .quiet = true);
		use_real_clock();
		expect_eq(sends, paces[row].sends_while_posting[round]);

		/* A poll does nothing if the device's thread has the lock at that moment. */
		wait_until((expect_no_wc(end->send_cq), sends >= paces[row].sends_in_all[round]));
		expect_eq(sends, paces[row].sends_in_all[round]);
		wait_until(counters(peer).received.writes == writes + POSTS);
		expect(is_filled(peer->memory, sizeof(uint64_t) * POSTS, round));
	}
}

static struct end *target;
static struct raw *writer;
static uint8_t last_written;

static void peer_writes(void)
{
	raw_send(writer, "c1 40 %08x 00000abc 00000000 %02x*8", target->stag, ++last_written);
}

static bool last_write_is_placed(void)
{
	return (uint8_t)__atomic_load_n(word(target, 0), __ATOMIC_ACQUIRE) == last_written;
}

/* Posts a Write, and returns whether the poll for it waited. @in_wait runs if it does. */
static bool poll_for_write_waits(uint64_t step, void (*in_wait)(void))
{
	struct rnic_wc wc;

	post(target, RNIC_WR_RDMA_WRITE, .at = 64, .length = 8);
	wait_until(cq_attr(target->send_cq).count);
	use_fake_clock(step);
	fake.in_wait = in_wait;
	expect_eq(rnic_poll_cq(target->send_cq, 1, &wc), 1);
	use_real_clock();
	expect_eq(wc.status, RNIC_WC_SUCCESS);
	return fake.readings >= READINGS_OF_A_WAIT;
}

static bool poll_for_answer_waits(uint64_t step, void (*in_wait)(void))
{
	peer_writes();
	wait_until(last_write_is_placed());
	return poll_for_write_waits(step, in_wait);
}

/* A wait gives way to the device's thread if that wants the lock, so it may take several tries. */
TEST(poll_for_an_answer_waits_for_the_peers_next_write)
{
	target = open_end();
	writer = raw_peer(target);
	wait_until(poll_for_answer_waits(0, peer_writes) && last_write_is_placed());
}

TEST(wait_for_a_silent_peer_ends_and_is_not_repeated)
{
	target = open_end();
	writer = raw_peer(target);
	wait_until(poll_for_answer_waits(OS_US, NULL));
	expect(fake.readings < 70);
	expect(!poll_for_answer_waits(OS_US, NULL));
}

TEST(poll_for_a_write_that_answers_nothing_does_not_wait)
{
	target = open_end();
	writer = raw_peer(target);
	wait_until(poll_for_answer_waits(0, peer_writes) && last_write_is_placed());
	/* The first of these still answers the Write that ended the wait above. */
	poll_for_write_waits(OS_US, NULL);
	for (int i = 0; i < 10; i++)
		expect(!poll_for_write_waits(OS_US, NULL));
}
