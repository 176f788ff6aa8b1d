/* SPDX-License-Identifier: BSD-2-Clause */
/* Shrinks a plan greedily: any smaller one that still fails takes its place. */
#include <stdlib.h>
#include <string.h>

#include "../tester/octets.h"
#include "plan.h"

struct shrinker {
	struct plan *best, candidate;
	enum trial_result (*attempt)(const struct plan *candidate);
	bool progress, given_up;
};

static size_t size_of(const struct plan *plan)
{
	return plan->count * sizeof(*plan->operations);
}

static void copy_plan(struct plan *to, const struct plan *from)
{
	struct planned *operations = to->operations;

	*to = *from;
	to->operations = memcpy(operations, from->operations, size_of(from));
}

/* Returns a copy of the best plan, to be made smaller and then offered. */
static struct plan *draft(struct shrinker *s)
{
	copy_plan(&s->candidate, s->best);
	return &s->candidate;
}

static bool offer(struct shrinker *s)
{
	const struct plan *c = &s->candidate;
	enum trial_result result;

	if (s->given_up || (c->count == s->best->count && c->marked == s->best->marked &&
			    !memcmp(c->operations, s->best->operations, size_of(c))))
		return false;
	result = s->attempt(c);
	s->given_up = result == GIVE_UP;
	if (result != STILL_FAILS)
		return false;
	copy_plan(s->best, c);
	return s->progress = true;
}

/* Most defects need one QP, and the operations of the others are spread all through the plan. */
static void keep_one_qp(struct shrinker *s)
{
	for (uint32_t qp = 0; qp < RANDOM_MAX_QPS; qp++) {
		struct plan *plan = draft(s);

		plan->count = 0;
		for (size_t i = 0; i < s->best->count; i++)
			if (s->best->operations[i].qp == qp)
				plan->operations[plan->count++] = s->best->operations[i];
		if (plan->count && offer(s))
			return;
	}
}

/* Runs of operations go from the end first, since nothing behind the failure can matter. */
static void drop_runs(struct shrinker *s)
{
	for (size_t run = s->best->count; run && !s->given_up; run = run > 1 ? (run + 1) / 2 : 0) {
		for (size_t end = s->best->count; end && !s->given_up; end -= smaller(run, end)) {
			struct plan *plan = draft(s);
			size_t start = end - smaller(run, end);

			memmove(plan->operations + start, plan->operations + end,
				(plan->count - end) * sizeof(*plan->operations));
			plan->count -= end - start;
			offer(s);
		}
	}
}

static void drop_quirks(struct shrinker *s, size_t first, size_t end)
{
	for (enum quirk quirk = 0; quirk < QUIRKS; quirk++) {
		struct plan *plan = draft(s);

		for (size_t i = first; i < end; i++)
			plan->operations[i].quirks[quirk] = 0;
		offer(s);
	}
}

/* Taking off powers of two keeps the low bits, on which padding and alignment depend. */
static void shorten(struct shrinker *s, size_t i)
{
	const struct planned *op = &s->best->operations[i];

	if (op->kind >= TESTER_ADDS)
		return;
	draft(s)->operations[i].len = 0;
	offer(s);
	for (uint32_t step = 1 << 16; step; step /= 2) {
		if (step < op->len) {
			draft(s)->operations[i].len -= step;
			offer(s);
		}
	}
}

/* Only the QPs that are still used show in the script. */
static void drop_markers(struct shrinker *s)
{
	for (size_t i = 0; i < s->best->count || !i; i++) {
		draft(s)->marked &=
			~(UINT64_C(1) << (s->best->count ? s->best->operations[i].qp : 0));
		offer(s);
	}
}

bool plan_shrink(struct plan *plan, enum trial_result (*attempt)(const struct plan *candidate))
{
	struct shrinker s = { .best = plan,
			      .candidate.operations = or_exit(malloc(size_of(plan) + 1)),
			      .attempt = attempt };

	keep_one_qp(&s);
	do {
		s.progress = false;
		drop_runs(&s);
		drop_quirks(&s, 0, plan->count);
		drop_markers(&s);
		for (size_t i = 0; i < plan->count && !s.given_up; i++) {
			if (plan->count > 1)
				drop_quirks(&s, i, i + 1);
			shorten(&s, i);
		}
	} while (s.progress && !s.given_up);
	free(s.candidate.operations);
	return !s.given_up;
}
