/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An ordinary libibverbs program, for `softrnic run`, that connects many QPs without rdma_cm.
 *
 *   many-qps churn CYCLES     prints the speed of the last tenth of the cycles over the first's
 *   many-qps all-to-all QPS   prints the microseconds of CPU time that each QP costs
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROCESSES 16
#define SOFT_LIMIT 1024

#define must(condition)                                                           \
	do {                                                                      \
		if (!(condition)) {                                               \
			fprintf(stderr, "%s: %s\n", #condition, strerror(errno)); \
			exit(1);                                                  \
		}                                                                 \
	} while (0)

struct target {
	uint64_t address;
	uint32_t rkey;
};

/* The processes of all-to-all share this. */
struct board {
	pthread_barrier_t barrier;
	struct target targets[PROCESSES];
	uint32_t qp_nums[];
};

static struct ibv_context *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_mr *mr;
static uint64_t words[2];

static struct target open_device(int cqe)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	must(list && *list && (context = ibv_open_device(*list)));
	must(pd = ibv_alloc_pd(context));
	must(channel = ibv_create_comp_channel(context));
	must(cq = ibv_create_cq(context, cqe, NULL, channel, 0));
	must(mr = ibv_reg_mr(pd, words, sizeof(words),
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	ibv_free_device_list(list);
	return (struct target){ (uintptr_t)&words[1], mr->rkey };
}

static struct ibv_qp *create_qp(void)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 4, 4, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = IBV_ACCESS_REMOTE_WRITE };
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	must(qp);
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS));
	return qp;
}

static void connect_qp(struct ibv_qp *qp, uint32_t peer)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .path_mtu = IBV_MTU_1024,
				    .dest_qp_num = peer,
				    .ah_attr = { .dlid = 1, .port_num = 1 },
				    .min_rnr_timer = 12,
				    .timeout = 14,
				    .retry_cnt = 7,
				    .rnr_retry = 7 };

	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void post_write(struct ibv_qp *qp, struct target to)
{
	struct ibv_sge sge = { (uintptr_t)words, sizeof(words[0]), mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.rdma = { to.address, to.rkey } };

	must(!ibv_post_send(qp, &wr, &bad));
}

static int poll_once(void)
{
	struct ibv_wc wc;
	int count = ibv_poll_cq(cq, 1, &wc);

	must(count >= 0 && (!count || wc.status == IBV_WC_SUCCESS));
	return count;
}

/* This sleeps, since spinning would count as CPU time. */
static void await_completion(void)
{
	struct ibv_cq *notified;
	void *unused;

	while (!poll_once()) {
		must(!ibv_req_notify_cq(cq, 0));
		if (poll_once())
			return;
		must(!ibv_get_cq_event(channel, &notified, &unused));
		ibv_ack_cq_events(cq, 1);
	}
}

static double time_cycles(size_t cycles, struct target to)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (size_t i = 0; i < cycles; i++) {
		struct ibv_qp *a = create_qp(), *b = create_qp();

		connect_qp(a, b->qp_num);
		connect_qp(b, a->qp_num);
		post_write(a, to);
		while (!poll_once())
			continue;
		must(!ibv_destroy_qp(a) && !ibv_destroy_qp(b));
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

static double churn(size_t cycles)
{
	struct target to = open_device(4);
	size_t tenth = (cycles + 9) / 10;
	double first = time_cycles(tenth, to);

	time_cycles(8 * tenth, to);
	return first / time_cycles(tenth, to);
}

/* A process has @each QPs for every other. They lie in the order of its peers, itself left out. */
static void take_part(struct board *board, size_t self, size_t each)
{
	size_t count = (PROCESSES - 1) * each;
	struct ibv_qp **qps = calloc(count, sizeof(struct ibv_qp *));

	must(qps && !prctl(PR_SET_PDEATHSIG, SIGKILL));
	board->targets[self] = open_device((int)count);
	for (size_t i = 0; i < count; i++) {
		qps[i] = create_qp();
		board->qp_nums[self * count + i] = qps[i]->qp_num;
	}
	pthread_barrier_wait(&board->barrier);
	for (size_t i = 0; i < count; i++) {
		size_t peer = i / each + (i / each >= self);
		size_t place_there = (self - (self > peer)) * each + i % each;

		connect_qp(qps[i], board->qp_nums[peer * count + place_there]);
		post_write(qps[i], board->targets[peer]);
	}
	for (size_t i = 0; i < count; i++)
		await_completion();
	pthread_barrier_wait(&board->barrier);
	for (size_t i = 0; i < count; i++)
		must(!ibv_destroy_qp(qps[i]));
	free(qps);
	exit(0);
}

static double all_to_all(size_t wanted)
{
	size_t pairs = (size_t)PROCESSES * (PROCESSES - 1), each = (wanted + pairs - 1) / pairs;
	struct board *board = mmap(NULL, sizeof(*board) + pairs * each * sizeof(uint32_t),
				   PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_t shared;
	struct rlimit limit;
	struct rusage used;
	int status;

	must(board != MAP_FAILED && !getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = SOFT_LIMIT;
	must(!setrlimit(RLIMIT_NOFILE, &limit));
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	must(!pthread_barrier_init(&board->barrier, &shared, PROCESSES));
	for (size_t i = 0; i < PROCESSES; i++) {
		pid_t child = fork();

		must(child >= 0);
		if (!child)
			take_part(board, i, each);
	}
	while (wait(&status) > 0)
		if (status)
			exit(1);
	getrusage(RUSAGE_CHILDREN, &used);
	return (1e6 * (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
		(double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec)) /
	       (double)(pairs * each);
}

int main(int argc, char **argv)
{
	size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

	if (count && !strcmp(argv[1], "churn"))
		return printf("%g\n", churn(count)) < 0;
	if (count && !strcmp(argv[1], "all-to-all"))
		return printf("%g\n", all_to_all(count)) < 0;
	fprintf(stderr, "usage: many-qps churn CYCLES | all-to-all QPS\n");
	return 2;
}
