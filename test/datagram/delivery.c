/* SPDX-License-Identifier: BSD-2-Clause */
/* Nothing is lost or reordered on one host, except a datagram that has no receive. */
#include <dirent.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/datagram.h"
#include "support/network.h"

#define LONGEST RNIC_UD_MAX_LENGTH
/* Linux doubles this, which gives the buffer that it has by default. */
#define USUAL_BUFFER (212992 / 2)
#define SENDERS 12
/* A datagram may wait for a program that has had so many receives posted. */
#define DEEP 64

static struct end *open_receiver(uint32_t count, uint32_t length)
{
	struct end *end = open_ud(.size = (size_t)count * (GRH + length), .cq_depth = count,
				  .qp.max_recv_wr = count);

	shrink_buffer(end, USUAL_BUFFER);
	post_slots(end, count, length);
	return end;
}

static void expect_numbers(struct end *end, uint64_t first, uint64_t limit)
{
	for (uint64_t number = first; number < limit; number++)
		expect_eq(next_number(end, NULL), number);
}

static void stop(pid_t other)
{
	expect_eq(kill(other, SIGSTOP), 0);
	expect_eq(waitpid(other, NULL, WUNTRACED), other);
}

TEST_ROWS(burst_outruns_the_socket_buffer, 2)
{
	struct end *end = open_ud(), *peer = open_receiver(3000, LONGEST);

	if (row)
		shrink_buffer(peer, 1);
	send_numbers(end, rnic_qp_num(peer->qp), 0, row ? 300 : 3000, LONGEST);
	expect_numbers(peer, 0, row ? 300 : 3000);
}

TEST(many_senders_fill_a_stopped_receiver_and_then_destroy_their_qps)
{
	struct end *end, *senders[SENDERS];
	uint64_t next[SENDERS] = { 0 }, retransmits = 0;
	uint32_t qp_num;
	pid_t other;

	if (!split()) {
		end = open_receiver(SENDERS * 100, LONGEST);
		tell(rnic_qp_num(end->qp));
		tell(getpid());
		hear();
		for (int i = 0; i < SENDERS * 100; i++) {
			uint64_t number = next_number(end, NULL);

			expect(number / 100 < SENDERS);
			expect_eq(number % 100, next[number / 100]++);
		}
		return;
	}
	qp_num = hear();
	other = (pid_t)hear();
	stop(other);
	end = open_ud();
	for (uint64_t i = 0; i < SENDERS; i++) {
		senders[i] = open_ud(.beside = end);
		send_numbers(senders[i], qp_num, i * 100, i * 100 + 100, LONGEST);
		if (i % 2) {
			ok(rnic_destroy_qp(senders[i]->qp));
			senders[i]->qp = NULL;
		}
	}
	kill(other, SIGCONT);
	tell(0);
	ok(rnic_drain_device(end->device));
	for (int i = 0; i < SENDERS; i += 2)
		retransmits += counters(senders[i]).retransmits;
	expect(retransmits);
}

/* The sender's last completion comes while the receiver's buffer has room for a single datagram. */
TEST_ROWS(sender_ends_right_after_its_last_completion, 2)
{
	struct end *end;

	if (split()) {
		end = open_receiver(100, LONGEST);
		shrink_buffer(end, 1);
		tell(rnic_qp_num(end->qp));
		expect_numbers(end, 0, 100);
		return;
	}
	end = open_ud();
	send_numbers(end, hear(), 0, 100, LONGEST);
	if (row)
		ok(rnic_await_datagrams(end->device));
	else
		run_deferred();
	_exit(0);
}

TEST(sender_that_ends_loses_no_reordered_datagram)
{
	struct end *end;

	if (split()) {
		end = open_receiver(1, 8);
		tell(rnic_qp_num(end->qp));
		expect_numbers(end, 5, 6);
		return;
	}
	end = open_ud(.options = "fault=reorder:ms=50");
	send_numbers(end, hear(), 5, 6, 8);
	ok(rnic_await_datagrams(end->device));
	_exit(0);
}

