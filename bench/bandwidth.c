/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Measures bandwidth in the manner of ib_write_bw and its kin: requests are posted one at a time,
 * and the target of Writes and Reads makes no call. The clock stops when the last byte has been
 * placed.
 */
#include "node.h"

#define SEND_DEPTH 128
#define RECV_DEPTH 512
#define SIGNAL_EVERY 16

struct stream {
	struct node node;
	struct rnic_qp *qp;
	struct rnic_sge sge;
	struct rnic_send_wr wr;
	/* With --regions, each Write names one of these at random. All cover the same bytes. */
	uint32_t *stags;
	uint32_t random;
};

static void share_regions(struct stream *stream)
{
	const struct bench *bench = stream->node.bench;
	size_t size = bench->regions * sizeof(*stream->stags);

	stream->stags = (uint32_t *)make_buffer(size, 0);
	for (uint32_t i = 0; bench->server && i < bench->regions; i++) {
		struct rnic_mr *mr;

		check(rnic_reg_mr(stream->node.pd, stream->node.in, bench->size,
				  RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE, &mr));
		stream->stags[i] = rnic_mr_stag(mr);
	}
	if (bench->server)
		tell(bench, stream->stags, size);
	else
		hear(bench, stream->stags, size);
}

static void post_group(struct stream *stream)
{
	uint64_t regions = stream->node.bench->regions;
	struct rnic_send_wr wr = stream->wr;

	for (int i = 1; i <= SIGNAL_EVERY; i++) {
		if (stream->stags) {
			stream->random = stream->random * 1664525 + 1013904223;
			wr.remote_stag = stream->stags[stream->random * regions >> 32];
		}
		if (i == SIGNAL_EVERY)
			wr.flags |= RNIC_SEND_SIGNALED;
		check(rnic_post_send(stream->qp, &wr, NULL));
	}
}

static uint64_t pour(void *context, double deadline)
{
	struct stream *stream = context;
	struct rnic_wc wc[SEND_DEPTH / SIGNAL_EVERY];
	uint64_t posted = 0, done = 0; /* in groups of SIGNAL_EVERY requests */

	do {
		for (; posted - done < ARRAY_SIZE(wc); posted++)
			post_group(stream);
		done += poll_cq(stream->node.cq, ARRAY_SIZE(wc), wc);
	} while (now() < deadline);
	while (done < posted)
		done += poll_cq(stream->node.cq, ARRAY_SIZE(wc), wc);
	/* RFC 5040 5.5: a Read is answered only after all that came before it has been placed. */
	node_post(&stream->node, stream->qp, RNIC_WR_RDMA_READ, 0, RNIC_SEND_SIGNALED);
	spin_for(stream->node.cq, RNIC_WC_RDMA_READ);
	return posted * SIGNAL_EVERY;
}

/* Receives Sends until an empty one comes. */
static void receive_sends(const struct stream *stream)
{
	struct rnic_wc wc[32];

	for (int i = 0; i < RECV_DEPTH; i++)
		node_post_recv(&stream->node, stream->qp);
	for (;;) {
		int count = poll_cq(stream->node.cq, ARRAY_SIZE(wc), wc);

		for (int i = 0; i < count; i++) {
			if (!wc[i].byte_len)
				return;
			node_post_recv(&stream->node, stream->qp);
		}
	}
}

static void verify_arrival(const struct node *node)
{
	for (uint32_t at = 0; at < node->bench->size; at++) {
		if (node->in[at] != OUT_FILL)
			die("byte %u of the message did not arrive", at);
	}
}

static double stream_rate(const struct bench *bench, enum rnic_wr_opcode opcode)
{
	struct stream stream = { .stags = NULL };
	double rate = 0;

	node_open(&stream.node, bench);
	stream.qp = node_connect(&stream.node, stream.node.cq, RECV_DEPTH);
	stream.wr = node_request(&stream.node, opcode, &stream.sge, bench->size);
	if (opcode == RNIC_WR_RDMA_WRITE && bench->regions > 1)
		share_regions(&stream);
	meet(bench);
	if (!bench->server)
		rate = time_rate(bench, pour, &stream);
	if (opcode == RNIC_WR_SEND && bench->server)
		receive_sends(&stream);
	else if (opcode == RNIC_WR_SEND)
		node_post(&stream.node, stream.qp, RNIC_WR_SEND, 0, 0);
	meet(bench);
	if (bench->server != (opcode == RNIC_WR_RDMA_READ))
		verify_arrival(&stream.node);
	return rate;
}

double write_rate(const struct bench *bench)
{
	return stream_rate(bench, RNIC_WR_RDMA_WRITE);
}

double read_rate(const struct bench *bench)
{
	return stream_rate(bench, RNIC_WR_RDMA_READ);
}

double send_rate(const struct bench *bench)
{
	return stream_rate(bench, RNIC_WR_SEND);
}
