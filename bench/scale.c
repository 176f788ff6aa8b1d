/* SPDX-License-Identifier: BSD-2-Clause */
/* Many connections and many regions: what they cost when busy, when new and when idle. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "node.h"

/* The library needs this long to notice that its program has stopped calling it. */
#define SETTLE_SECONDS 0.25

struct pool {
	struct node node;
	struct rnic_qp **qps;
	struct rnic_mr **mrs;
};

static void send_and_expect(const struct node *node, struct rnic_qp *qp)
{
	node_post(node, qp, RNIC_WR_SEND, node->bench->size, RNIC_SEND_SIGNALED);
	node_post_recv(node, qp);
}

/* Keeps one message in flight on every connection. */
static uint64_t ping_all(void *context, double deadline)
{
	const struct pool *pool = context;
	const struct node *node = &pool->node;
	uint64_t sent = 0, answered = 0;
	struct rnic_wc wc[64];

	while (sent < node->bench->connections)
		send_and_expect(node, pool->qps[sent++]);
	while (answered < sent) {
		int count = poll_cq(node->cq, ARRAY_SIZE(wc), wc);
		bool again = count && now() < deadline;

		for (int i = 0; i < count; i++) {
			if (wc[i].opcode != RNIC_WC_RECV)
				continue;
			answered++;
			sent += again;
			if (again)
				send_and_expect(node, qp_of(&wc[i]));
		}
	}
	return answered;
}

/* Answers every message until an empty one comes. */
static void echo_all(const struct node *node)
{
	struct rnic_wc wc[64];

	for (;;) {
		int count = poll_cq(node->cq, ARRAY_SIZE(wc), wc);

		for (int i = 0; i < count; i++) {
			if (wc[i].opcode != RNIC_WC_RECV)
				continue;
			if (!wc[i].byte_len)
				return;
			send_and_expect(node, qp_of(&wc[i]));
		}
	}
}

double ping_pong_rate(const struct bench *bench)
{
	struct pool pool = { .qps = (void *)make_buffer(bench->connections * sizeof(void *), 0) };
	double rate;

	node_open(&pool.node, bench);
	for (uint32_t i = 0; i < bench->connections; i++)
		pool.qps[i] = node_connect_used(&pool.node, pool.node.cq);
	meet(bench);
	if (bench->server) {
		echo_all(&pool.node);
		return 0;
	}
	rate = time_rate(bench, ping_all, &pool);
	node_post(&pool.node, pool.qps[0], RNIC_WR_SEND, 0, 0);
	return rate;
}

/* Makes a QP, connects it, and destroys both. Private data marks the last connection. */
static bool connect_once(const struct node *node, bool last)
{
	struct rnic_conn_param param = { .private_data = "", .private_data_len = last };
	struct rnic_qp *qp = node_create_qp(node, node->cq, IDLE_DEPTH);
	struct rnic_id *id = node_new_id(node);
	struct rnic_id_attr attr;

	if (node->bench->server) {
		check(rnic_query_id(id, &attr));
		last = attr.private_data_len;
		check(rnic_accept(id, qp, NULL));
	} else {
		check(rnic_connect(id, qp, &param));
	}
	check(rnic_destroy_id(id));
	check(rnic_destroy_qp(qp));
	return !last;
}

static uint64_t connect_often(void *context, double deadline)
{
	uint64_t count = 1;

	while (connect_once(context, false) && now() < deadline)
		count++;
	return count;
}

double connect_rate(const struct bench *bench)
{
	struct node node;
	double rate;

	node_open(&node, bench);
	rate = bench->server ? 0 : time_rate(bench, connect_often, &node);
	while (connect_once(&node, true))
		continue;
	return rate;
}

static void register_region(const struct pool *pool, uint32_t index)
{
	check(rnic_reg_mr(pool->node.pd, pool->node.in, pool->node.bench->size,
			  RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE, &pool->mrs[index]));
}

/* Replaces regions in a scattered order. */
static uint64_t replace_regions(void *context, double deadline)
{
	const struct pool *pool = context;
	uint64_t count = 0;

	do {
		uint32_t index = count * 2654435761U % pool->node.bench->regions;

		check(rnic_dereg_mr(pool->mrs[index]));
		register_region(pool, index);
	} while (++count % 64 || now() < deadline);
	return count;
}

double register_rate(const struct bench *bench)
{
	struct pool pool = { .mrs = (void *)make_buffer(bench->regions * sizeof(void *), 0) };

	node_open(&pool.node, bench);
	if (bench->server)
		return 0;
	for (uint32_t i = 0; i < bench->regions; i++)
		register_region(&pool, i);
	return time_rate(bench, replace_regions, &pool);
}

/* Returns a field of /proc/self/status, in bytes. */
static double process_status(const char *field)
{
	FILE *file = fopen("/proc/self/status", "r");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, field, strlen(field)) == 0) {
			fclose(file);
			return strtod(line + strlen(field), NULL) * 1024;
		}
	}
	die("/proc/self/status has no %s", field);
}

/* Each connection has its own CQ and a full receive queue, and has carried a message each way. */
static void add_idle_connections(const struct node *node, uint32_t count)
{
	struct rnic_cq_attr attr = { .depth = 2 * IDLE_DEPTH };

	while (count--) {
		struct rnic_cq *cq;
		struct rnic_qp *qp;

		check(rnic_create_cq(node->device, &attr, &cq));
		qp = node_connect_used(node, cq);
		for (int i = 1; i < IDLE_DEPTH; i++)
			node_post_recv(node, qp);
	}
}

/* Counts memory that was allocated, touched or not, in whichever process needs more. */
double idle_memory(const struct bench *bench)
{
	double allocated, resident;
	struct node node;

	node_open(&node, bench);
	/* The first connections pay for what all share, such as the library's thread. */
	add_idle_connections(&node, 16);
	allocated = process_status("VmData:");
	resident = process_status("VmRSS:");
	add_idle_connections(&node, bench->connections);
	allocated = process_status("VmData:") - allocated;
	resident = process_status("VmRSS:") - resident;
	return larger_of_both(bench, max(allocated, resident) / bench->connections);
}

/* One process may not have descriptors enough for all the idle connections that a run wants. */
double idle_hold(const struct bench *bench)
{
	struct node node;

	node_open(&node, bench);
	add_idle_connections(&node, bench->connections);
	if (bench->server)
		return 0;
	puts("");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}

/* The server waits inside the library, and the client outside it. */
static void rest(const struct node *node, double seconds)
{
	long ms = (long)(seconds * 1000) + 1;
	struct rnic_wc wc;

	if (node->bench->server)
		check(rnic_wait_cq(node->cq, 1, &wc, (int)ms));
	else
		nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
}

/*
 * Counts the times that any thread went to sleep, less the one sleep that we asked for. Each
 * millisecond of CPU time counts as a wake-up too.
 */
double idle_wakeups(const struct bench *bench)
{
	struct rusage before, after;
	struct node node;
	long count, busy_ms;
	clock_t cpu;

	node_open(&node, bench);
	add_idle_connections(&node, bench->connections);
	meet(bench);
	rest(&node, SETTLE_SECONDS);
	getrusage(RUSAGE_SELF, &before);
	cpu = clock();
	rest(&node, bench->seconds);
	busy_ms = (clock() - cpu) / (CLOCKS_PER_SEC / 1000);
	getrusage(RUSAGE_SELF, &after);
	count = after.ru_nvcsw - before.ru_nvcsw - 1;
	return larger_of_both(bench, (double)max(count, busy_ms) / bench->seconds);
}
