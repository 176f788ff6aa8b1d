/* SPDX-License-Identifier: BSD-2-Clause */
/* These tests are an ordinary libibverbs and librdmacm program, started by `softrnic run`. */
#ifndef TEST_PRELOAD_FIXTURE_H
#define TEST_PRELOAD_FIXTURE_H

#include <check.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>

#define BUFFER_SIZE 4096
#define DEPTH 80
#define ALL_RIGHTS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND)

#define ok(call) ck_assert_int_eq(call, 0)
#define fails_with(failed, code)                                                     \
	do {                                                                         \
		errno = 0;                                                           \
		bool did = (failed);                                                 \
		int got = errno;                                                     \
		ck_assert_msg(did &&got == (code), "%s: errno is %d", #failed, got); \
	} while (0)

/* One end of a connection, with everything of its own. */
struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq_ex *cq_ex;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct ibv_sge sge; /* the whole buffer */
	union {
		char bytes[BUFFER_SIZE];
		uint64_t word;
	};
};

extern struct end a, b;

/* Returns @object, which the test never destroys, and which a leak checker is not to report. */
void *kept(void *object);
struct ibv_context *open_context(void);
/* All but the QP. */
void open_end(struct end *end, struct ibv_context *context);
struct ibv_qp_init_attr qp_wanted(struct end *end);
void create_qp(struct end *end);

int move_to(struct ibv_qp *qp, enum ibv_qp_state state);
void move_to_rtr(struct ibv_qp *qp, uint32_t peer_qp_num);
void move_to_rts(struct ibv_qp *qp, uint8_t rnr_retry);
enum ibv_qp_state state_of(struct ibv_qp *qp);

/* Fixtures for a and b: two contexts with a QP each, and then connected without rdma_cm. */
void open_ends(void);
void join_ends(void);
void close_ends(void);

void post_recv(struct end *end, uint64_t wr_id);
/* A signalled request for the first @length bytes of a's and b's buffers. */
struct ibv_send_wr request(enum ibv_wr_opcode opcode, uint32_t length);
void post(struct end *end, struct ibv_send_wr wr);
struct ibv_wc next_wc(struct end *end);
struct ibv_wc expect_wc(struct end *end, enum ibv_wc_status status);
void expect_async(struct end *end, enum ibv_event_type type, const void *element);
/* A Send from a to b. */
void exchange(void);

/* Counts the process's TCP sockets that do not listen. */
int count_connections(void);
bool readable(int fd);
void await_fd(int fd);
void set_nonblocking(int fd);

TCase *as_linux_tests(void);
TCase *cm_tests(void);
TCase *by_number_tests(void);
TCase *datagram_tests(void);
TCase *descriptor_tests(void);
TCase *memory_tests(void);
TCase *newer_tests(void);
TCase *endurance_tests(void);
TCase *leniency_tests(void);
TCase *object_tests(void);
TCase *own_peer_tests(void);
TCase *port_tests(void);
TCase *process_tests(void);
TCase *roce_cm_tests(void);
TCase *roce_ending_tests(void);
TCase *roce_qp_tests(void);
TCase *signal_tests(void);
TCase *sysfs_tests(void);
TCase *teardown_tests(void);
TCase *thread_tests(void);
TCase *ucx_tests(void);
TCase *udp_tests(void);
TCase *work_tests(void);

#endif
