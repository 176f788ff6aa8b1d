/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses the operations of a round. */
#include "plan.h"

#include <stdlib.h>

#include "../tester/octets.h"
#include "../tester/segment.h"

enum {
	FIRST_SLOT = 64, /* the bytes before it take the Sends that follow Writes */
	MAX_GAP = 64,
	MAX_SLACK = 64,
	MAX_LEN = 70000,    /* more than any ULPDU holds */
	MAX_PAYLOAD = 1400, /* fits a TCP segment on Ethernet */
	MAX_DEPTH = 8,
	MAX_POSTS = 24
};

struct qp_state {
	uint32_t lap, next_slot, burst;
	unsigned int operations, requests; /* in that burst; the IRD limits the requests */
};

struct planner {
	struct dice *dice;
	struct plan plan;
	unsigned int most_posts;
	struct qp_state qps[RANDOM_MAX_QPS];
};

/* Most messages are short, so that there are many. Defects gather around powers of two. */
static uint32_t random_length(struct dice *dice)
{
	uint32_t share = below(dice, 100), power;

	if (share < 10)
		return below(dice, 5);
	if (share < 50)
		return below(dice, 256);
	if (share < 80)
		return below(dice, 3000);
	if (share >= 94)
		return below(dice, share < 99 ? 12000 : MAX_LEN);
	power = 32U << below(dice, 8);
	return power + 4 - below(dice, 28);
}

/* Each roll is a statement of its own, since C leaves the order within an expression open. */
static void choose_quirks(struct dice *dice, struct planned *op)
{
	uint32_t *q = op->quirks;

	q[HELD] = one_in(dice, 3);
	q[TCP_CUT] = one_in(dice, 40) ? 1 + below(dice, op->len + 24) : 0;
	q[TCP_LOSS] = one_in(dice, 20) ? 1 + below(dice, op->len + TAGGED_HEADER) : 0;
	if (!trial_settings.packets || op->len > MAX_PAYLOAD * 4)
		q[TCP_LOSS] = 0;
	q[SOLICITED] = one_in(dice, 8);
	q[FENCED] = one_in(dice, 12);
	q[READ_BACK] = op->kind == TESTER_WRITES && one_in(dice, 4);
	q[SLACK] = one_in(dice, 2) ? below(dice, MAX_SLACK) : 0;
	q[SPLIT] = 1 + below(dice, one_in(dice, 4) ? 32 : MAX_PAYLOAD);
	if (q[SPLIT] < op->len / 64)
		q[SPLIT] = MAX_PAYLOAD;
	q[SEED] = 1 + below(dice, 999999);
}

/* Gives the operation bytes of its own in its QP's region. Returns false if none are left. */
static bool find_slot(struct dice *dice, struct qp_state *qp, struct planned *op)
{
	uint32_t gap = 8 + below(dice, MAX_GAP), room = op->len + MAX_SLACK;

	if (op->kind == TESTER_READS || op->kind == DEVICE_SENDS || op->kind == DEVICE_WRITES)
		room = 0;
	if (qp->next_slot + gap + room > ARENA_LEN - FIRST_SLOT) {
		if (qp->operations)
			return false;
		qp->lap++;
		qp->next_slot = 0;
	}
	op->lap = qp->lap;
	op->at = (FIRST_SLOT + qp->next_slot + gap) & (op->kind >= TESTER_ADDS ? ~7U : ~0U);
	if (room)
		qp->next_slot += gap + op->len + op->quirks[SLACK];
	return true;
}

/* Adds an operation, unless its QP has all that it can take in this burst. */
static void try_operation(struct planner *p, uint32_t burst, uint32_t number)
{
	bool atomic = p->plan.atomics && one_in(p->dice, 8), request;
	struct planned op = { .burst = burst, .qp = number };
	struct qp_state *qp = &p->qps[number];

	op.kind = atomic ? TESTER_ADDS + below(p->dice, OPERATION_KINDS - TESTER_ADDS)
			 : below(p->dice, TESTER_ADDS);
	op.len = atomic ? 8 : random_length(p->dice);
	op.from = below(p->dice, ARENA_LEN - op.len + 1);
	choose_quirks(p->dice, &op);
	request = op.kind == TESTER_READS || op.kind == TESTER_ADDS || op.kind == TESTER_SWAPS ||
		  op.quirks[READ_BACK];
	if (qp->burst != burst)
		*qp = (struct qp_state){ .lap = qp->lap,
					 .next_slot = qp->next_slot,
					 .burst = burst };
	if (qp->operations == p->most_posts || (request && qp->requests == p->plan.ird) ||
	    !find_slot(p->dice, qp, &op))
		return;
	qp->operations++;
	qp->requests += request;
	p->plan.operations[p->plan.count++] = op;
}

struct plan plan_make(struct dice *dice, size_t count, unsigned int qps, struct abilities device)
{
	struct planner p = {
		.dice = dice,
		.plan = { .device_initiates = trial_settings.device_initiates,
			  .atomics = device.atomics,
			  .ird = (unsigned int)smaller(device.ird, MAX_DEPTH),
			  .ord = (unsigned int)smaller(device.ord, MAX_DEPTH),
			  .operations = or_exit(calloc(count, sizeof(struct planned))) },
		/* A Write posts no receive itself, so the Send behind it needs no further room. */
		.most_posts = device.queue_depth
				      ? (unsigned int)smaller(device.queue_depth, MAX_POSTS)
				      : 1,
	};

	for (unsigned int qp = 0; qp < qps; qp++)
		p.plan.marked |= (uint64_t)(one_in(dice, 3) && device.markers) << qp;
	/* Some bursts go deep on a few QPs, and some go wide. */
	for (uint32_t burst = 1; p.plan.count < count; burst++) {
		uint32_t size = 1 + below(dice, MAX_BURST), first = below(dice, qps);
		uint32_t width = 1 + below(dice, one_in(dice, 2) ? qps : 2);

		while (size-- && p.plan.count < count) {
			uint32_t qp = first + below(dice, width);

			try_operation(&p, burst, qp < qps ? qp : qp - qps);
		}
	}
	return p.plan;
}
