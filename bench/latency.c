/* SPDX-License-Identifier: BSD-2-Clause */
/* Ping-pongs on one connection, in the manner of ib_send_lat and ib_write_lat. */
#include "node.h"

#define BULK_DEPTH 8
/* A Write's last byte counts from 1 to TURN_STOP - 1, and round again. */
#define TURN_STOP 255

struct game {
	struct node node;
	struct rnic_qp *qp;
	uint8_t turn;
};

static void post_bulk(const struct node *node, struct rnic_qp *qp)
{
	node_post(node, qp, RNIC_WR_RDMA_WRITE, BULK_SIZE, RNIC_SEND_SIGNALED);
}

/* Returns the message's length. Any bulk Write that completes meanwhile is replaced. */
static uint32_t await_message(const struct game *game)
{
	struct rnic_wc wc;

	for (;;) {
		if (!poll_cq(game->node.cq, 1, &wc))
			continue;
		if (wc.opcode == RNIC_WC_RECV)
			return wc.byte_len;
		if (wc.opcode == RNIC_WC_RDMA_WRITE)
			post_bulk(&game->node, qp_of(&wc));
	}
}

/* The receive for the message after next is posted while this one is on its way. */
static void send_message(const struct game *game, uint32_t size)
{
	node_post(&game->node, game->qp, RNIC_WR_SEND, size, RNIC_SEND_SIGNALED);
	node_post_recv(&game->node, game->qp);
}

static void send_round_trip(void *context)
{
	const struct game *game = context;

	send_message(game, game->node.bench->size);
	await_message(game);
}

double send_latency(const struct bench *bench)
{
	struct game game;
	double latency;

	node_open(&game.node, bench);
	for (uint32_t i = 0; i < bench->connections; i++)
		game.qp = node_connect_used(&game.node, game.node.cq);
	if (bench->bulk) {
		struct rnic_qp *bulk = node_connect(&game.node, game.node.cq, BULK_DEPTH);

		for (int i = 0; i < BULK_DEPTH && !bench->server; i++)
			post_bulk(&game.node, bulk);
	}
	meet(bench);
	if (bench->server) {
		while (await_message(&game))
			send_message(&game, bench->size);
		return 0;
	}
	latency = time_round_trips(bench, send_round_trip, &game);
	send_message(&game, 0);
	return latency;
}

static void write_turn(const struct game *game)
{
	const struct node *node = &game->node;

	node->out[node->bench->size - 1] = game->turn;
	node_post(node, game->qp, RNIC_WR_RDMA_WRITE, node->bench->size, RNIC_SEND_SIGNALED);
	spin_for(node->cq, RNIC_WC_RDMA_WRITE);
}

/* Makes no call: the library has to place the Write by itself. */
static uint8_t await_change(const struct game *game, uint8_t old)
{
	const volatile uint8_t *last = &game->node.in[game->node.bench->size - 1];

	while (*last == old)
		continue;
	return *last;
}

static void write_round_trip(void *context)
{
	struct game *game = context;
	uint8_t old = game->turn;

	game->turn = old % (TURN_STOP - 1) + 1;
	write_turn(game);
	await_change(game, old);
}

double write_latency(const struct bench *bench)
{
	struct game game = { .turn = 0 };
	double latency;

	node_open(&game.node, bench);
	game.qp = node_connect(&game.node, game.node.cq, IDLE_DEPTH);
	meet(bench);
	if (bench->server) {
		while ((game.turn = await_change(&game, game.turn)) != TURN_STOP)
			write_turn(&game);
		return 0;
	}
	latency = time_round_trips(bench, write_round_trip, &game);
	game.turn = TURN_STOP;
	write_turn(&game);
	return latency;
}
