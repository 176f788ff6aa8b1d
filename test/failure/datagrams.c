/* SPDX-License-Identifier: BSD-2-Clause */
/* Each allocation and system call of UD QPs fails in turn, and every datagram still arrives. */
#include "heap.h"
#include "inject.h"
#include "support/datagram.h"

#define DATAGRAMS 4

static const struct call {
	const char *name;
	int error;
} calls[] = {
	{ "malloc", ENOMEM },	    { "calloc", ENOMEM },	   { "getentropy", ENOSYS },
	{ "socket", EMFILE },	    { "setsockopt", ENOPROTOOPT }, { "bind", EADDRINUSE },
	{ "getsockname", ENOBUFS }, { "epoll_ctl", ENOSPC },	   { "pthread_create", EAGAIN },
	{ "sendto", ENOBUFS },	    { "recvmmsg", ENOMEM },
};

/* A failed call changes nothing, so the same call then succeeds. */
#define attempt(call)                                                    \
	do {                                                             \
		int result = (call);                                     \
                                                                         \
		if (result) {                                            \
			expect(injected() && result == -failing->error); \
			ok(call);                                        \
		}                                                        \
	} while (0)

static void converse(const struct call *failing, int nth)
{
	struct end *end = open_end(), user = *end;
	struct rnic_qp_attr attr = { .send_cq = end->send_cq,
				     .recv_cq = end->recv_cq,
				     .flags = RNIC_QP_UD };
	struct rnic_ah *ah;

	heap_watch();
	inject(failing->name, failing->error, nth, false);
	attempt(rnic_create_qp(end->pd, &attr, &user.qp));
	attempt(rnic_create_ah(end->pd, &(struct rnic_ah_attr){ 0 }, &ah));
	post_slots(ready_ud(&user), DATAGRAMS, 8);
	for (uint64_t i = 0; i < DATAGRAMS; i++) {
		*word(end, KIB) = i;
		send_ud(&user, .to = &user, .ah = ah, .at = KIB, .length = 8);
	}
	for (uint64_t i = 0; i < DATAGRAMS; i++)
		expect_eq(next_number(&user, NULL), i);
	inject_nothing();
	ok(rnic_destroy_ah(ah));
	ok(rnic_destroy_qp(user.qp));
	run_deferred();
	expect_eq(heap_in_use(), 0);
}

TEST_EACH(call_fails, calls)
{
	int descriptors = count_entries("/proc/self/fd"), nth = 0;

	do {
		converse(&calls[row], ++nth);
		expect_eq(count_entries("/proc/self/fd"), descriptors);
	} while (injected());
	expect(nth > 1);
}
