/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <string.h>

#include "session.h"

/* The wr_id of a request that is posted last, to be flushed. */
#define LAST UINT64_MAX

uint8_t pattern[PATTERN_SIZE];

static bool has_sink(const struct step *step)
{
	return step->opcode == RNIC_WR_RDMA_READ || step->opcode == RNIC_WR_ATOMIC_FETCH_ADD;
}

static bool takes_receive(const struct step *step)
{
	return step->opcode == RNIC_WR_SEND || step->opcode == RNIC_WR_RDMA_WRITE_WITH_IMM;
}

void plan_make(struct plan *plan, uint64_t seed)
{
	static const enum rnic_wr_opcode opcodes[] = {
		RNIC_WR_SEND,	   RNIC_WR_RDMA_WRITE,	     RNIC_WR_RDMA_WRITE_WITH_IMM,
		RNIC_WR_RDMA_READ, RNIC_WR_ATOMIC_FETCH_ADD,
	};
	uint32_t scale = random_below(&seed, 8) ? 14 : 20;
	uint64_t sum = 0;

	/* The inbox begins with the word for FetchAdds. */
	*plan = (struct plan){ .count = 1 + random_below(&seed, MAX_STEPS), .size = sizeof(sum) };
	for (struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
		step->opcode = opcodes[random_below(&seed, ARRAY_SIZE(opcodes))];
		step->flags = has_sink(step) || random_below(&seed, 2) ? RNIC_SEND_SIGNALED : 0;
		/* The last Send tells the peer that its memory is no longer needed. */
		if (step == plan->steps + plan->count - 1) {
			step->opcode = RNIC_WR_SEND;
			step->flags = RNIC_SEND_SIGNALED | RNIC_SEND_FENCE;
		}
		step->length = random_below(&seed, 1 << random_below(&seed, scale));
		step->from = random_below(&seed, PATTERN_SIZE / 2);
		step->sum = sum;
		if (step->opcode == RNIC_WR_ATOMIC_FETCH_ADD) {
			step->length = sizeof(sum);
			sum += step->from;
		}
		step->to = plan->size;
		plan->size += step->length + 1;
	}
}

bool work_register(struct session *session, void *memory, size_t length, uint32_t access,
		   struct rnic_mr **mr)
{
	if (rnic_reg_mr(session->pd, memory, length, access | RNIC_ACCESS_ZERO_BASED, mr) == 0) {
		tally->regions++;
		return true;
	}
	require(strstr(rnic_last_error(), "injected") && !session->ours.calm);
	return false;
}

static bool post_send(struct session *session, uint32_t number)
{
	const struct step *step = &session->sends.plan.steps[number];
	struct rnic_sge sge = { step->from, step->length, session->ours.pattern_stag };
	struct rnic_send_wr wr = {
		.wr_id = number,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = step->opcode,
		.flags = step->flags,
		.remote_stag = session->theirs.inbox_stag,
		.remote_addr = step->opcode == RNIC_WR_ATOMIC_FETCH_ADD ? 0 : step->to,
		.imm_data = number,
		.atomic.add_or_swap = step->from,
	};

	if (has_sink(step)) {
		if (!work_register(session, session->sink + step->to, step->length + 1,
				   RNIC_ACCESS_LOCAL_WRITE, &session->sink_mrs[number]))
			return false;
		sge = (struct rnic_sge){ 0, step->length, rnic_mr_stag(session->sink_mrs[number]) };
	}
	if (step->opcode == RNIC_WR_RDMA_READ) {
		wr.remote_stag = session->theirs.pattern_stag;
		wr.remote_addr = step->from;
	}
	ok(rnic_post_send(session->qp, &wr, NULL));
	tally->requests++;
	return true;
}

static void post_receive(struct session *session, uint32_t number)
{
	const struct step *step = &session->receives.plan.steps[number];
	struct rnic_sge sge = { step->to, step->length, session->ours.inbox_stag };
	struct rnic_recv_wr wr = { .wr_id = number,
				   .sg_list = &sge,
				   .num_sge = step->opcode == RNIC_WR_SEND };

	if (!takes_receive(step))
		return;
	ok(rnic_post_recv(session->qp, &wr, NULL));
	tally->requests++;
}

/* The latest step posted must be one that will complete, or nothing would prompt the next. */
static bool has_room(const struct queue *queue, uint32_t depth, bool sending)
{
	const struct step *latest = &queue->plan.steps[queue->posted ? queue->posted - 1 : 0];

	return queue->posted < queue->plan.count &&
	       (queue->posted - queue->completed < depth ||
		!(sending ? latest->flags & RNIC_SEND_SIGNALED : takes_receive(latest)));
}

