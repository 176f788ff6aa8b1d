/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: faulty FAULT [mended]
 *
 * Small programs that work on InfiniBand, or by luck, and not on iWARP hardware. Each connects to
 * itself and moves one word. It exits with 0 if the word arrives, or else prints what failed.
 */
#include <rdma/rdma_verbs.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORD UINT64_C(0x0123456789abcdef)
#define READ_DEPTH 2
#define RIGHTS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

#define must(success) ((success) ? (void)0 : give_up(#success, strerror(errno)))

static struct end {
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint64_t word;
} client, server;

static struct rdma_event_channel *channel;
static struct rdma_cm_id *listener;
static struct ibv_pd *pd;
static bool mended;

static _Noreturn void give_up(const char *what, const char *why)
{
	printf("%s: %s\n", what, why);
	exit(1);
}

static struct rdma_cm_id *await_event(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	must(!rdma_get_cm_event(channel, &event));
	if (event->event != type)
		give_up("event", rdma_event_str(event->event));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void equip(struct end *end)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 2, NULL, NULL, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, 1, 2, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	end->cq = cq;
	end->mr = ibv_reg_mr(pd, &end->word, sizeof(end->word), RIGHTS);
	if (end->id)
		must(!rdma_create_qp(end->id, pd, &init));
	end->qp = end->id ? end->id->qp : ibv_create_qp(pd, &init);
	must(end->mr && end->qp);
}

static void connect_by_cm(void)
{
	struct sockaddr_in loopback = { .sin_family = AF_INET,
					.sin_addr = { htonl(INADDR_LOOPBACK) } };

	channel = rdma_create_event_channel();
	must(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	must(!rdma_bind_addr(listener, (struct sockaddr *)&loopback) && !rdma_listen(listener, 1));
	must(!rdma_create_id(channel, &client.id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(client.id, NULL, rdma_get_local_addr(listener), 1000));
	await_event(RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(client.id, 1000));
	await_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
	equip(&client);
	must(!rdma_connect(client.id, &(struct rdma_conn_param){ .initiator_depth = READ_DEPTH,
								 .responder_resources = 1 }));
	server.id = await_event(RDMA_CM_EVENT_CONNECT_REQUEST);
	equip(&server);
	must(!rdma_accept(server.id, NULL));
	await_event(RDMA_CM_EVENT_ESTABLISHED);
	await_event(RDMA_CM_EVENT_ESTABLISHED);
}

static void aim(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .path_mtu = IBV_MTU_1024,
				    .dest_qp_num = peer->qp_num };

	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_PATH_MTU |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	attr.max_rd_atomic = READ_DEPTH;
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN |
				    IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT));
}

static void post_receive(struct end *end)
{
	struct ibv_sge sge = { (uintptr_t)&end->word, sizeof(end->word), end->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	must(!ibv_post_recv(end->qp, &wr, &bad));
}

/* The end's word, in one piece or two. A Read is of the server's word. */
static void post(struct end *end, enum ibv_wr_opcode opcode, int pieces)
{
	uint32_t size = sizeof(end->word) / pieces;
	struct ibv_sge sges[] = { { (uintptr_t)&end->word, size, end->mr->lkey },
				  { (uintptr_t)&end->word + size, size, end->mr->lkey } };
	struct ibv_send_wr *bad, wr = {
		.wr_id = 42,
		.sg_list = sges,
		.num_sge = pieces,
		.opcode = opcode,
		.wr.rdma = { (uintptr_t)&server.word, server.mr->rkey },
	};

	must(!ibv_post_send(end->qp, &wr, &bad));
}

static void complete(struct end *end)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(end->cq, 1, &wc)))
		sched_yield();
	must(count == 1);
	if (wc.status)
		give_up("completion", ibv_wc_status_str(wc.status));
}

/* Leaves the sender's completion in its queue. */
static void deliver(struct end *from, struct end *to, enum ibv_wr_opcode opcode)
{
	from->word = WORD;
	post_receive(to);
	post(from, opcode, 1);
	complete(to);
	must(to->word == WORD);
}

static void read_word(int pieces)
{
	server.word = WORD;
	post(&client, IBV_WR_RDMA_READ, pieces);
	complete(&client);
	must(client.word == WORD);
}

/* The server is busy until it has read a character from stdin. */
static void early_send(void)
{
	connect_by_cm();
	if (mended)
		post_receive(&server);
	client.word = WORD;
	post(&client, IBV_WR_SEND, 1);
	if (!mended) {
		getchar();
		post_receive(&server);
	}
	complete(&server);
	must(server.word == WORD);
}

static void sink_rights(void)
{
	connect_by_cm();
	if (!mended)
		client.mr =
			ibv_reg_mr(pd, &client.word, sizeof(client.word), IBV_ACCESS_LOCAL_WRITE);
	read_word(1);
}

static void sink_list(void)
{
	connect_by_cm();
	read_word(mended ? 1 : 2);
}

/* A fault only if the connection has no RTR. */
static void server_first(void)
{
	connect_by_cm();
	if (mended)
		deliver(&client, &server, IBV_WR_SEND);
	else
		deliver(&server, &client, IBV_WR_SEND);
}

static void no_cm(void)
{
	if (mended) {
		connect_by_cm();
	} else {
		equip(&client);
		equip(&server);
		aim(client.qp, server.qp);
		aim(server.qp, client.qp);
	}
	deliver(&client, &server, IBV_WR_SEND);
}

static void send_with_imm(void)
{
	connect_by_cm();
	deliver(&client, &server, mended ? IBV_WR_SEND : IBV_WR_SEND_WITH_IMM);
}

static void buffer_changed(void)
{
	connect_by_cm();
	deliver(&client, &server, IBV_WR_SEND);
	if (mended)
		complete(&client);
	client.word = 0;
	if (!mended)
		complete(&client);
}

static void region_gone(void)
{
	connect_by_cm();
	deliver(&client, &server, IBV_WR_SEND);
	if (mended)
		complete(&client);
	must(!ibv_dereg_mr(client.mr));
	if (!mended)
		complete(&client);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} faults[] = {
		{ "early-send", early_send },
		{ "sink-rights", sink_rights },
		{ "sink-list", sink_list },
		{ "server-first", server_first },
		{ "no-cm", no_cm },
		{ "send-with-imm", send_with_imm },
		{ "buffer-changed", buffer_changed },
		{ "region-gone", region_gone },
	};
	struct ibv_context **devices = rdma_get_devices(NULL);

	must(devices && devices[0]);
	pd = ibv_alloc_pd(devices[0]);
	rdma_free_devices(devices);
	mended = argc > 2;
	for (size_t i = 0; argc > 1 && i < sizeof(faults) / sizeof(faults[0]); i++) {
		if (strcmp(argv[1], faults[i].name) == 0) {
			faults[i].run();
			return 0;
		}
	}
	fputs("Usage: faulty FAULT [mended]\n", stderr);
	return 2;
}
