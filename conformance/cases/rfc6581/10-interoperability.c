/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 6581 section 10: meeting a peer of the other revision. */
#define SECTION "6581/10"
#include "../case.h"

CASE("enhanced-reply", MUST,
     "A responder that takes an enhanced Request answers with S and revision 2.")
{
	struct conn *c = request(enhanced_request(0), DEFAULTS);

	expect("startup.enhanced", c->theirs.flags & FLAG_S, "S set", "S clear");
	expect_equal("startup.revision", c->theirs.revision, 2);
}

CASE("unenhanced-still-served", MUST,
     "Every responder carries data both ways for an initiator of revision 1.")
{
	struct conn *c = begin_as_initiator(request(plain_request(), DEFAULTS));

	expect_equal("private-data.length", c->theirs.len, 0);
	device_sends(c, 100);
}

static void expect_plain_initiator(struct conn *c)
{
	expect_equal("startup.enhanced", c->theirs.flags & FLAG_S, 0);
	expect_frame_data(c, c->app.data, c->app.len);
	begin_as_responder(c, reply_to(c));
}

CASE("unenhanced-initiator", MUST,
     "An initiator of revision 1 sends no S flag, no IRD or ORD, and no RTR.")
{
	struct conn *c = be_dialled((struct application){ .data = fresh_bytes(9), .len = 9 });

	if (c->theirs.revision != 1)
		skip("the device asks for revision 2");
	expect_plain_initiator(c);
}

CASE("fallback", MUST,
     "When the responder closes on an enhanced Request, a second try is a plain one with the same data.")
{
	struct conn *c =
		be_dialled_enhanced((struct application){ .data = fresh_bytes(9), .len = 9 }, 0);

	link_fin(c->link);
	if (!be_dialled_again(c)) {
		expect_news(c, CM_ENDED);
		skip("the device does not try again, which is optional");
	}
	expect_plain_initiator(c);
}
