/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where the device is kinder than Linux. Each test runs twice: by default the program works and is
 * warned once, and under "strict" it meets what Linux would do.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cm_fixture.h"
#include "warnings.h"

static int try_post(struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(a.qp, &wr, &bad);
}

/* Waits for the Write to arrive, because it has left the library's send queue by then. */
static int write_word(unsigned int flags)
{
	struct ibv_send_wr wr = request(IBV_WR_RDMA_WRITE_WITH_IMM, sizeof(a.word));
	struct ibv_recv_wr *bad, receive = { 0 };
	int err;

	ok(ibv_post_recv(b.qp, &receive, &bad));
	wr.send_flags = flags;
	err = try_post(wr);
	if (!err)
		expect_wc(&b, IBV_WC_SUCCESS);
	return err;
}

START_TEST(unsignalled_requests_fill_the_queue)
{
	bool strict = catch_warnings(_i);

	join_by_cm();
	for (int i = 0; i < DEPTH; i++)
		ok(write_word(0));
	expect_no_warning();
	ck_assert_int_eq(write_word(0), strict ? ENOMEM : 0);
	ck_assert_int_eq(write_word(IBV_SEND_SIGNALED), strict ? ENOMEM : 0);
	expect_warning("unsignalled requests have filled the send queue");
}

START_TEST(a_polled_completion_frees_the_places_before_it)
{
	bool strict = catch_warnings(_i);

	join_by_cm();
	for (int round = 0; round < 3; round++) {
		for (int i = 1; i <= DEPTH; i++)
			ok(write_word(i == DEPTH ? IBV_SEND_SIGNALED : 0));
		if (strict || round == 2)
			ck_assert_int_eq(write_word(0), strict ? ENOMEM : 0);
		expect_wc(&a, IBV_WC_SUCCESS);
	}
	expect_no_warning();
}

START_TEST(a_send_is_posted_before_the_connection)
{
	bool strict = catch_warnings(_i);
	struct rdma_cm_id *id = resolve(rdma_get_local_addr(new_listener(1)));

	equip(id, &a);
	ck_assert_int_eq(try_post(request(IBV_WR_RDMA_WRITE, 0)), strict ? EINVAL : 0);
	expect_warning("posted before the QP was connected");
	ok(rdma_connect(id, NULL));
	accept_with_b();
	if (!strict)
		expect_wc(&a, IBV_WC_SUCCESS);
}

static const struct {
	enum ibv_wr_opcode opcode;
	unsigned int right;
	const char *warning;
} accesses[] = {
	{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE, "Write: the QP's access flags" },
	{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ, "Read: the QP's access flags" },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC, "atomic: the QP's access flags" },
};

static void grant(struct end *end, unsigned int rights)
{
	ok(ibv_modify_qp(end->qp, &(struct ibv_qp_attr){ .qp_access_flags = rights },
			 IBV_QP_ACCESS_FLAGS));
}

START_TEST(the_qp_withholds_a_right)
{
	struct ibv_send_wr wr;
	bool strict = catch_warnings(_i % 2);

	setenv("SOFTRNIC_ACKED", "1", 1);
	join_by_cm();
	wr = request(accesses[_i / 2].opcode, 8);
	grant(&a, 0);
	grant(&b, accesses[_i / 2].right);
	post(&a, wr);
	expect_wc(&a, IBV_WC_SUCCESS);
	grant(&b, ALL_RIGHTS & ~accesses[_i / 2].right);
	exchange();
	expect_no_warning();
	post(&a, wr);
	expect_wc(&a, strict ? IBV_WC_REM_ACCESS_ERR : IBV_WC_SUCCESS);
	expect_warning(accesses[_i / 2].warning);
}

/* The second page of three has no file behind it. */
START_TEST(a_region_reaches_beyond_its_file)
{
	bool strict = catch_warnings(_i);
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	struct ibv_pd *pd = kept(ibv_alloc_pd(open_context()));
	char *memory = mmap(NULL, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int file = memfd_create("short", 0);

	ok(ftruncate(file, 1));
	ck_assert_ptr_eq(mmap(memory, 2 * page, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0),
			 memory);
	ck_assert_ptr_nonnull(kept(ibv_reg_mr(pd, memory, page, 0)));
	expect_no_warning();
	for (size_t pages = 2; pages <= 3; pages++) {
		if (strict)
			fails_with(!ibv_reg_mr(pd, memory, pages * page, 0), EFAULT);
		else
			ck_assert_ptr_nonnull(kept(ibv_reg_mr(pd, memory, pages * page, 0)));
	}
	expect_warning("beyond the end of a mapped file");
}

START_TEST(more_requests_come_than_the_backlog)
{
	bool strict = catch_warnings(_i);
	struct rdma_event_channel *own = rdma_create_event_channel();
	struct rdma_cm_id *listener = new_listener(1), *first, *second;
	struct rdma_cm_event *event;

	ok(rdma_migrate_id(listener, own));
	first = resolve(rdma_get_local_addr(listener));
	second = resolve(rdma_get_local_addr(listener));
	equip(first, &a);
	equip(second, &b);
	ok(rdma_connect(first, NULL));
	await_fd(own->fd);
	expect_no_warning();
	ok(rdma_connect(second, NULL));
	while (!count_in_stderr("more requests wait than its backlog allows"))
		ok(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){ 0 }));
	if (strict)
		ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_REJECTED), second);
	for (int i = 0; i < (strict ? 1 : 2); i++) {
		ok(rdma_get_cm_event(own, &event));
		kept(event->id);
		ok(rdma_ack_cm_event(event));
	}
	ck_assert(!readable(own->fd));
}

