/* SPDX-License-Identifier: BSD-2-Clause */
#include "portability/checks.h"

#include <inttypes.h>

#include "util/error.h"

static const struct {
	const char *what, *mend;
} lapses[] = {
	[LAPSE_EARLY_SEND] = { "it arrived before a receive was posted, and iWARP does not retry",
			       "Post the receive before the peer can send" },
	[LAPSE_SINK_RIGHTS] = { "its sink has no remote write access, which iWARP's Response needs",
				"Register the sink with REMOTE_WRITE" },
	[LAPSE_SINK_LIST] = { "its sink has several SGEs, and iWARP's Read Request names only one",
			      "Post one Read for each SGE" },
	[LAPSE_SENDS_FIRST] = { "the responder sends first, on a connection with no RTR",
				"Let the initiator send first, or use MPA revision 2 with an RTR" },
	[LAPSE_SEND_WITH_IMM] = { "iWARP has no such message", "Put the value in the Send's data" },
	[LAPSE_BUFFER_CHANGED] = { "its buffer was changed before its completion was polled",
				   "Wait for the completion, or send inline" },
	[LAPSE_REGION_GONE] = { "its region was deregistered before its completion was polled",
				"Wait for the completion, or destroy the QP first" },
};

static const char *const request_names[RDMAP_OP_OPCODES] = {
	[RNIC_WR_SEND] = "Send",
	[RNIC_WR_SEND_WITH_INV] = "Send with Invalidate",
	[RNIC_WR_SEND_WITH_IMM] = "Send with Immediate",
	[RNIC_WR_RDMA_WRITE] = "Write",
	[RNIC_WR_RDMA_WRITE_WITH_IMM] = "Write with Immediate",
	[RNIC_WR_RDMA_READ] = "Read",
	[RNIC_WR_RDMA_READ_WITH_INV] = "Read with Invalidate",
	[RNIC_WR_IMMEDIATE] = "Immediate Data",
	[RNIC_WR_ATOMIC_FETCH_ADD] = "FetchAdd",
	[RNIC_WR_ATOMIC_CMP_SWAP] = "CmpSwap",
	[RNIC_WR_BIND_MW] = "bind",
	[RNIC_WR_LOCAL_INV] = "local invalidate",
};

static void report(struct rnic_qp *qp, enum lapse lapse, const char *request, const char *key,
		   uint64_t value)
{
	struct rnic_device *device = qp->device;

	if (!(device->limits.flags & RNIC_DEVICE_WARNS) || device->lapses_reported & 1U << lapse)
		return;
	device->lapses_reported |= 1U << lapse;
	device_log(device, RNIC_LOG_WARNING, "not portable: QP %u, %s with %s %" PRIu64 ": %s. %s.",
		   qp->attr.qp_num, request, key, value, lapses[lapse].what, lapses[lapse].mend);
}

void portability_report(struct rnic_qp *qp, enum lapse lapse, enum rnic_wr_opcode opcode,
			uint64_t wr_id)
{
	report(qp, lapse, request_names[opcode], "wr_id", wr_id);
}

/* RFC 5044 7.1.2 rule 4. Hardware holds the message for ever, or its peer drops the connection. */
void portability_check_turn(struct rnic_qp *qp)
{
	struct rdmap_stream *stream = &qp->stream;
	const struct rdmap_op *op = ring_at(&stream->sq.ring, stream->sq.ring.tail - 1);

	if (stream->state != RDMAP_AWAITING_FIRST || stream->mode.rtr ||
	    stream->sq.framed == stream->sq.ring.tail ||
	    rdmap_ops[op->opcode].kind == RDMAP_OP_LOCAL)
		return;
	portability_report(qp, LAPSE_SENDS_FIRST, op->opcode, op->wr_id);
	if (device_is_strict(qp->device)) {
		rdmap_set_failed_request(stream, stream->sq.ring.tail - 1, RNIC_WC_LOC_QP_OP_ERR);
		rdmap_abort(stream, RDMAP_ERR_LOCAL, lapses[LAPSE_SENDS_FIRST].what);
	}
}

/* Under "strict" the stream demands the right itself, so that the Read completes in error. */
static int check_sink(struct rnic_qp *qp, const struct rnic_send_wr *wr)
{
	uint32_t used = 0;

	for (uint32_t i = 0; i < wr->num_sge; i++) {
		const struct rnic_sge *sge = &wr->sg_list[i];
		struct ddp_tagged_buffer *sink;

		if (!sge->length)
			continue;
		used++;
		if (!ddp_stag_lookup(&qp->stream.config.scope, sge->stag, &sink) &&
		    !(sink->rights & DDP_REMOTE_WRITE))
			portability_report(qp, LAPSE_SINK_RIGHTS, wr->opcode, wr->wr_id);
	}
	if (used <= 1)
		return 0;
	portability_report(qp, LAPSE_SINK_LIST, wr->opcode, wr->wr_id);
	return device_is_strict(qp->device) ? fail(-EINVAL, "a Read takes one SGE") : 0;
}

int portability_check_request(struct rnic_qp *qp, const struct rnic_send_wr *wr)
{
	if (wr->opcode != RNIC_WR_SEND_WITH_IMM)
		return rdmap_ops[wr->opcode].completion == RNIC_WC_RDMA_READ ? check_sink(qp, wr)
									     : 0;
	portability_report(qp, LAPSE_SEND_WITH_IMM, wr->opcode, wr->wr_id);
	return device_is_strict(qp->device) ? fail(-EOPNOTSUPP, "Send with Immediate is turned off")
					    : 0;
}

bool portability_allows_waiting(struct rnic_qp *qp)
{
	report(qp, LAPSE_EARLY_SEND, "the peer's Send", "MSN",
	       qp->stream.rx.queues[RDMAP_QN_SEND].msn);
	return !device_is_strict(qp->device);
}
