/* SPDX-License-Identifier: BSD-2-Clause */
/* Ping-pongs on one connection, in the manner of ib_send_lat and ib_write_lat. */
#include "node.h"

#define BULK_DEPTH 8
/* A Write's last byte counts from 1 to TURN_STOP - 1, and round again. */
#define TURN_STOP 255

struct ping_pong {
	struct node node;
	struct rnic_qp *qp;
	uint8_t turn;
};

static void post_bulk(const struct node *node, struct rnic_qp *qp)
{
	node_post(node, qp, RNIC_WR_RDMA_WRITE, BULK_SIZE, RNIC_SEND_SIGNALED);
}

/* Returns the message's length. Any bulk Write that completes meanwhile is replaced. */
static uint32_t await_message(const struct ping_pong *ping_pong)
{
	struct rnic_wc wc;

	for (;;) {
		if (!poll_cq(ping_pong->node.cq, 1, &wc))
			continue;
		if (wc.opcode == RNIC_WC_RECV)
			return wc.byte_len;
		if (wc.opcode == RNIC_WC_RDMA_WRITE)
			post_bulk(&ping_pong->node, qp_of(&wc));
	}
}

/* The receive for the message after next is posted while this one is on its way. */
static void send_message(const struct ping_pong *ping_pong, uint32_t size)
{
	node_post(&ping_pong->node, ping_pong->qp, RNIC_WR_SEND, size, RNIC_SEND_SIGNALED);
	node_post_recv(&ping_pong->node, ping_pong->qp);
}

static void send_round_trip(void *context)
{
	const struct ping_pong *ping_pong = context;

	send_message(ping_pong, ping_pong->node.bench->size);
	await_message(ping_pong);
}

double send_latency(const struct bench *bench)
{
	struct ping_pong ping_pong;
	double latency;

	node_open(&ping_pong.node, bench);
	for (uint32_t i = 0; i < bench->connections; i++)
		ping_pong.qp = node_connect_used(&ping_pong.node, ping_pong.node.cq);
	if (bench->bulk) {
		struct rnic_qp *bulk = node_connect(&ping_pong.node, ping_pong.node.cq, BULK_DEPTH);

		for (int i = 0; i < BULK_DEPTH && !bench->server; i++)
			post_bulk(&ping_pong.node, bulk);
	}
	meet(bench);
	if (bench->server) {
		while (await_message(&ping_pong))
			send_message(&ping_pong, bench->size);
		return 0;
	}
	latency = time_round_trips(bench, send_round_trip, &ping_pong);
	send_message(&ping_pong, 0);
	return latency;
}

static void write_turn(const struct ping_pong *ping_pong)
{
	const struct node *node = &ping_pong->node;

	node->out[node->bench->size - 1] = ping_pong->turn;
	node_post(node, ping_pong->qp, RNIC_WR_RDMA_WRITE, node->bench->size, RNIC_SEND_SIGNALED);
	spin_for(node->cq, RNIC_WC_RDMA_WRITE);
}

/* Spins on memory and makes no call, so the library has to place the Write by itself. */
static uint8_t await_change(const struct ping_pong *ping_pong, uint8_t old)
{
	const volatile uint8_t *last = &ping_pong->node.in[ping_pong->node.bench->size - 1];

	while (*last == old)
		continue;
	return *last;
}

static void write_round_trip(void *context)
{
	struct ping_pong *ping_pong = context;
	uint8_t old = ping_pong->turn;

	ping_pong->turn = old % (TURN_STOP - 1) + 1;
	write_turn(ping_pong);
	await_change(ping_pong, old);
}

double write_latency(const struct bench *bench)
{
	struct ping_pong ping_pong = { .turn = 0 };
	double latency;

	node_open(&ping_pong.node, bench);
	ping_pong.qp = node_connect(&ping_pong.node, ping_pong.node.cq, IDLE_DEPTH);
	meet(bench);
	if (bench->server) {
		while ((ping_pong.turn = await_change(&ping_pong, ping_pong.turn)) != TURN_STOP)
			write_turn(&ping_pong);
		return 0;
	}
	latency = time_round_trips(bench, write_round_trip, &ping_pong);
	ping_pong.turn = TURN_STOP;
	write_turn(&ping_pong);
	return latency;
}
