/* SPDX-License-Identifier: BSD-2-Clause */
/* Each allocation and system call of finding a UD QP fails in turn. */
#include "heap.h"
#include "inject.h"
#include "support/end.h"
#include "support/network.h"

static const struct {
	const char *name;
	int error;
} calls[] = {
	{ "malloc", ENOMEM },	      { "calloc", ENOMEM },	  { "socket", EMFILE },
	{ "bind", ENOBUFS },	      { "connect", ENETUNREACH }, { "getsockname", ENOBUFS },
	{ "setsockopt", ENOMEM },     { "epoll_ctl", ENOSPC },	  { "getentropy", ENOSYS },
	{ "pthread_create", EAGAIN }, { "recv", ENOMEM },	  { "send", ENOBUFS },
};

/* A failed call changes nothing, so the same call then succeeds. */
#define attempt(call)                       \
	do {                                \
		if (call) {                 \
			expect(injected()); \
			ok(call);           \
		}                           \
	} while (0)

static void find_service(struct end *end)
{
	const struct rnic_conn_param param = { .private_data = "hi", .private_data_len = 2 };
	struct rnic_event event = { .type = RNIC_EVENT_CONNECT_ERROR };
	struct rnic_ud_service service;

	attempt(rnic_create_ud_id(end->device, end->channel, NULL, &end->listener));
	attempt(rnic_bind_addr(end->listener, NULL, 0));
	attempt(rnic_listen(end->listener));
	attempt(rnic_create_ud_id(end->device, end->channel, NULL, &end->id));
	attempt(rnic_resolve_addr(end->id, "127.0.0.1", rnic_id_port(end->listener)));
	for (int requests = 0; event.type != RNIC_EVENT_ESTABLISHED;) {
		if (event.type == RNIC_EVENT_CONNECT_REQUEST) {
			attempt(rnic_accept_ud(event.id, 5, 6, &param));
			ok(rnic_destroy_id(event.id));
		} else {
			expect(requests++ < (injected() ? 2 : 1));
			attempt(rnic_request_ud(end->id, &param));
		}
		ok(rnic_get_event(end->channel, &event, PATIENCE_MS));
	}
	ok(rnic_query_ud_service(end->id, &service));
	expect_eq(service.qp_num, 5);
}

TEST_EACH(call_fails_once, calls)
{
	int nth = 0, descriptors;
	bool has_failed;

	isolate();
	descriptors = count_entries("/proc/self/fd");
	do {
		struct end *end;

		heap_watch();
		end = open_end(.options = "qp-address=auto");
		inject(calls[row].name, calls[row].error, ++nth, false);
		find_service(end);
		inject_nothing();
		has_failed = injected();
		run_deferred();
		expect_eq(heap_in_use(), 0);
		expect_eq(count_entries("/proc/self/fd"), descriptors);
	} while (has_failed);
	expect(nth > 1);
}
