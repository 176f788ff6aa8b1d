/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 6581 section 5: enhanced connection establishment. */
#define SECTION "6581/5"
#include "../case.h"

CASE("rtr-comes-first", MUST,
     "A Send posted as soon as the connection is up does not overtake the RTR.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, RTR_ANY);
	struct region r = filled_region(8, LOCAL_ONLY);
	struct frame reply = reply_to(c);
	struct message m;
	bool answer_first;

	put_frame(c, reply);
	/* A device may keep the rule by not telling its application until a Read is answered. */
	answer_first =
		reply.rtr == RTR_READ && !hear(c, CM_ESTABLISHED, trial_settings.quiet_ms).ok;
	if (answer_first)
		get_rtr(c, reply.rtr);
	expect_news(c, CM_ESTABLISHED);
	post(c, (struct work){ .op = "send", .buffer = r });
	if (!answer_first)
		get_rtr(c, reply.rtr);
	m = get_message(c, SEND);
	expect_payload(&m, r.content, r.len);
}
