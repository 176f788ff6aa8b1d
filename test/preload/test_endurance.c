/* SPDX-License-Identifier: BSD-2-Clause */
/* Connections come and go without using anything up, and wait for a peer that is stopped. */
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>

#include "fixture.h"

#define CYCLES 100
#define TIME_WAIT 6

static void cycle(void)
{
	join_ends();
	exchange();
	ok(ibv_destroy_qp(a.qp));
	ok(ibv_destroy_qp(b.qp));
	create_qp(&a);
	create_qp(&b);
}

/* Counts the sockets in TIME-WAIT that have one of @ports at either end. */
static int count_waiting(const bool *ports)
{
	FILE *table = fopen("/proc/net/tcp", "r");
	char line[256], local[8], peer[8], state[4];
	int count = 0;

	ck_assert_ptr_nonnull(table);
	while (fgets(line, sizeof(line), table))
		if (sscanf(line, "%*s %*8s:%4s %*8s:%4s %2s", local, peer, state) == 3)
			count += strtol(state, NULL, 16) == TIME_WAIT &&
				 (ports[strtol(local, NULL, 16)] || ports[strtol(peer, NULL, 16)]);
	fclose(table);
	return count;
}

/* Other programs may have left some on the same ports, so the bound is not zero. */
START_TEST(cycles_leave_no_port_waiting)
{
	static bool ports[1 << 16];

	open_ends();
	for (int i = 0; i < CYCLES; i++) {
		ports[a.qp->qp_num >> 8] = ports[b.qp->qp_num >> 8] = true;
		cycle();
	}
	ck_assert_int_lt(count_waiting(ports), CYCLES / 2);
}
END_TEST

/* The system may give the next listener the same port, so the rest of the number must differ. */
START_TEST(a_number_does_not_soon_come_back)
{
	bool seen[256] = { false };

	open_ends();
	for (int i = 0; i < CYCLES; i++) {
		ck_assert(!seen[a.qp->qp_num % 256] && !seen[b.qp->qp_num % 256]);
		seen[a.qp->qp_num % 256] = seen[b.qp->qp_num % 256] = true;
		cycle();
	}
}
END_TEST

static int option(int fd, int level, int name)
{
	int value = -1;

	getsockopt(fd, level, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/* TCP_USER_TIMEOUT would end a connection whose window stays shut. Keepalive finds a lost host. */
START_TEST(only_a_given_timeout_limits_a_stopped_peer)
{
	int found = 0;

	if (_i)
		setenv("SOFTRNIC_PEER_TIMEOUT", "120000", 1);
	open_ends();
	join_ends();
	exchange();
	for (int fd = 0; fd < 65536 + FD_SETSIZE; fd++) {
		if (option(fd, SOL_SOCKET, SO_KEEPALIVE) != 1)
			continue;
		found++;
		ck_assert_int_eq(option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT), _i ? 120000 : 0);
		if (!_i)
			ck_assert_int_eq(option(fd, IPPROTO_TCP, TCP_KEEPIDLE) +
						 option(fd, IPPROTO_TCP, TCP_KEEPINTVL) *
							 option(fd, IPPROTO_TCP, TCP_KEEPCNT),
					 120);
	}
	ck_assert_int_ge(found, 2);
}
END_TEST

TCase *endurance_tests(void)
{
	TCase *tests = tcase_create("endurance");

	tcase_add_test(tests, cycles_leave_no_port_waiting);
	tcase_add_test(tests, a_number_does_not_soon_come_back);
	tcase_add_loop_test(tests, only_a_given_timeout_limits_a_stopped_peer, 0, 2);
	return tests;
}
