/* SPDX-License-Identifier: BSD-2-Clause */
/* The model's memory and work queues. */
#include "model.h"

/* The indexes are small, so that a design can use them in a table. */
struct tag *new_tag(uint64_t handle, uint64_t pd)
{
	struct tag *tag = trial_alloc(sizeof(*tag));
	uint32_t index = model.tags ? (model.tags->stag >> 8) + 1 : 1;

	*tag = (struct tag){ .next = model.tags,
			     .handle = handle,
			     .pd = pd,
			     .stag = index << 8 | (uint8_t)(0xa0 + index) };
	return model.tags = tag;
}

struct tag *tag_named(uint32_t stag)
{
	struct tag *tag = model.tags;

	while (tag && tag->stag != stag)
		tag = tag->next;
	return tag;
}

enum denial check_access(const struct qp *qp, uint32_t stag, uint64_t to, uint64_t len,
			 unsigned int rights)
{
	const struct tag *tag = tag_named(stag);

	if (!tag || !tag->valid)
		return DENIED_UNKNOWN;
	if (tag->pd != qp->pd || (tag->window && tag->owner != qp))
		return DENIED_FOREIGN;
	if (rights & ~tag->rights)
		return DENIED_RIGHTS;
	if (to + len < to)
		return DENIED_WRAP;
	if (to < MODEL_BASE + tag->offset || to + len > MODEL_BASE + tag->offset + tag->size)
		return DENIED_BOUNDS;
	return GRANTED;
}

bool may_use_buffer(const struct qp *qp, const struct request *r)
{
	return !r->size || !check_access(qp, r->lkey, MODEL_BASE + r->offset, r->size, LOCAL_ONLY);
}

bool invalidate_window(const struct qp *qp, uint32_t stag)
{
	struct tag *tag = tag_named(stag);

	if (!tag || tag->owner != qp)
		return false;
	tag->valid = false;
	return true;
}

uint8_t *memory_at(uint64_t to)
{
	return model.memory + (to - MODEL_BASE);
}

uint64_t get_word(const uint8_t *at)
{
	uint64_t value = 0;

	for (size_t i = 8; i--;)
		value = value << 8 | at[i];
	return value;
}

void put_word(uint8_t *at, uint64_t value)
{
	for (size_t i = 0; i < 8; i++)
		at[i] = (uint8_t)(value >> 8 * i);
}

void qp_enqueue(struct request **queue, struct request request)
{
	while (*queue)
		queue = &(*queue)->next;
	*queue = trial_alloc(sizeof(request));
	**queue = request;
}

void complete_receive(struct qp *qp, uint64_t size, enum completed_with with, uint32_t value)
{
	STEP(STEP_COMPLETION, qp->number, qp->receives->id, true, false, size, with, value);
	qp->receives = qp->receives->next;
}

/* RFC 5040 5.5: requests complete in the order in which they were posted. */
void complete_sends(struct qp *qp)
{
	for (; qp->sends && qp->sends->done; qp->sends = qp->sends->next)
		if (!qp->sends->rtr)
			STEP(STEP_COMPLETION, qp->number, qp->sends->id, false, false,
			     qp->sends->size);
}

void flush_queues(struct qp *qp)
{
	for (; qp->sends; qp->sends = qp->sends->next)
		if (!qp->sends->rtr)
			STEP(STEP_COMPLETION, qp->number, qp->sends->id, false, true);
	for (; qp->receives; qp->receives = qp->receives->next)
		STEP(STEP_COMPLETION, qp->number, qp->receives->id, true, true);
	qp->asked = NULL;
}