TEST(stopped_receiver_holds_up_its_sender_only_once_the_backlog_is_full)
{
	struct end *end, *third;
	struct rnic_wc wc;
	uint32_t qp_num, sent = 0;
	pid_t other;

	if (!split()) {
		end = open_receiver(5000, LONGEST);
		tell(rnic_qp_num(end->qp));
		tell(getpid());
		expect_numbers(end, 0, hear());
		return;
	}
	qp_num = hear();
	other = (pid_t)hear();
	stop(other);
	end = open_ud(.options = "linger=50");
	third = open_receiver(1, 8);
	send_numbers(end, qp_num, 0, sent = 3000, LONGEST);
	send_ud(end, .to = third);
	next_wc(third->recv_cq);
	expect_eq(rnic_await_datagrams(end->device), -ETIMEDOUT);
	do {
		*word(end, 0) = sent++;
		ok(try_send(end, .qp_num = qp_num, .length = LONGEST));
	} while (sent < 5000 && rnic_poll_cq(end->send_cq, 1, &wc));
	kill(other, SIGCONT);
	expect(sent < 5000);
	expect_wc(end->send_cq, 0, RNIC_WC_SUCCESS);
	tell(sent);
	await_other();
}

enum missing {
	NO_SOCKET,
	NO_QP,
	NO_PORT,
	NO_ROUTE,
	OTHER_FAMILY,
	KILLED,
	MISSING_KINDS
};

