/* SPDX-License-Identifier: BSD-2-Clause */
#include "portability/buffer_use.h"

#include <string.h>

#include "cm/id.h"
#include "mpa/crc32c.h"
#include "portability/checks.h"
#include "verbs/mr.h"

#define CHECKSUM_RUN (1U << 30)

struct sealed_loan {
	struct loan loan;
	uint32_t checksum;
	uint32_t sge_count;
	struct ddp_sge sges[];
};

/* Fails if the memory is no longer registered. */
static bool take_checksum(const struct rnic_qp *qp, const struct sealed_loan *sealed, uint32_t *sum)
{
	*sum = 0;
	for (uint32_t i = 0; i < sealed->sge_count; i++) {
		const struct ddp_sge *sge = &sealed->sges[i];
		uint8_t *memory;

		if (ddp_stag_resolve(&qp->stream.config.scope, sge->stag, DDP_LOCAL_READ, sge->to,
				     sge->length, &memory))
			return false;
		for (uint64_t at = 0; at < sge->length; at += CHECKSUM_RUN)
			*sum = *sum * 31 + crc32c(memory + at, min(sge->length - at, CHECKSUM_RUN));
	}
	return true;
}

static void breach(struct rnic_qp *qp, const struct loan *loan, enum lapse lapse)
{
	portability_report(qp, lapse, loan->opcode, loan->wr_id);
	if (device_is_strict(qp->device) && !qp->loans.spoiled)
		qp->loans.spoiled = loan->completion;
}

static void unseal_oldest(struct rnic_qp *qp)
{
	const struct sealed_loan *sealed = ring_pop(&qp->loans.sealed);
	uint32_t checksum;

	if (qp->attr.state != RNIC_QPS_ERROR && take_checksum(qp, sealed, &checksum) &&
	    checksum != sealed->checksum)
		breach(qp, &sealed->loan, LAPSE_BUFFER_CHANGED);
}

static void seal(struct rnic_qp *qp, const struct loan *loan, const struct rdmap_op *op)
{
	struct ring *ring = &qp->loans.sealed;
	struct sealed_loan *sealed;

	if (ring_full(ring))
		unseal_oldest(qp);
	sealed = ring_at(ring, ring->tail);
	sealed->loan = *loan;
	sealed->sge_count = op->sge_count;
	memcpy(sealed->sges, op->sges, op->sge_count * sizeof(op->sges[0]));
	if (take_checksum(qp, sealed, &sealed->checksum))
		ring_push(ring);
}

void loan_begin(struct rnic_qp *qp, const struct rdmap_op *op)
{
	struct loan loan = {
		.stream = qp->stream.config.scope.stream,
		.request = ++qp->loans.requests,
		.completion = qp->loans.signalled + 1,
		.wr_id = op->wr_id,
		.opcode = op->opcode,
	};

	qp->loans.signalled += !!(op->flags & RNIC_SEND_SIGNALED);
	for (uint32_t i = 0; i < op->sge_count; i++) {
		struct ddp_tagged_buffer *buffer =
			ddp_stag_find(&qp->device->stags, op->sges[i].stag);

		if (buffer && buffer->kind == DDP_REGION)
			container_of(buffer, struct rnic_mr, buffer)->latest_loan = loan;
	}
	if (device_is_strict(qp->device) && op->sge_count &&
	    rdmap_ops[op->opcode].kind == RDMAP_OP_ONE_WAY)
		seal(qp, &loan, op);
}

void loans_hear_peer(struct rnic_qp *qp)
{
	qp->loans.heard = qp->loans.requests;
	while (!ring_empty(&qp->loans.sealed))
		unseal_oldest(qp);
}

static bool is_open(const struct rnic_qp *qp, const struct loan *loan)
{
	bool in_queue = qp->loans.requests - loan->request < ring_count(&qp->stream.sq.ring);

	if (qp->attr.state != RNIC_QPS_IDLE && qp->attr.state != RNIC_QPS_RTS)
		return false;
	return in_queue || (loan->request > qp->loans.heard && loan->completion > qp->sends.polled);
}

void loan_check_revocation(struct rnic_device *device, const struct loan *loan)
{
	struct rnic_qp *qp = qp_find(device, qp_num_of_stream(loan->stream));

	if (qp && qp->stream.config.scope.stream == loan->stream && is_open(qp, loan))
		breach(qp, loan, LAPSE_REGION_GONE);
}

static void judge_completion(struct cq_source *source, struct rnic_wc *wc)
{
	struct rnic_qp *qp = container_of(source, struct rnic_qp, sends);
	struct loans *loans = &qp->loans;

	while (!ring_empty(&loans->sealed) &&
	       ((const struct loan *)ring_first(&loans->sealed))->completion <= source->polled)
		unseal_oldest(qp);
	if (!loans->spoiled || source->polled < loans->spoiled || wc->status)
		return;
	wc->status = source->polled == loans->spoiled ? RNIC_WC_LOC_PROT_ERR : RNIC_WC_FLUSH_ERR;
	wc->byte_len = 0;
	if (qp->id && qp->attr.state != RNIC_QPS_IDLE) {
		rdmap_abort(&qp->stream, RDMAP_ERR_LOCAL,
			    "the program took a buffer back before its request had completed");
		connection_advance(qp->id);
	}
}

bool loans_init(struct rnic_qp *qp)
{
	if (!device_is_strict(qp->device))
		return true;
	qp->sends.judge = judge_completion;
	return ring_init(&qp->loans.sealed, qp->attr.max_send_wr,
			 sizeof(struct sealed_loan) +
				 qp->attr.max_send_sge * sizeof(struct ddp_sge));
}

void loans_reset(struct rnic_qp *qp)
{
	struct loans *loans = &qp->loans;

	loans->heard = loans->requests;
	loans->signalled = qp->sends.polled;
	loans->spoiled = 0;
	loans->sealed.head = loans->sealed.tail;
}