bool work_post(struct session *session, uint32_t depth)
{
	while (has_room(&session->receives, depth, false))
		post_receive(session, session->receives.posted++);
	for (struct queue *sends = &session->sends; has_room(sends, depth, true); sends->posted++)
		if (!post_send(session, sends->posted))
			return false;
	return true;
}

/* The byte after each step's place belongs to none. */
static void verify(const uint8_t *memory, const struct step *step, const void *wanted)
{
	require(memcmp(memory + step->to, wanted, step->length) == 0);
	require(memory[step->to + step->length] == 0);
	tally->bytes += step->length;
}

static void check_send(struct session *session, const struct rnic_wc *wc)
{
	struct queue *queue = &session->sends;
	const struct step *step = &queue->plan.steps[queue->completed];

	for (; queue->completed < min(wc->wr_id, queue->posted); queue->completed++, step++)
		require(!(step->flags & RNIC_SEND_SIGNALED) && !queue->failed);
	if (wc->wr_id == LAST)
		return;
	require(wc->status || step->flags & RNIC_SEND_SIGNALED);
	if (!has_sink(step))
		return;
	ok(rnic_dereg_mr(session->sink_mrs[wc->wr_id]));
	session->sink_mrs[wc->wr_id] = NULL;
	if (!wc->status && step->opcode == RNIC_WR_RDMA_READ)
		verify(session->sink, step, pattern + step->from);
	else if (!wc->status)
		verify(session->sink, step, &step->sum);
}

/* RFC 5040 5.5: the Writes before a Send or Immediate Data have been placed when it completes. */
static void check_receive(struct session *session, const struct rnic_wc *wc)
{
	struct queue *queue = &session->receives;
	const struct step *step = &queue->plan.steps[queue->completed];

	for (; queue->completed < min(wc->wr_id, queue->posted); queue->completed++, step++) {
		require(!takes_receive(step));
		if (!wc->status && step->opcode == RNIC_WR_RDMA_WRITE)
			verify(session->inbox, step, pattern + step->from);
	}
	if (wc->status)
		return;
	require(wc->byte_len == step->length);
	require(step->opcode == RNIC_WR_SEND ? !wc->flags : wc->imm_data == wc->wr_id);
	verify(session->inbox, step, pattern + step->from);
}

static _Noreturn void give_up(struct session *session, const char *what)
{
	char state[RNIC_SENTENCE_MAX] = "";

	if (session->id)
		rnic_describe_id(session->id, state, sizeof(state));
	die("%s, with %u of %u of our steps complete and %u of %u of the peer's: %s", what,
	    session->sends.completed, session->sends.plan.count, session->receives.completed,
	    session->receives.plan.count, state);
}

static void check(struct session *session, const struct rnic_wc *wc)
{
	bool receive = wc->opcode & RNIC_WC_RECV;
	struct queue *queue = receive ? &session->receives : &session->sends;
	/*
	 * The peer may close on seeing our last Send, before it sees the Read that asks for an ack.
	 */
	bool may_be_flushed = !receive && session->acked;

	require(!queue->drained && (wc->status || !queue->failed));
	require(wc->wr_id == LAST ? wc->status == RNIC_WC_FLUSH_ERR
				  : wc->wr_id >= queue->completed && wc->wr_id < queue->posted);
	(receive ? check_receive : check_send)(session, wc);
	queue->drained = wc->wr_id == LAST;
	if (queue->drained)
		return;
	if (wc->status && session->ours.calm && !may_be_flushed)
		give_up(session, "a request failed for no reason");
	queue->completed++;
	queue->failed |= wc->status != RNIC_WC_SUCCESS;
	tally->failed += wc->status != RNIC_WC_SUCCESS;
}

void work_complete(struct session *session)
{
	struct rnic_wc wcs[8];
	int count = rnic_wait_cq(session->cq, ARRAY_SIZE(wcs), wcs, PATIENCE_MS);

	if (count <= 0)
		give_up(session, count ? rnic_last_error() : "a connection hangs");
	for (int i = 0; i < count; i++)
		check(session, &wcs[i]);
}

void work_drain(struct session *session)
{
	struct rnic_wc wc;

	ok(rnic_modify_qp(session->qp, RNIC_QPS_ERROR));
	ok(rnic_post_recv(session->qp, &(struct rnic_recv_wr){ .wr_id = LAST }, NULL));
	ok(rnic_post_send(session->qp, &(struct rnic_send_wr){ .wr_id = LAST }, NULL));
	while (!session->sends.drained || !session->receives.drained)
		work_complete(session);
	require(rnic_poll_cq(session->cq, 1, &wc) == 0);
}
