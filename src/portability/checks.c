/* SPDX-License-Identifier: BSD-2-Clause */
#include "portability/checks.h"

#include <inttypes.h>

#include "util/error.h"

static const struct {
	const char *what, *mend;
} problems[] = {
	[UNPORTABLE_EARLY_SEND] = { "it arrived before a receive was posted, and iWARP does not retry",
				    "Post the receive before the peer can send" },
	[UNPORTABLE_SINK_RIGHTS] = { "its sink has no remote write access, which iWARP's Response needs",
				     "Register the sink with REMOTE_WRITE" },
	[UNPORTABLE_SINK_LIST] = { "its sink has several SGEs, and iWARP's Read Request names only one",
				   "Post one Read for each SGE" },
	[UNPORTABLE_SENDS_FIRST] = { "the responder sends first, on a connection with no RTR",
				     "Let the initiator send first, or use MPA revision 2 with an RTR" },
	[UNPORTABLE_SEND_WITH_IMM] = { "iWARP has no such message",
				       "Put the value in the Send's data" },
	[UNPORTABLE_BUFFER_CHANGED] = { "its buffer was changed before its completion was polled",
					"Wait for the completion, or send inline" },
	[UNPORTABLE_REGION_GONE] = { "its region was deregistered before its completion was polled",
				     "Wait for the completion, or destroy the QP first" },
	[UNPORTABLE_BY_NUMBER] = { "it names its peer by QP number, "
				   "and iWARP hardware connects only through rdma_cm",
				   "Use rdma_connect and rdma_accept" },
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

static bool is_to_be_reported(const struct rnic_device *device, enum portability_problem problem)
{
	return device->limits.flags & RNIC_DEVICE_WARNS &&
	       !(device->problems_reported & 1U << problem);
}

/* The format names the request or call that has the problem. */
static PRINTF_LIKE(3, 4) void report(struct rnic_qp *qp, enum portability_problem problem,
				     const char *format, ...)
{
	char subject[80];
	va_list args;

	if (!is_to_be_reported(qp->device, problem))
		return;
	qp->device->problems_reported |= 1U << problem;
	va_start(args, format);
	vsnprintf(subject, sizeof(subject), format, args);
	va_end(args);
	device_log(qp->device, RNIC_LOG_WARNING, "not portable: QP %u, %s: %s. %s.",
		   qp->attr.qp_num, subject, problems[problem].what, problems[problem].mend);
}

void portability_report(struct rnic_qp *qp, enum portability_problem problem,
			enum rnic_wr_opcode opcode, uint64_t wr_id)
{
	report(qp, problem, "%s with wr_id %" PRIu64, request_names[opcode], wr_id);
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
	portability_report(qp, UNPORTABLE_SENDS_FIRST, op->opcode, op->wr_id);
	if (device_is_strict(qp->device)) {
		rdmap_set_failed_request(stream, stream->sq.ring.tail - 1, RNIC_WC_LOC_QP_OP_ERR);
		rdmap_abort(stream, RDMAP_ERR_LOCAL, problems[UNPORTABLE_SENDS_FIRST].what);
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
			portability_report(qp, UNPORTABLE_SINK_RIGHTS, wr->opcode, wr->wr_id);
	}
	if (used <= 1)
		return 0;
	portability_report(qp, UNPORTABLE_SINK_LIST, wr->opcode, wr->wr_id);
	return device_is_strict(qp->device) ? fail(-EINVAL, "a Read takes one SGE") : 0;
}

int portability_check_request(struct rnic_qp *qp, const struct rnic_send_wr *wr)
{
	if (wr->opcode != RNIC_WR_SEND_WITH_IMM)
		return rdmap_ops[wr->opcode].completion == RNIC_WC_RDMA_READ ? check_sink(qp, wr)
									     : 0;
	portability_report(qp, UNPORTABLE_SEND_WITH_IMM, wr->opcode, wr->wr_id);
	return device_is_strict(qp->device) ? fail(-EOPNOTSUPP, "Send with Immediate is turned off")
					    : 0;
}

bool portability_allows_waiting(struct rnic_qp *qp)
{
	report(qp, UNPORTABLE_EARLY_SEND, "the peer's Send with MSN %" PRIu32,
	       qp->stream.rx.queues[RDMAP_QN_SEND].msn);
	return !device_is_strict(qp->device);
}

int portability_check_by_number(struct rnic_qp *qp)
{
	report(qp, UNPORTABLE_BY_NUMBER, "ibv_modify_qp to RTR");
	return device_is_strict(qp->device) ? fail(-EINVAL, "connecting by QP number is turned off")
					    : 0;
}
