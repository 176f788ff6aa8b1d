/* SPDX-License-Identifier: BSD-2-Clause */
#include "portability/buffer_use.h"

#include <string.h>

#include "mpa/crc32c.h"
#include "portability/checks.h"
#include "verbs/mr.h"

#define CHECKSUM_RUN (1U << 30)

struct checked_use {
	struct buffer_use use;
	uint32_t checksum;
	uint32_t sge_count;
	struct ddp_sge sges[];
};

struct summing {
	uint8_t *memory;
	uint64_t length;
	uint32_t *sum;
};

static void add_to_sum(void *argument)
{
	const struct summing *summing = argument;

	for (uint64_t at = 0; at < summing->length; at += CHECKSUM_RUN)
		*summing->sum =
			*summing->sum * 31 +
			crc32c(summing->memory + at, min(summing->length - at, CHECKSUM_RUN));
}

static enum ddp_denial take_checksum(const struct rnic_qp *qp, const struct checked_use *checked,
				     uint32_t *sum)
{
	const struct ddp_scope *scope = &qp->stream.config.scope;
	enum ddp_denial denial = DDP_ALLOWED;

	*sum = 0;
	for (uint32_t i = 0; !denial && i < checked->sge_count; i++) {
		const struct ddp_sge *sge = &checked->sges[i];
		struct summing summing = { .length = sge->length, .sum = sum };

		denial = ddp_stag_resolve(scope, sge->stag, DDP_LOCAL_READ, sge->to, sge->length,
					  &summing.memory);
		if (!denial)
			denial = ddp_run_access(
				scope, &(struct ddp_access){ add_to_sum, &summing, sge, 1 });
	}
	return denial;
}

static void report_misuse(struct rnic_qp *qp, const struct buffer_use *use,
			  enum portability_problem problem)
{
	portability_report(qp, problem, use->opcode, use->wr_id);
	if (device_is_strict(qp->device) && !qp->buffer_uses.to_fail)
		qp->buffer_uses.to_fail = use->completion;
}

static void verify_oldest(struct rnic_qp *qp)
{
	const struct checked_use *checked = ring_pop(&qp->buffer_uses.checksums);
	enum ddp_denial denial;
	uint32_t checksum;

	if (qp->attr.state == RNIC_QPS_ERROR)
		return;
	/* Unmapping a buffer changes it. Deregistering it has a check of its own. */
	denial = take_checksum(qp, checked, &checksum);
	if (denial == DDP_DENIED_FAULT || (!denial && checksum != checked->checksum))
		report_misuse(qp, &checked->use, UNPORTABLE_BUFFER_CHANGED);
}

static void remember_checksum(struct rnic_qp *qp, const struct buffer_use *use,
			      const struct rdmap_op *op)
{
	struct ring *ring = &qp->buffer_uses.checksums;
	struct checked_use *checked;

	if (ring_full(ring))
		verify_oldest(qp);
	checked = ring_at(ring, ring->tail);
	checked->use = *use;
	checked->sge_count = op->sge_count;
	memcpy(checked->sges, op->sges, op->sge_count * sizeof(op->sges[0]));
	if (!take_checksum(qp, checked, &checked->checksum))
		ring_push(ring);
}

/* Of two uses that begin at once on different cores, either may count as the latest. */
static void record_use(const struct rnic_qp *qp, struct rnic_mr *mr, const struct buffer_use *use)
{
	if (!qp->device->groups.is_spread) {
		mr->latest_use = *use;
	} else if (!atomic_flag_test_and_set_explicit(&mr->is_recording, memory_order_acquire)) {
		mr->latest_use = *use;
		atomic_flag_clear_explicit(&mr->is_recording, memory_order_release);
	}
}

void buffer_use_begin(struct rnic_qp *qp, const struct rdmap_op *op)
{
	struct buffer_use use = {
		.stream = qp->stream.config.scope.stream,
		.request = ++qp->buffer_uses.requests,
		.completion = qp->buffer_uses.signalled + 1,
		.wr_id = op->wr_id,
		.opcode = op->opcode,
	};

	qp->buffer_uses.signalled += !!(op->flags & RNIC_SEND_SIGNALED);
	for (uint32_t i = 0; i < op->sge_count; i++) {
		struct ddp_tagged_buffer *buffer =
			ddp_stag_find(&qp->device->stags, op->sges[i].stag);

		if (buffer && buffer->kind == DDP_REGION)
			record_use(qp, container_of(buffer, struct rnic_mr, buffer), &use);
	}
	if (device_is_strict(qp->device) && op->sge_count &&
	    rdmap_ops[op->opcode].kind == RDMAP_OP_ONE_WAY)
		remember_checksum(qp, &use, op);
}

void buffer_uses_end_all(struct rnic_qp *qp)
{
	qp->buffer_uses.answered = qp->buffer_uses.requests;
	while (!ring_empty(&qp->buffer_uses.checksums))
		verify_oldest(qp);
}

static bool goes_on(const struct rnic_qp *qp, const struct buffer_use *use)
{
	bool in_queue = qp->buffer_uses.requests - use->request < ring_count(&qp->stream.sq.ring);

	if (qp->attr.state != RNIC_QPS_IDLE && qp->attr.state != RNIC_QPS_RTS)
		return false;
	return in_queue ||
	       (use->request > qp->buffer_uses.answered && use->completion > qp->sends.polled);
}

void buffer_use_check_revocation(struct rnic_device *device, const struct buffer_use *use)
{
	struct rnic_qp *qp = qp_find(device, qp_num_of_stream(use->stream));

	if (qp && qp->stream.config.scope.stream == use->stream && goes_on(qp, use))
		report_misuse(qp, use, UNPORTABLE_REGION_GONE);
}

static void check_completion(struct cq_source *source, struct rnic_wc *wc)
{
	struct rnic_qp *qp = container_of(source, struct rnic_qp, sends);
	struct buffer_uses *uses = &qp->buffer_uses;

	while (!ring_empty(&uses->checksums) &&
	       ((const struct buffer_use *)ring_first(&uses->checksums))->completion <=
		       source->polled)
		verify_oldest(qp);
	if (!uses->to_fail || source->polled < uses->to_fail || wc->status)
		return;
	wc->status = source->polled == uses->to_fail ? RNIC_WC_LOC_PROT_ERR : RNIC_WC_FLUSH_ERR;
	wc->byte_len = 0;
	if (qp->connection) {
		rdmap_abort(&qp->stream, RDMAP_ERR_LOCAL,
			    "the program took a buffer back before its request had completed");
		qp->type->stream_ended(qp);
	}
}

bool buffer_uses_init(struct rnic_qp *qp)
{
	if (!device_is_strict(qp->device))
		return true;
	qp->sends.check = check_completion;
	return ring_init(&qp->buffer_uses.checksums, qp->attr.max_send_wr,
			 sizeof(struct checked_use) +
				 qp->attr.max_send_sge * sizeof(struct ddp_sge));
}

void buffer_uses_reset(struct rnic_qp *qp)
{
	struct buffer_uses *uses = &qp->buffer_uses;

	uses->answered = uses->requests;
	uses->signalled = qp->sends.polled;
	uses->to_fail = 0;
	uses->checksums.head = uses->checksums.tail;
}

void buffer_uses_free(struct rnic_qp *qp)
{
	ring_free(&qp->buffer_uses.checksums);
}
