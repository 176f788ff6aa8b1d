/* SPDX-License-Identifier: BSD-2-Clause */
/* Threads that share one device, each of which plays ping-pong between two QPs on its own CQ. */
#include <pthread.h>

#include "node.h"

#define MAX_THREADS 2

struct player {
	struct node node; /* All have one device and PD, but each has its own CQ and buffers. */
	struct rnic_qp *qps[2];
	pthread_t thread;
	int cpu;
	double rate;
};

static pthread_barrier_t start;

static void *accept_one(void *argument)
{
	struct player *player = argument;
	struct rnic_id *id;

	check(rnic_get_request(player->node.listener, &id, -1));
	check(rnic_accept(id, player->qps[1], NULL));
	return NULL;
}

static void connect_pair(struct player *player)
{
	const struct node *node = &player->node;

	for (int i = 0; i < 2; i++) {
		player->qps[i] = node_create_qp(node, node->cq, IDLE_DEPTH);
		node_post_recv(node, player->qps[i]);
	}
	if (pthread_create(&player->thread, NULL, accept_one, player))
		die("cannot start a thread");
	check(rnic_connect(node_new_id(node), player->qps[0], NULL));
	pthread_join(player->thread, NULL);
}

static uint64_t play(void *context, double deadline)
{
	const struct player *player = context;
	const struct node *node = &player->node;
	uint64_t count = 0;

	do {
		struct rnic_wc wc;

		node_post(node, player->qps[count % 2], RNIC_WR_SEND, node->bench->size,
			  RNIC_SEND_SIGNALED);
		wc = spin_for(node->cq, RNIC_WC_RECV);
		node_post_recv(node, qp_of(&wc));
	} while (++count % 16 || now() < deadline);
	return count;
}

static void *run_player(void *argument)
{
	struct player *player = argument;

	pin_thread(player->cpu);
	pthread_barrier_wait(&start);
	player->rate = time_rate(player->node.bench, play, player);
	return NULL;
}

/* The server's process takes no part, and its core goes to the second thread. */
double threads_rate(const struct bench *bench)
{
	struct player players[MAX_THREADS];
	struct node node;
	double rate = 0;

	if (bench->server)
		return 0;
	node_open_alone(&node, bench);
	node_listen(&node);
	pthread_barrier_init(&start, NULL, bench->threads);
	for (uint32_t i = 0; i < bench->threads; i++) {
		players[i] = (struct player){ .node = node, .cpu = bench->cpus[i] };
		node_make_queue_and_buffers(&players[i].node);
		connect_pair(&players[i]);
	}
	for (uint32_t i = 0; i < bench->threads; i++)
		if (pthread_create(&players[i].thread, NULL, run_player, &players[i]))
			die("cannot start a thread");
	for (uint32_t i = 0; i < bench->threads; i++) {
		pthread_join(players[i].thread, NULL);
		rate += players[i].rate;
	}
	return rate;
}