START_TEST(an_initiator_passes_its_qp_by_number)
{
	bool strict = catch_warnings(_i);
	struct rdma_cm_id *id = resolve(rdma_get_local_addr(new_listener(1)));

	open_end(&a, id->verbs);
	create_qp(&a);
	ck_assert_int_eq(state_of(a.qp), strict ? IBV_QPS_INIT : IBV_QPS_RESET);
	ok(rdma_connect(id, &(struct rdma_conn_param){ .qp_num = a.qp->qp_num }));
	accept_with_b();
	if (strict) {
		ck_assert_ptr_eq(await_cm_event(RDMA_CM_EVENT_ESTABLISHED), id);
		fails_with(rdma_establish(id) == -1, EINVAL);
	} else {
		await_cm_event(RDMA_CM_EVENT_CONNECT_RESPONSE);
		ok(rdma_establish(id));
		expect_warning("iWARP on Linux gives ESTABLISHED");
	}
	exchange();
}

/* The id never listens, so nothing can reach it. */
static struct rdma_cm_id *wildcard_id(void)
{
	struct rdma_cm_id *id = new_id();

	ok(rdma_bind_addr(id, (struct sockaddr *)&(struct sockaddr_in){ .sin_family = AF_INET }));
	ck_assert_uint_ne(rdma_get_src_port(id), 0);
	return id;
}

START_TEST(an_id_on_the_wildcard_has_no_device)
{
	bool strict = catch_warnings(_i);
	struct rdma_cm_id *id = wildcard_id();

	expect_no_warning();
	if (strict) {
		ck_assert(!id->verbs && !id->pd && !id->port_num);
	} else {
		ck_assert(id->pd && kept(ibv_alloc_pd(id->verbs)));
		expect_warning("id->verbs and id->pd are NULL");
	}
}

START_TEST(a_device_from_elsewhere_draws_no_warning)
{
	catch_warnings(_i);
	wildcard_id();
	join_by_cm();
	wildcard_id();
	ck_assert_ptr_nonnull(kept(ibv_alloc_pd(a.context)));
	expect_no_warning();
}

START_TEST(a_child_of_a_wildcard_server_draws_no_warning)
{
	int status;
	pid_t child;

	catch_warnings(_i);
	wildcard_id();
	child = fork();
	if (!child)
		_exit(!rdma_get_devices(NULL));
	ck_assert(waitpid(child, &status, 0) == child && !status);
	expect_no_warning();
}

START_TEST(the_gid_has_a_type)
{
	bool strict = catch_warnings(_i);
	struct ibv_gid_entry entry;

	ok(ibv_query_gid_ex(kept(open_context()), 1, 0, &entry, 0));
	ck_assert_uint_eq(entry.gid_type, strict ? IBV_GID_TYPE_IB : IBV_GID_TYPE_ROCE_V2);
}

/* A strict device refuses every QP that names its peer, so this has no second run. */
START_TEST(required_attributes_are_left_out)
{
	catch_warnings(false);
	open_ends();
	ok(move_to(a.qp, IBV_QPS_INIT));
	ok(move_to(a.qp, IBV_QPS_RESET));
	expect_no_warning();
	join_ends();
	exchange();
	expect_warning("lack attributes that InfiniBand and RoCE require");
}

TCase *leniency_tests(void)
{
	TCase *tests = tcase_create("leniency");

	tcase_add_loop_test(tests, unsignalled_requests_fill_the_queue, 0, 2);
	tcase_add_loop_test(tests, a_polled_completion_frees_the_places_before_it, 0, 2);
	tcase_add_loop_test(tests, a_send_is_posted_before_the_connection, 0, 2);
	tcase_add_loop_test(tests, the_qp_withholds_a_right, 0, 6);
	tcase_add_loop_test(tests, a_region_reaches_beyond_its_file, 0, 2);
	tcase_add_loop_test(tests, more_requests_come_than_the_backlog, 0, 2);
	tcase_add_loop_test(tests, an_initiator_passes_its_qp_by_number, 0, 2);
	tcase_add_loop_test(tests, an_id_on_the_wildcard_has_no_device, 0, 2);
	tcase_add_loop_test(tests, a_device_from_elsewhere_draws_no_warning, 0, 2);
	tcase_add_loop_test(tests, a_child_of_a_wildcard_server_draws_no_warning, 0, 2);
	tcase_add_loop_test(tests, the_gid_has_a_type, 0, 2);
	tcase_add_test(tests, required_attributes_are_left_out);
	return tests;
}
