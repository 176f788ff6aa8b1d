/* SPDX-License-Identifier: BSD-2-Clause */
#include "model/plan.h"

#include "support/reference.h"

bool is_answered(enum rnic_wr_opcode opcode)
{
	return opcode == RNIC_WR_RDMA_READ || opcode == RNIC_WR_RDMA_READ_WITH_INV ||
	       opcode == RNIC_WR_ATOMIC_FETCH_ADD || opcode == RNIC_WR_ATOMIC_CMP_SWAP;
}

static bool is_write(enum rnic_wr_opcode opcode)
{
	return opcode == RNIC_WR_RDMA_WRITE || opcode == RNIC_WR_RDMA_WRITE_WITH_IMM;
}

static bool is_atomic(enum rnic_wr_opcode opcode)
{
	return opcode == RNIC_WR_ATOMIC_FETCH_ADD || opcode == RNIC_WR_ATOMIC_CMP_SWAP;
}

static bool is_send(enum rnic_wr_opcode opcode)
{
	return opcode <= RNIC_WR_SEND_WITH_IMM;
}

static bool chance(uint64_t *state, uint32_t one_in)
{
	return random_in(state, 1, one_in) == 1;
}

static uint32_t choose_length(uint64_t *state, enum rnic_wr_opcode opcode)
{
	if (is_atomic(opcode))
		return 8;
	if (opcode >= RNIC_WR_IMMEDIATE)
		return 0;
	/* Read with Invalidate names its region by its first element. */
	return random_in(state, opcode == RNIC_WR_RDMA_READ_WITH_INV,
			 1U << random_in(state, 0, 17));
}

static void choose_step(uint64_t *state, struct step *step)
{
	enum rnic_wr_opcode opcode = random_in(state, RNIC_WR_SEND, RNIC_WR_LOCAL_INV);
	size_t room;

	step->opcode = opcode;
	step->length = choose_length(state, opcode);
	step->pieces = is_atomic(opcode) || opcode == RNIC_WR_RDMA_READ_WITH_INV
			       ? 1
			       : random_in(state, 1, MAX_PIECES);
	/* Half of them crowd the start of the arena, so that small requests meet. */
	room = ARENA_SIZE - step->length;
	step->target = random_in(state, 0, chance(state, 2) ? 64 : room);
	if (is_atomic(opcode))
		step->target &= ~(size_t)7;
	step->through_window = chance(state, 4);
	step->imm = random_next(state) & (opcode == RNIC_WR_SEND_WITH_IMM ? ~0xffffffffULL : ~4ULL);
	fill(&step->atomic, sizeof(step->atomic), random_next(state));

	step->flags = (chance(state, 2) ? RNIC_SEND_SIGNALED : 0) |
		      (chance(state, 8) ? RNIC_SEND_FENCE : 0);
	if ((is_send(opcode) || is_write(opcode)) && step->length <= 64 && chance(state, 2))
		step->flags |= RNIC_SEND_INLINE;
	if ((is_send(opcode) || opcode == RNIC_WR_RDMA_WRITE_WITH_IMM ||
	     opcode == RNIC_WR_IMMEDIATE) &&
	    chance(state, 3))
		step->flags |= RNIC_SEND_SOLICITED;
	if (is_atomic(opcode) && chance(state, 2))
		step->flags |= RNIC_SEND_MASKED;
}

/*
 * RFC 5040 5.5 lets a Write overtake an earlier Read or atomic at the target, so one that touches
 * the same bytes needs a fence. Nothing else does: requests are answered in order.
 */
static void fence_if_needed(struct step *steps, int index)
{
	struct step *step = &steps[index];

	for (int i = index; is_write(step->opcode) && i > 0 && !(steps[i].flags & RNIC_SEND_FENCE);
	     i--) {
		const struct step *earlier = &steps[i - 1];

		if (is_answered(earlier->opcode) && earlier->target < step->target + step->length &&
		    step->target < earlier->target + earlier->length)
			step->flags |= RNIC_SEND_FENCE;
	}
}

static void apply_atomic(struct step *step, uint8_t *target, uint64_t *state)
{
	struct rnic_atomic operands;
	uint64_t value;

	memcpy(&value, target, 8);
	if (chance(state, 2))
		step->atomic.compare = value;
	operands = step->atomic;
	if (!(step->flags & RNIC_SEND_MASKED)) {
		operands.add_or_swap_mask =
			step->opcode == RNIC_WR_ATOMIC_CMP_SWAP ? UINT64_MAX : 0;
		operands.compare_mask = UINT64_MAX;
	}
	value = (step->opcode == RNIC_WR_ATOMIC_CMP_SWAP ? reference_cmp_swap
							 : reference_fetch_add)(value, &operands);
	memcpy(target, &value, 8);
}

static void expect_at_target(struct step *step)
{
	struct rnic_wc *wc = &step->received;

	if (is_send(step->opcode))
		wc->opcode = RNIC_WC_RECV;
	if (step->opcode == RNIC_WR_RDMA_WRITE_WITH_IMM || step->opcode == RNIC_WR_IMMEDIATE)
		wc->opcode = RNIC_WC_RECV_RDMA_WITH_IMM;
	if (wc->opcode == RNIC_WC_RECV_RDMA_WITH_IMM || step->opcode == RNIC_WR_SEND_WITH_IMM) {
		wc->flags = RNIC_WC_WITH_IMM;
		wc->imm_data = step->imm;
	}
	if (step->opcode == RNIC_WR_SEND_WITH_INV)
		wc->flags = RNIC_WC_WITH_INV;
	if (step->flags & RNIC_SEND_SOLICITED)
		wc->flags |= RNIC_WC_SOLICITED;
	wc->byte_len = step->length;
}

static void apply(struct plan *plan, struct step *step, uint64_t *state)
{
	uint8_t *slot = plan->final_slots + step->slot, *target = plan->final_arena + step->target;

	if (is_send(step->opcode))
		memcpy(plan->final_receives + step->slot, slot, step->length);
	if (is_write(step->opcode))
		memcpy(target, slot, step->length);
	if (is_answered(step->opcode))
		memcpy(slot, target, step->length);
	if (is_atomic(step->opcode))
		apply_atomic(step, target, state);
	expect_at_target(step);
}

static uint8_t *filled(size_t size, uint64_t seed)
{
	uint8_t *memory = scratch(size);

	fill(memory, size, seed);
	return memory;
}

struct plan *make_plan(uint64_t seed)
{
	struct plan *plan = scratch(sizeof(*plan));
	uint64_t state = seed;

	for (int i = 0; i < STEPS; i++) {
		choose_step(&state, &plan->steps[i]);
		fence_if_needed(plan->steps, i);
		/* The gap shows an overrun. */
		plan->steps[i].slot = plan->slots_size;
		plan->slots_size += (plan->steps[i].length + 15) & ~7U;
	}
	plan->arena = filled(ARENA_SIZE, seed);
	plan->final_arena = filled(ARENA_SIZE, seed);
	plan->slots = filled(plan->slots_size, ~seed);
	plan->final_slots = filled(plan->slots_size, ~seed);
	plan->final_receives = scratch(plan->slots_size);
	for (int i = 0; i < STEPS; i++)
		apply(plan, &plan->steps[i], &state);
	return plan;
}
