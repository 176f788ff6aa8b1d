/* SPDX-License-Identifier: BSD-2-Clause */
#include "depths.h"

static unsigned int lower(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

unsigned int ird_up_to(unsigned int wanted)
{
	return lower(wanted, trial_settings.no_agent ? 1 : agent()->max_ird);
}

unsigned int ord_up_to(unsigned int wanted)
{
	return lower(wanted, trial_settings.no_agent ? 1 : agent()->max_ord);
}

unsigned int queue_up_to(unsigned int wanted)
{
	return lower(wanted, trial_settings.no_agent ? 1 : agent()->depth);
}

/* DEPTH_UNMANAGED is the largest number that a frame can hold, so it lowers nothing. */
unsigned int ird_of(const struct conn *c)
{
	return c->theirs.flags & FLAG_S ? lower(c->app.ird, c->theirs.ird) : c->app.ird;
}

unsigned int ord_of(const struct conn *c)
{
	if (!(c->theirs.flags & c->ours.flags & FLAG_S))
		return c->app.ord;
	return lower(c->app.ord, lower(c->theirs.ord, c->ours.ird));
}

void need_ird(const struct conn *c, unsigned int depth)
{
	if (ird_of(c) < depth)
		skip("needs an IRD of %u", depth);
}

void need_ord(const struct conn *c, unsigned int depth)
{
	if (ord_of(c) < depth)
		skip("needs an ORD of %u", depth);
}
