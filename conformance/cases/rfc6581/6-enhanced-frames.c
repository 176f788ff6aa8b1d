/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 6581 section 6: the enhanced Request and Reply. */
#define SECTION "6581/6"
#include "../case.h"

CASE("revision-2-without-s", MUST,
     "A Request of revision 2 without S has no IRD or ORD, and gets a Reply without S.")
{
	struct frame frame = plain_request();

	frame.revision = 2;
	expect_equal("startup.enhanced", request(frame, DEFAULTS)->theirs.flags & FLAG_S, 0);
}

CASE("s-in-revision-1", MUST,
     "A responder that accepts S in revision 1 takes it as reserved, and hands over all the data.")
{
	struct frame frame = plain_request();
	struct conn *c;

	agent();
	frame.flags |= FLAG_S;
	frame.data = fresh_bytes(frame.len = 12);
	c = request_or_skip(frame, DEFAULTS, "the device takes S in revision 1 as malformed");
	expect_private_data(c->news[CM_REQUESTED], frame.data, frame.len);
}

CASE("enhanced-data-stripped", MUST,
     "The responder's application gets the private data without the four enhanced bytes.")
{
	struct frame frame = enhanced_request(0);

	agent();
	frame.data = fresh_bytes(frame.len = 40);
	expect_private_data(request(frame, DEFAULTS)->news[CM_REQUESTED], frame.data, frame.len);
}

CASE("enhanced-data-leads", MUST,
     "In an enhanced Reply the application's private data follows the four enhanced bytes.")
{
	struct application app = { .data = fresh_bytes(40), .len = 40 };

	agent();
	expect_frame_data(request(enhanced_request(0), app), app.data, app.len);
}

CASE("length-counts-enhanced-data", MUST,
     "PD_Length includes the enhanced bytes, so it is right for the most that verbs can send.")
{
	struct application app = { .data = fresh_bytes(255), .len = 255 };

	expect_frame_data(be_dialled_enhanced(app, 0), app.data, app.len);
}

CASE("s-without-enhanced-data", MUST,
     "A Request with S and fewer than four bytes of private data is refused.")
{
	static const char bytes[] = REQUEST_KEY "\x50\x02\x00\x02\x00\x04";
	struct conn *c = dial(DEFAULTS);

	transcribe("sent \"%s\" 50020002 0004", REQUEST_KEY);
	link_send(c->link, (const uint8_t *)bytes, sizeof(bytes) - 1);
	expect_request_refused(c);
}