TEST_ROWS(missing_destination_holds_nothing_up, MISSING_KINDS)
{
	struct rnic_ah_attr attr = { 0 };
	uint32_t qp_num = 1000 << 8;
	struct end *end, *peer;
	struct rnic_ah *ah;

	isolate();
	if (row == KILLED && !split()) {
		end = open_receiver(1, 8);
		tell(rnic_qp_num(end->qp));
		next_wc(end->recv_cq);
		_exit(0);
	}
	end = open_ud();
	peer = open_receiver(50, 8);
	if (row == KILLED) {
		send_ud(end, .qp_num = qp_num = hear());
		await_other();
	} else if (row == NO_QP || row == NO_PORT) {
		qp_num = row == NO_QP ? rnic_qp_num(peer->qp) ^ 1 : 5;
	} else if (row == NO_ROUTE) {
		*(struct sockaddr_in *)&attr.addr =
			(struct sockaddr_in){ .sin_family = AF_INET,
					      .sin_addr.s_addr = htonl(0xc0000201) };
	} else if (row == OTHER_FAMILY) {
		*(struct sockaddr_in6 *)&attr.addr =
			(struct sockaddr_in6){ .sin6_family = AF_INET6,
					       .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	}
	ok(rnic_create_ah(end->pd, &attr, &ah));
	for (uint64_t i = 0; i < 50; i++) {
		for (int j = 0; j < 100; j++)
			send_ud(end, .ah = ah, .qp_num = qp_num, .length = LONGEST);
		send_numbers(end, rnic_qp_num(peer->qp), i, i + 1, 8);
	}
	ok(rnic_destroy_ah(ah));
	expect_numbers(peer, 0, 50);
	wait_until(counters(end).undelivered >= 5000);
}

TEST(socket_that_is_no_qp_does_not_keep_a_patient_sender)
{
	struct sockaddr_in mute = { .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct end *end = open_ud(.options = "patient=1 linger?=50");
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	expect(!bind(fd, (struct sockaddr *)&mute, sizeof(mute)) &&
	       !getsockname(fd, (struct sockaddr *)&mute, &(socklen_t){ sizeof(mute) }));
	send_ud(end, .qp_num = (uint32_t)ntohs(mute.sin_port) << 8);
	run_deferred();
	expect(is_readable(fd, 0));
	close(fd);
}

/* In a network with one free port, each new device has the QP numbers of the one before. */
TEST_ROWS(either_end_restarts_on_its_port, 2)
{
	struct end *stays, *restarts;
	uint32_t qp_num = 0;
	FILE *range;

	isolate();
	if (!split()) {
		stays = open_receiver(9, 8);
		tell(rnic_qp_num(stays->qp));
		for (uint64_t i = 0; i < 9; i += 3) {
			qp_num = hear();
			if (row)
				send_numbers(stays, qp_num, i, i + 3, 8);
			else
				expect_numbers(stays, i, i + 3);
		}
		await_other();
		return;
	}
	qp_num = hear();
	range = fopen("/proc/sys/net/ipv4/ip_local_port_range", "w");
	expect(range && fputs("2000 2000", range) >= 0 && !fclose(range));
	for (uint64_t i = 0; i < 9; i += 3) {
		restarts = open_receiver(3, 8);
		expect_eq(rnic_qp_num(restarts->qp), 2000 << 8);
		tell(2000 << 8);
		if (row)
			expect_numbers(restarts, i, i + 3);
		else
			send_numbers(restarts, qp_num, i, i + 3, 8);
		run_deferred();
	}
}

static const char *const no_receives[] = { "", "recv-wait=0", "as=roce strict=1" };

TEST_EACH(datagram_with_no_receive_is_dropped_and_counted, no_receives)
{
	struct end *end = open_ud(), *peer = open_ud(.options = no_receives[row]);
	uint32_t qp_num = rnic_qp_num(peer->qp);

	send_numbers(end, qp_num, 0, 3, 8);
	wait_until(counters(peer).dropped_no_recv == 3);
	expect_eq(counters(peer).recv_waits, 0);
	post_slots(peer, DEEP, 8);
	send_numbers(end, qp_num, 0, DEEP + 4, 8);
	wait_until(counters(peer).dropped_no_recv == 7);
	expect_eq(counters(peer).recv_waits, !row);
	expect_numbers(peer, 0, DEEP);
	/* The program has seen all its completions, so it is not behind. */
	post_slots(peer, 1, 8);
	send_numbers(end, qp_num, 9, 10, 8);
	expect_numbers(peer, 9, 10);
	send_numbers(end, qp_num, 10, 11, 8);
	wait_until(counters(peer).dropped_no_recv == 8);
	expect_eq(counters(peer).recv_waits, !row);
}

static const struct overrun {
	uint32_t receives, sends;
	bool is_one_device, is_shared;
} overruns[] = {
	{ 0, 1, .is_one_device = true },
	{ 4, 10, .is_one_device = true },
	{ 2 * DEEP, 2 * DEEP + 20, .is_one_device = true },
	{ 2 * DEEP, 2 * DEEP + 20, .is_one_device = true, .is_shared = true },
	{ 4, 10, .is_one_device = false },
	{ 4, 10, .is_one_device = false, .is_shared = true },
};

/* Two ends of one device share their memory, so the source must lie beyond the receives. */
static void send_past_slots(struct end *end, struct end *peer, uint64_t first, uint64_t limit)
{
	for (uint64_t number = first; number < limit; number++) {
		*word(end, 32 * KIB) = number;
		send_ud(end, .qp_num = rnic_qp_num(peer->qp), .at = 32 * KIB, .length = 8);
	}
}

/* A program tests this without a pause, and polls no more than it expects. */
TEST_EACH(surplus_does_not_reach_a_later_receive, overruns)
{
	const struct overrun *overrun = &overruns[row];
	struct end *end = open_ud();
	struct end *peer = open_ud(.beside = overrun->is_one_device ? end : NULL,
				   .cq_depth = 4 * DEEP, .qp.max_recv_wr = 4 * DEEP,
				   .srq.max_wr = overrun->is_shared ? 4 * DEEP : 0);
	uint32_t surplus = overrun->sends - overrun->receives;

	post_slots(peer, overrun->receives, 8);
	send_past_slots(end, peer, 0, overrun->sends);
	if (!overrun->is_one_device)
		wait_until(counters(peer).recv_waits || counters(peer).dropped_no_recv == surplus);
	expect_numbers(peer, 0, overrun->receives);
	post_slots(peer, 1, 8);
	send_past_slots(end, peer, 1000, 1001);
	expect_numbers(peer, 1000, 1001);
	expect_eq(counters(peer).dropped_no_recv, surplus);
}

/* The receiver is stopped, so that its socket holds more than it reads at a time. */
TEST(surplus_does_not_stay_in_the_socket)
{
	struct end *end;
	uint32_t qp_num;
	pid_t other;

	if (!split()) {
		end = open_receiver(4, 8);
		tell(rnic_qp_num(end->qp));
		tell(getpid());
		expect_numbers(end, 0, 4);
		expect_eq(counters(end).dropped_no_recv, 46);
		return;
	}
	qp_num = hear();
	other = (pid_t)hear();
	stop(other);
	send_numbers(open_ud(), qp_num, 0, 50, 8);
	kill(other, SIGCONT);
	await_other();
}

TEST_ROWS(qp_ends_while_it_holds_datagrams, 3)
{
	struct end *end = open_ud(), *peer = open_ud(.srq.max_wr = row == 2 ? DEEP : 0);

	post_slots(peer, DEEP, 8);
	send_numbers(end, rnic_qp_num(peer->qp), 0, DEEP + 6, 8);
	wait_until(counters(peer).recv_waits);
	if (row) {
		ok(rnic_destroy_qp(peer->qp));
		peer->qp = NULL;
	} else {
		ok(rnic_modify_qp(peer->qp, RNIC_QPS_ERROR));
	}
	ok(rnic_await_datagrams(end->device));
}

/* The wait would outlast the test, but polling in vain shows that no receive is coming. */
TEST(wait_ends_when_the_program_has_caught_up)
{
	struct end *end = open_ud(), *peer = open_ud(.options = "recv-wait=forever");
	struct rnic_wc wc;

	post_slots(peer, DEEP, 8);
	send_numbers(end, rnic_qp_num(peer->qp), 0, 70, 8);
	wait_until(counters(peer).recv_waits);
	post_recv(peer, 4096, 4096, GRH + 8);
	while (rnic_poll_cq(peer->recv_cq, 1, &wc) || counters(peer).dropped_no_recv < 5)
		nap();
	wait_until(counters(peer).received.sends + counters(peer).dropped_no_recv == 70);
}

static void repost_next(struct end *end, uint64_t number)
{
	struct rnic_wc wc;

	expect_eq(next_number(end, &wc), number);
	post_recv(end, wc.wr_id, wc.wr_id, GRH + 8);
}

/* A QP's first wait lasts only 200 ms, which a busy machine may miss. So this may try several. */
static struct end *open_receiver_that_a_wait_has_helped(bool is_shared)
{
	for (int tries = 0; tries < 10; tries++) {
		struct end *end =
			open_ud(.options = "recv-wait=forever", .srq.max_wr = is_shared ? DEEP : 0);

		post_slots(end, DEEP, 8);
		tell(rnic_qp_num(end->qp));
		wait_until(counters(end).recv_waits);
		repost_next(end, 0);
		if (!counters(end).dropped_no_recv)
			return end;
	}
	fail_test("no datagram has waited for its receive");
}

TEST_ROWS(receiver_that_is_behind_loses_nothing, 2)
{
	struct end *end;

	if (!split()) {
		uint32_t qp_num = 0;

		end = open_ud();
		for (uint32_t next; (next = hear()) != qp_num; qp_num = next)
			send_numbers(end, next, 0, DEEP + 1, 8);
		send_numbers(end, qp_num, DEEP + 1, 3000, 8);
		meet();
		return;
	}
	end = open_receiver_that_a_wait_has_helped(row);
	tell(rnic_qp_num(end->qp));
	wait_until(counters(end).recv_waits == 2);
	for (uint64_t number = 1; number < 3000; number++)
		repost_next(end, number);
	expect_eq(counters(end).dropped_no_recv, 0);
	meet();
}

/* Returns how often the process's other threads have gone to sleep. */
static long count_sleeps(void)
{
	DIR *tasks = opendir("/proc/self/task");
	long total = 0;

	for (struct dirent *task; (task = readdir(tasks));) {
		char line[320];
		FILE *status;

		snprintf(line, sizeof(line), "/proc/self/task/%s/status", task->d_name);
		status = fopen(line, "r");
		if (!status)
			continue;
		if (fgets(line, sizeof(line), status) && strstr(line, "softrnic"))
			while (fgets(line, sizeof(line), status))
				if (strncmp(line, "voluntary_ctxt_switches:", 24) == 0)
					total += strtol(line + 24, NULL, 10);
		fclose(status);
	}
	closedir(tasks);
	return total;
}

/* This is longer than the longest interval of any timer. */
static bool stays_asleep(void)
{
	long before = count_sleeps();

	expect(before);
	usleep(300000);
	return count_sleeps() == before;
}

TEST(idle_device_does_not_wake)
{
	struct end *end = open_ud(), *peer = open_receiver(DEEP, 8);

	send_numbers(end, rnic_qp_num(peer->qp), 0, DEEP + 2, 8);
	send_ud(end, .qp_num = rnic_qp_num(peer->qp) ^ 1);
	wait_until(counters(peer).dropped_no_recv == 2);
	wait_until(stays_asleep());
}
