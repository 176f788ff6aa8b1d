/* SPDX-License-Identifier: BSD-2-Clause */
/* Regions whose memory goes away while they are registered, and crashes that are the program's. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

/* A hole of one page is too small for a buffer of the library's to be mapped into. */
#define SIZE ((size_t)getpagesize())

enum loss {
	UNMAPPED,
	PROTECTED,
	TRUNCATED,
	LOSSES
};

static int log_fd;

static void capture_stderr(void)
{
	log_fd = memfd_create("stderr", 0);
	ok(fcntl(log_fd, F_SETFL, O_APPEND));
	dup2(log_fd, STDERR_FILENO);
}

static struct ibv_mr *lost_region(struct end *end, enum loss loss)
{
	int file = memfd_create("region", 0);
	struct ibv_mr *mr;
	char *memory;

	ok(ftruncate(file, 3 * SIZE));
	memory = mmap(NULL, 3 * SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	mr = ibv_reg_mr(end->pd, memory + SIZE, SIZE, ALL_RIGHTS);
	ck_assert_ptr_nonnull(mr);
	if (loss == UNMAPPED)
		ok(munmap(mr->addr, SIZE));
	else if (loss == PROTECTED)
		ok(mprotect(mr->addr, SIZE, PROT_NONE));
	else
		ok(ftruncate(file, 0));
	close(file);
	return mr;
}

static void expect_named(const struct ibv_mr *mr)
{
	char text[4096] = "", name[128];

	snprintf(name, sizeof(name), "softrnic: the region of %zu bytes at %p, with STag 0x%08x",
		 mr->length, mr->addr, mr->lkey);
	ck_assert_int_ge(pread(log_fd, text, sizeof(text) - 1, 0), 0);
	ck_assert_msg(strstr(text, name), "%s", text);
}

static const struct {
	struct end *owner;
	enum ibv_wr_opcode opcode;
	enum ibv_wc_status status;
} accesses[] = {
	{ &b, IBV_WR_RDMA_WRITE, IBV_WC_REM_ACCESS_ERR },
	{ &b, IBV_WR_RDMA_READ, IBV_WC_REM_ACCESS_ERR },
	{ &b, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_REM_ACCESS_ERR },
	{ &b, IBV_WR_SEND, IBV_WC_REM_OP_ERR },
	{ &a, IBV_WR_SEND, IBV_WC_LOC_PROT_ERR },
	{ &a, IBV_WR_RDMA_WRITE, IBV_WC_LOC_PROT_ERR },
	{ &a, IBV_WR_RDMA_READ, IBV_WC_LOC_PROT_ERR },
	{ &a, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_LOC_PROT_ERR },
};

static void access_lost_region(int row, enum loss loss)
{
	struct end *owner = accesses[row].owner;
	struct ibv_mr *mr = lost_region(owner, loss);

	/* The region is named from its start, wherever the access falls. */
	owner->sge = (struct ibv_sge){ (uintptr_t)mr->addr + 64, 64, mr->lkey };
	post_recv(&b, 0);
	post(&a, request(accesses[row].opcode,
			 accesses[row].opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : 64));
	expect_wc(&a, accesses[row].status);
	if (owner == &b)
		expect_wc(&b, accesses[row].opcode == IBV_WR_SEND ? IBV_WC_LOC_PROT_ERR
								  : IBV_WC_WR_FLUSH_ERR);
	expect_named(mr);
	close_ends();
}

START_TEST(a_lost_region_costs_only_its_connection)
{
	capture_stderr();
	for (enum loss loss = 0; loss < LOSSES; loss++) {
		start_traffic();
		access_lost_region(_i, loss);
	}
}

START_TEST(the_devices_own_thread_survives_it)
{
	struct ibv_mr *mr;

	capture_stderr();
	start_traffic();
	mr = lost_region(&b, _i);
	b.sge = (struct ibv_sge){ (uintptr_t)mr->addr, 64, mr->lkey };
	post(&a, request(IBV_WR_RDMA_WRITE, 64));
	expect_async(&b, IBV_EVENT_QP_ACCESS_ERR, b.qp);
	expect_wc(&a, IBV_WC_REM_ACCESS_ERR);
	expect_named(mr);
}

START_TEST(so_does_a_thread_that_blocks_every_signal)
{
	sigset_t all;

	sigfillset(&all);
	ok(pthread_sigmask(SIG_SETMASK, &all, NULL));
	capture_stderr();
	start_traffic();
	if (_i)
		ok((_i == 1 ? pthread_sigmask : sigprocmask)(SIG_SETMASK, &all, NULL));
	access_lost_region(5, PROTECTED);
}

static void *own_page;
static volatile sig_atomic_t own_faults;

static void mend_own_page(int number, siginfo_t *info, void *context)
{
	if (info->si_addr != own_page)
		abort();
	own_faults++;
	mprotect(own_page, 1, PROT_READ);
}

static void touch_own_page(void)
{
	own_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	(void)*(volatile char *)own_page;
}

START_TEST(the_programs_handler_gets_its_own_faults_and_no_others)
{
	struct sigaction action = { .sa_sigaction = mend_own_page, .sa_flags = SA_SIGINFO };

	capture_stderr();
	if (_i == 0)
		ok(sigaction(SIGSEGV, &action, NULL));
	start_traffic();
	if (_i == 2)
		action.sa_flags |= (int)SA_RESETHAND;
	if (_i > 0)
		ok(sigaction(SIGSEGV, &action, NULL));
	access_lost_region(0, PROTECTED);
	touch_own_page();
	ck_assert_int_eq(own_faults, 1);
	start_traffic();
	access_lost_region(0, PROTECTED);
}

#ifndef THREAD_SANITIZER /* It allows no new thread in the child of a process that has several. */
enum crash {
	FAULT,
	FAULT_WHILE_IGNORED,
	SENT,
	CRASHES
};

/* The child writes to this pipe just before the crash that is meant. */
static int reached[2];

static void crash(int how)
{
	capture_stderr();
	start_traffic();
	signal(SIGSEGV, how == FAULT_WHILE_IGNORED ? SIG_IGN : SIG_DFL);
	access_lost_region(0, PROTECTED);
	ck_assert_int_eq(write(reached[1], "", 1), 1);
	if (how == SENT)
		raise(SIGSEGV);
	else
		touch_own_page();
}

START_TEST(a_real_crash_still_dies_of_its_signal)
{
	int status;

	ok(pipe(reached));
	status = status_of(crash, _i);
	ck_assert(readable(reached[0]));
	ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}
#endif

TCase *memory_tests(void)
{
	TCase *tests = tcase_create("memory");

	tcase_add_loop_test(tests, a_lost_region_costs_only_its_connection, 0, COUNT(accesses));
	tcase_add_loop_test(tests, the_devices_own_thread_survives_it, 0, LOSSES);
	tcase_add_loop_test(tests, so_does_a_thread_that_blocks_every_signal, 0, 3);
	tcase_add_loop_test(tests, the_programs_handler_gets_its_own_faults_and_no_others, 0, 3);
#ifndef THREAD_SANITIZER
	tcase_add_loop_test(tests, a_real_crash_still_dies_of_its_signal, 0, CRASHES);
#endif
	return tests;
}
