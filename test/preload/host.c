/* SPDX-License-Identifier: BSD-2-Clause */
#include "host.h"

#include <arpa/inet.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void start_traffic(void)
{
	open_ends();
	join_ends();
	exchange();
}

int status_of(void (*body)(int row), int row)
{
	pid_t child = check_fork();
	int status;

	if (child == 0) {
		ok(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
		/* Check's handlers would pass these on to the runner. */
		signal(SIGTERM, SIG_DFL);
		signal(SIGINT, SIG_DFL);
		body(row);
		_exit(99);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	return status;
}

void await_sleep(pid_t tid)
{
	char path[64], line[128] = "";

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	while (!strstr(line, ") S ")) {
		FILE *file = fopen(path, "r");

		if (!file || !fgets(line, sizeof(line), file))
			abort();
		fclose(file);
		sched_yield();
	}
}

static void (*interruption)(void);
static void *trap;

static void on_trap(int number)
{
	mprotect(trap, 1, PROT_READ);
	interruption();
}

/* Inline data is in no region, so its fault is the program's own. */
void interrupt_a_post(void (*action)(void))
{
	struct sigaction handler = { .sa_handler = on_trap }, before;
	struct ibv_send_wr wr = request(IBV_WR_RDMA_WRITE, 8);

	interruption = action;
	trap = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	wr.sg_list->addr = (uintptr_t)trap;
	wr.send_flags |= IBV_SEND_INLINE;
	sigfillset(&handler.sa_mask);
	ok(sigaction(SIGSEGV, &handler, &before));
	post(&a, wr);
	ok(sigaction(SIGSEGV, &before, NULL));
}

/* Check's assertions take a lock and allocate, so code that is interrupted must do without. */
void churn_objects(void)
{
	struct ibv_pd *pd = ibv_alloc_pd(a.context);
	struct ibv_mr *mr = ibv_reg_mr(pd, a.bytes, BUFFER_SIZE, ALL_RIGHTS);
	struct ibv_cq *cq = ibv_create_cq(a.context, 1000, NULL, NULL, 0);
	struct ibv_qp_init_attr init = qp_wanted(&a);
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	if (ibv_destroy_qp(qp) || ibv_destroy_cq(cq) || ibv_dereg_mr(mr) || ibv_dealloc_pd(pd))
		abort();
}

static struct rdma_event_channel *channel;
static struct rdma_cm_id *listener, *dialler;

void prepare_to_block(enum blocking_call call)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };

	start_traffic();
	post_recv(&a, 0);
	ok(ibv_req_notify_cq(a.cq, 0));
	channel = rdma_create_event_channel();
	ok(rdma_create_id(call == CM_REQUEST ? NULL : channel, &listener, NULL, RDMA_PS_TCP));
	ok(rdma_bind_addr(listener, (struct sockaddr *)&address));
	ok(rdma_listen(listener, 1));
}

int block_in(enum blocking_call call)
{
	struct ibv_async_event async;
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	void *context;

	switch (call) {
	case CQ_EVENT:
		return ibv_get_cq_event(a.channel, &cq, &context) ? errno : 0;
	case ASYNC_EVENT:
		return ibv_get_async_event(a.context, &async) ? errno : 0;
	case CM_EVENT:
		if (rdma_get_cm_event(channel, &event))
			return errno;
		id = event->id;
		rdma_ack_cm_event(event);
		return rdma_destroy_id(id);
	default:
		return rdma_get_request(listener, &id) ? errno : rdma_destroy_id(id);
	}
}

void unblock(enum blocking_call call)
{
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	if (call == CQ_EVENT || call == ASYNC_EVENT) {
		struct ibv_send_wr wr = request(IBV_WR_RDMA_READ, 8);

		wr.wr.rdma.rkey ^= 1;
		post(&a, wr);
		return;
	}
	ok(rdma_create_id(NULL, &dialler, NULL, RDMA_PS_TCP));
	ok(rdma_resolve_addr(dialler, NULL, rdma_get_local_addr(listener), 1000));
	ok(rdma_resolve_route(dialler, 1000));
	ok(rdma_create_qp(dialler, NULL, &init));
	/* The other end destroys its id without accepting. */
	ck_assert_int_eq(rdma_connect(dialler, NULL), -1);
}
