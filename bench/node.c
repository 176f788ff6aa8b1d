/* SPDX-License-Identifier: BSD-2-Clause */
#include "node.h"

#include <netinet/in.h>

#define INLINE_SIZE 64
#define CQ_DEPTH 1024

int check(int result)
{
	if (result < 0)
		die("%s", rnic_last_error());
	return result;
}

static struct rnic_sge register_buffer(const struct node *node, uint8_t *buffer, uint32_t size)
{
	struct rnic_mr *mr;

	check(rnic_reg_mr(
		node->pd, buffer, size,
		RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ, &mr));
	return (struct rnic_sge){ (uintptr_t)buffer, node->bench->size, rnic_mr_stag(mr) };
}

void node_listen(struct node *node)
{
	struct rnic_id_attr attr;

	check(rnic_create_id(node->device, NULL, NULL, &node->listener));
	check(rnic_bind_addr(node->listener, node->bench->host, 0));
	check(rnic_listen(node->listener));
	check(rnic_query_id(node->listener, &attr));
	node->port = ntohs(((struct sockaddr_in *)&attr.local_addr)->sin_port);
}

void node_make_queue_and_buffers(struct node *node)
{
	const struct bench *bench = node->bench;
	struct rnic_cq_attr cq = { .depth = CQ_DEPTH + 2 * bench->connections };
	uint32_t size = bench->size + (bench->bulk ? BULK_SIZE : 0);

	check(rnic_create_cq(node->device, &cq, &node->cq));
	node->out = make_buffer(size, OUT_FILL);
	node->in = make_buffer(size, 0);
	node->local_out = register_buffer(node, node->out, size);
	node->local_in = register_buffer(node, node->in, size);
}

void node_open_alone(struct node *node, const struct bench *bench)
{
	*node = (struct node){ .bench = bench };
	check(rnic_open_device(NULL, &node->device));
	check(rnic_alloc_pd(node->device, &node->pd));
}

void node_open(struct node *node, const struct bench *bench)
{
	struct node peer;

	node_open_alone(node, bench);
	node_make_queue_and_buffers(node);
	if (bench->server)
		node_listen(node);

	tell(bench, node, sizeof(*node));
	hear(bench, &peer, sizeof(peer));
	node->remote_out = peer.local_out;
	node->remote_in = peer.local_in;
	node->port = max(node->port, peer.port);
}

struct rnic_qp *node_create_qp(const struct node *node, struct rnic_cq *cq, uint32_t depth)
{
	struct rnic_qp_attr attr = { .send_cq = cq, .max_send_wr = depth, .max_recv_wr = depth };
	struct rnic_qp *qp;

	check(rnic_create_qp(node->pd, &attr, &qp));
	return qp;
}

struct rnic_id *node_new_id(const struct node *node)
{
	struct rnic_id *id;

	if (node->bench->server) {
		check(rnic_get_request(node->listener, &id, -1));
	} else {
		check(rnic_create_id(node->device, NULL, NULL, &id));
		check(rnic_resolve_addr(id, node->bench->host, node->port));
	}
	return id;
}

struct rnic_qp *node_connect(const struct node *node, struct rnic_cq *cq, uint32_t depth)
{
	struct rnic_qp *qp = node_create_qp(node, cq, depth);

	check((node->bench->server ? rnic_accept : rnic_connect)(node_new_id(node), qp, NULL));
	return qp;
}

struct rnic_qp *node_connect_used(const struct node *node, struct rnic_cq *cq)
{
	struct rnic_qp *qp = node_connect(node, cq, IDLE_DEPTH);
	struct rnic_wc wc;

	node_post_recv(node, qp);
	node_post_recv(node, qp);
	node_post(node, qp, RNIC_WR_SEND, node->bench->size, RNIC_SEND_SIGNALED);
	for (int awaited = 2; awaited;)
		awaited -= poll_cq(cq, 1, &wc);
	return qp;
}

void node_post_recv(const struct node *node, struct rnic_qp *qp)
{
	struct rnic_recv_wr wr = { .wr_id = (uintptr_t)qp,
				   .sg_list = &node->local_in,
				   .num_sge = 1 };

	check(rnic_post_recv(qp, &wr, NULL));
}

struct rnic_send_wr node_request(const struct node *node, enum rnic_wr_opcode opcode,
				 struct rnic_sge *sge, uint32_t size)
{
	bool reading = opcode == RNIC_WR_RDMA_READ;
	const struct rnic_sge *remote = reading ? &node->remote_out : &node->remote_in;

	*sge = reading ? node->local_in : node->local_out;
	sge->length = size;
	return (struct rnic_send_wr){
		.opcode = opcode,
		.flags = !reading && size <= INLINE_SIZE ? RNIC_SEND_INLINE : 0,
		.sg_list = sge,
		.num_sge = 1,
		.remote_stag = remote->stag,
		.remote_addr = remote->addr,
	};
}

void node_post(const struct node *node, struct rnic_qp *qp, enum rnic_wr_opcode opcode,
	       uint32_t size, uint32_t flags)
{
	struct rnic_sge sge;
	struct rnic_send_wr wr = node_request(node, opcode, &sge, size);

	wr.wr_id = (uintptr_t)qp;
	wr.flags |= flags;
	check(rnic_post_send(qp, &wr, NULL));
}

int poll_cq(struct rnic_cq *cq, int most, struct rnic_wc *wc)
{
	int count = check(rnic_poll_cq(cq, most, wc));

	for (int i = 0; i < count; i++) {
		if (wc[i].status != RNIC_WC_SUCCESS)
			die("a request failed: %s", rnic_wc_status_str(wc[i].status));
	}
	return count;
}

struct rnic_wc spin_for(struct rnic_cq *cq, enum rnic_wc_opcode opcode)
{
	struct rnic_wc wc;

	while (!poll_cq(cq, 1, &wc) || wc.opcode != opcode)
		continue;
	return wc;
}
