/* SPDX-License-Identifier: BSD-2-Clause */
#include "fixture.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

struct end a, b;

void *kept(void *object)
{
	static void *volatile objects[4096];
	static size_t count;

	ck_assert_uint_lt(count, sizeof(objects) / sizeof(*objects));
	return objects[count++] = object;
}

struct ibv_context *open_context(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;

	ck_assert_msg(devices && devices[0], "no device: this needs `softrnic run`");
	context = ibv_open_device(devices[0]);
	ck_assert_ptr_nonnull(context);
	ibv_free_device_list(devices);
	return context;
}

void open_end(struct end *end, struct ibv_context *context)
{
	struct ibv_cq_init_attr_ex cq = { .cqe = 4 * DEPTH,
					  .cq_context = end,
					  .wc_flags = IBV_WC_STANDARD_FLAGS };

	*end = (struct end){ .context = context, .pd = ibv_alloc_pd(context) };
	cq.channel = end->channel = ibv_create_comp_channel(context);
	end->cq_ex = ibv_create_cq_ex(context, &cq);
	end->cq = ibv_cq_ex_to_cq(end->cq_ex);
	end->mr = ibv_reg_mr(end->pd, end->bytes, BUFFER_SIZE, ALL_RIGHTS);
	ck_assert(end->channel && end->cq && end->mr);
	end->sge = (struct ibv_sge){ (uintptr_t)end->bytes, BUFFER_SIZE, end->mr->lkey };
}

struct ibv_qp_init_attr qp_wanted(struct end *end)
{
	return (struct ibv_qp_init_attr){
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = { DEPTH, DEPTH, 2, 2, 64 },
		.qp_type = IBV_QPT_RC,
	};
}

void create_qp(struct end *end)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = qp_wanted(end).cap,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
		.send_ops_flags = IBV_QP_EX_WITH_TSO - 1,
	};

	end->qp = ibv_create_qp_ex(end->context, &init);
	ck_assert_ptr_nonnull(end->qp);
}

int move_to(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE);
}

void move_to_rtr(struct ibv_qp *qp, uint32_t peer_qp_num)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .dest_qp_num = peer_qp_num,
				    .min_rnr_timer = 12 };

	ok(move_to(qp, IBV_QPS_INIT));
	ok(ibv_modify_qp(qp, &attr,
			 IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_MIN_RNR_TIMER));
}

void move_to_rts(struct ibv_qp *qp, uint8_t rnr_retry)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .rnr_retry = rnr_retry };

	ok(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_RNR_RETRY));
}

enum ibv_qp_state state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ok(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void open_ends(void)
{
	open_end(&a, open_context());
	open_end(&b, open_context());
	create_qp(&a);
	create_qp(&b);
}

void join_ends(void)
{
	move_to_rtr(a.qp, b.qp->qp_num);
	move_to_rtr(b.qp, a.qp->qp_num);
	move_to_rts(a.qp, 7);
	move_to_rts(b.qp, 7);
}

void close_ends(void)
{
	ok(ibv_close_device(a.context));
	ok(ibv_close_device(b.context));
}

void post_recv(struct end *end, uint64_t wr_id)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = wr_id, .sg_list = &end->sge, .num_sge = 1 };

	ok(ibv_post_recv(end->qp, &wr, &bad));
}

struct ibv_send_wr request(enum ibv_wr_opcode opcode, uint32_t length)
{
	static struct ibv_sge sge;
	struct ibv_send_wr wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED
	};

	sge = a.sge;
	sge.length = length;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		wr.wr.atomic.remote_addr = b.sge.addr;
		wr.wr.atomic.rkey = b.sge.lkey;
	} else {
		wr.wr.rdma.remote_addr = b.sge.addr;
		wr.wr.rdma.rkey = b.sge.lkey;
	}
	return wr;
}

void post(struct end *end, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	ok(ibv_post_send(end->qp, &wr, &bad));
}

struct ibv_wc next_wc(struct end *end)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(end->cq, 1, &wc)))
		sched_yield();
	ck_assert_int_eq(count, 1);
	return wc;
}

struct ibv_wc expect_wc(struct end *end, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_wc(end);

	ck_assert_msg(wc.status == status, "%s got '%s' for opcode %d, not '%s'",
		      end == &a ? "a" : "b", ibv_wc_status_str(wc.status), wc.opcode,
		      ibv_wc_status_str(status));
	return wc;
}

void expect_async(struct end *end, enum ibv_event_type type, const void *element)
{
	struct ibv_async_event event;

	ok(ibv_get_async_event(end->context, &event));
	ck_assert_str_eq(ibv_event_type_str(event.event_type), ibv_event_type_str(type));
	ck_assert_ptr_eq(event.element.qp, element);
	ibv_ack_async_event(&event);
}

void exchange(void)
{
	a.word++;
	post_recv(&b, 0);
	post(&a, request(IBV_WR_SEND, 8));
	expect_wc(&a, IBV_WC_SUCCESS);
	ck_assert_uint_eq(expect_wc(&b, IBV_WC_SUCCESS).byte_len, 8);
	ck_assert_uint_eq(b.word, a.word);
}

static int socket_option(int fd, int name)
{
	int value = -1;

	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

int count_connections(void)
{
	DIR *folder = opendir("/proc/self/fd");
	struct dirent *entry;
	int count = 0;

	if (!folder)
		abort();
	while ((entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		count += fd > STDERR_FILENO && socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP &&
			 socket_option(fd, SO_ACCEPTCONN) == 0;
	}
	closedir(folder);
	return count;
}

bool readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}

void await_fd(int fd)
{
	ck_assert_int_eq(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1), 1);
}

void set_nonblocking(int fd)
{
	ok(fcntl(fd, F_SETFL, O_NONBLOCK));
}

int main(void)
{
	TCase *cases[] = { roce_cm_tests(),  roce_ending_tests(), roce_qp_tests(),
			   object_tests(),   work_tests(),	  by_number_tests(),
			   cm_tests(),	     process_tests(),	  teardown_tests(),
			   sysfs_tests(),    descriptor_tests(),  endurance_tests(),
			   as_linux_tests(), leniency_tests(),	  own_peer_tests(),
			   port_tests(),     newer_tests(),	  memory_tests(),
			   signal_tests(),   thread_tests(),	  ucx_tests(),
			   udp_tests(),	     datagram_tests() };
	Suite *suite = suite_create("preload");
	SRunner *runner = srunner_create(suite);
	int failed;

	for (size_t i = 0; i < sizeof(cases) / sizeof(TCase *); i++) {
		tcase_set_timeout(cases[i], 120);
		suite_add_tcase(suite, cases[i]);
	}
	/* Most of these tests do without rdma_cm. */
	setenv("SOFTRNIC_NO_WARNINGS", "1", 1);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed != 0;
}
