/* SPDX-License-Identifier: BSD-2-Clause */
#include "portability/checks.h"

#include <inttypes.h>

#include "util/error.h"

static const struct {
	const char *what, *mend;
} problems[] = {
	[UNPORTABLE_EARLY_SEND] = { "it arrived before a receive was posted, and iWARP does not retry",
				    "Post the receive before the peer can send" },
	[UNPORTABLE_NO_RNR_RETRY] = { "it arrived before a receive was posted, and rnr_retry_count is 0",
				      "Post the receive before the peer can send, or allow retries" },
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
	[UNPORTABLE_UNSIGNALLED] = { "unsignalled requests have filled the send queue, "
				     "and hardware frees their places only with a later completion",
				     "Signal one in every max_send_wr, and poll its completion" },
	[UNPORTABLE_NOT_CONNECTED] = { "it was posted before the QP was connected",
				       "Post it once the connection is established" },
	[UNPORTABLE_QP_RIGHTS] = { "the QP's access flags do not allow it",
				   "Add the right to qp_access_flags" },
	[UNPORTABLE_OVERHANG] = { "it reaches beyond the end of a mapped file, which cannot be pinned",
				  "Extend the file first" },
	[UNPORTABLE_BACKLOG] = { "more requests wait than its backlog allows, and Linux rejects the rest",
				 "Give rdma_listen a larger backlog" },
	[UNPORTABLE_DATAGRAMS] = { "iWARP hardware has only reliable connections",
				   "Use RC QPs, or run with --as roce" },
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
static PRINTF_LIKE(3, 4) void report(struct rnic_device *device, enum portability_problem problem,
				     const char *format, ...)
{
	char subject[96];
	va_list args;

	if (!is_to_be_reported(device, problem) ||
	    atomic_fetch_or(&device->problems_reported, 1U << problem) & 1U << problem)
		return;
	va_start(args, format);
	vsnprintf(subject, sizeof(subject), format, args);
	va_end(args);
	device_log(device, RNIC_LOG_WARNING, "not portable: %s: %s. %s.", subject,
		   problems[problem].what, problems[problem].mend);
}

void portability_report(struct rnic_qp *qp, enum portability_problem problem,
			enum rnic_wr_opcode opcode, uint64_t wr_id)
{
	report(qp->device, problem, "QP %u, %s with wr_id %" PRIu64, qp->attr.qp_num,
	       request_names[opcode], wr_id);
}

/* RFC 5044 7.1.2 rule 4. Hardware holds the message for ever, or its peer drops the connection. */
void portability_check_turn(struct rnic_qp *qp)
{
	struct rdmap_stream *stream = &qp->stream;
	const struct rdmap_op *op = ring_at(&stream->sq.ring, stream->sq.ring.tail - 1);

	if (stream->state != RDMAP_AWAITING_FIRST || stream->mode.rtr ||
	    device_is_roce(qp->device) || stream->sq.framed == stream->sq.ring.tail ||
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

/*
 * On hardware a request keeps its place until its completion, or a later one, has been polled. A
 * program may wait for ENOMEM before it polls, so only a queue that nothing can free is reported.
 */
static int check_room(struct rnic_qp *qp, const struct rnic_send_wr *wr, uint32_t ahead)
{
	const struct ring *ops = &qp->stream.sq.ring;

	if (qp->attr.state == RNIC_QPS_ERROR || ops->tail - qp->sends.retired + ahead < ops->depth)
		return 0;
	if (!ahead && qp->sends.signalled <= qp->sends.retired)
		portability_report(qp, UNPORTABLE_UNSIGNALLED, wr->opcode, wr->wr_id);
	if (!device_is_strict(qp->device))
		return 0;
	return fail(-ENOMEM, "the send queue is full of requests that no polled completion covers");
}

/* A QP that names its peer by number is idle while it dials, which its program cannot know. */
static bool is_ready_to_send(const struct rnic_qp *qp)
{
	if (qp->has_named_peer && qp->attr.state != RNIC_QPS_ERROR)
		return qp->may_dial || !device_is_roce(qp->device);
	return qp->attr.state != RNIC_QPS_IDLE;
}

static int check_connected(struct rnic_qp *qp, const struct rnic_send_wr *wr)
{
	if (is_ready_to_send(qp) || !(qp->attr.flags & RNIC_QP_SENDS_NEED_RTS))
		return 0;
	portability_report(qp, UNPORTABLE_NOT_CONNECTED, wr->opcode, wr->wr_id);
	return device_is_strict(qp->device) ? fail(-EINVAL, "the QP is not connected yet") : 0;
}

int portability_check_request(struct rnic_qp *qp, const struct rnic_send_wr *wr, uint32_t ahead)
{
	int err = check_connected(qp, wr);

	if (!err)
		err = check_room(qp, wr, ahead);
	if (err || device_is_roce(qp->device) || qp->datagram)
		return err;
	if (wr->opcode != RNIC_WR_SEND_WITH_IMM)
		return rdmap_ops[wr->opcode].completion == RNIC_WC_RDMA_READ ? check_sink(qp, wr)
									     : 0;
	portability_report(qp, UNPORTABLE_SEND_WITH_IMM, wr->opcode, wr->wr_id);
	return device_is_strict(qp->device) ? fail(-EOPNOTSUPP, "Send with Immediate is turned off")
					    : 0;
}

bool portability_allows_waiting(struct rnic_qp *qp)
{
	bool is_roce = device_is_roce(qp->device);

	if (is_roce && !qp->allows_no_rnr_retry)
		return true;
	report(qp->device, is_roce ? UNPORTABLE_NO_RNR_RETRY : UNPORTABLE_EARLY_SEND,
	       "QP %u, the peer's Send with MSN %" PRIu32, qp->attr.qp_num,
	       qp->stream.rx.queues[RDMAP_QN_SEND].msn);
	return !device_is_strict(qp->device);
}

int portability_check_by_number(struct rnic_qp *qp)
{
	if (device_is_roce(qp->device))
		return 0;
	report(qp->device, UNPORTABLE_BY_NUMBER, "QP %u, ibv_modify_qp to RTR", qp->attr.qp_num);
	return device_is_strict(qp->device) ? fail(-EINVAL, "connecting by QP number is turned off")
					    : 0;
}

int portability_check_datagrams(struct rnic_device *device, const char *what)
{
	if (device_is_roce(device))
		return 0;
	report(device, UNPORTABLE_DATAGRAMS, "%s", what);
	return device_is_strict(device) ? fail(-EOPNOTSUPP, "UD and UC are turned off") : 0;
}

void portability_report_rights(struct rnic_qp *qp)
{
	uint32_t lacking = qp->stream.rx.rights_used & qp->withheld_rights;
	const char *access = lacking & DDP_REMOTE_WRITE	 ? "Write"
			     : lacking & DDP_REMOTE_READ ? "Read"
							 : "atomic";

	/* RoCE refuses the access as a rule, but the Terminate can blame only the STag. */
	if (device_is_roce(qp->device))
		device_log(
			qp->device, RNIC_LOG_WARNING, "QP %u refuses the peer's %s: %s%s",
			qp->attr.qp_num, access, problems[UNPORTABLE_QP_RIGHTS].what,
			qp->has_named_peer || lacking & DDP_REMOTE_WRITE
				? ""
				: ". rdma_cm grants it only if the peer's initiator_depth is not 0");
	else
		report(qp->device, UNPORTABLE_QP_RIGHTS, "QP %u, the peer's %s", qp->attr.qp_num,
		       access);
}

int portability_check_overhang(struct rnic_device *device, const struct rnic_mr_attr *attr)
{
	report(device, UNPORTABLE_OVERHANG, "the region of %zu bytes at %p", attr->length,
	       attr->addr);
	if (!device_is_strict(device))
		return 0;
	return fail(-EFAULT, "the %zu bytes at %p reach beyond the end of a mapped file",
		    attr->length, attr->addr);
}

bool portability_allows_backlog(struct rnic_device *device, uint16_t port, uint32_t backlog)
{
	report(device, UNPORTABLE_BACKLOG, "the listener on port %u, with a backlog of %u", port,
	       backlog);
	return !device_is_strict(device);
}
