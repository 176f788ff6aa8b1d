/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 7.1.1: the fields of the MPA Request and Reply. */
#define SECTION "5044/7.1.1"
#include "../case.h"

/* RFC 5044 7.1.2 rule 9: what exceeds the application's buffer counts as malformed. */
#define SMALLER_BUFFER "the device has room for less private data"

static void refuse_request(struct frame frame)
{
	struct conn *c = dial(DEFAULTS);

	put_frame(c, frame);
	expect_request_refused(c);
}

/* The largest private data that fits, given the frame's four bytes of IRD and ORD, plus `more`. */
static struct frame filled(struct frame frame, size_t more)
{
	frame.len = 512 - (frame.flags & FLAG_S ? 4 : 0) + more;
	frame.data = fresh_bytes(frame.len);
	return frame;
}

static void expect_crcs_in_use(struct conn *c)
{
	struct segment s;

	device_sends(c, 50);
	post_receive(c, 8);
	s = send_of(c, 8);
	put_with_bad_crc(c, &s);
	expect_no_success(c, RECEIVE_QUEUE);
}

CASE("reply-format", MUST,
     "The Reply to a Request of revision 1 has the Reply key, revision 1 and no reserved bit.")
{
	struct conn *c = request(plain_request(), DEFAULTS);

	expect_equal("startup.revision", c->theirs.revision, 1);
	expect_equal("startup.reserved", c->theirs.flags & FLAG_S, 0);
}

CASE("request-format", MUST,
     "A Request has the Request key, revision 1 or 2, and neither R nor a reserved bit.")
{
	struct conn *c = be_dialled(DEFAULTS);

	expect("startup.revision", c->theirs.revision == 1 || c->theirs.revision == 2, "1 or 2",
	       text("%u", c->theirs.revision));
	expect_equal("startup.reject-flag", c->theirs.flags & FLAG_R, 0);
	expect_equal("private-data.length", c->theirs.len, 0);
}

CASE("request-key-checked", MUST, "A responder closes if even the last byte of the key is wrong.")
{
	struct frame frame = plain_request();

	frame.key = "MPA ID Req FramE";
	refuse_request(frame);
}

CASE("reply-key-checked", MUST, "An initiator closes if even the last byte of the key is wrong.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.key = "MPA ID Rep FramE";
	put_frame(c, reply);
	expect_reply_refused(c);
}

CASE("request-reserved-ignored", MUST,
     "A responder ignores the reserved bits of a Request, and does not echo them.")
{
	struct frame frame = plain_request();

	frame.flags |= FLAGS_RESERVED;
	request(frame, DEFAULTS);
}

CASE("reply-reserved-ignored", MUST, "An initiator ignores the reserved bits of a Reply.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.flags |= FLAGS_RESERVED;
	begin_as_responder(c, reply);
}

CASE("request-r-ignored", MUST, "A responder does not look at the R flag of a Request.")
{
	struct frame frame = plain_request();

	frame.flags |= FLAG_R;
	request(frame, DEFAULTS);
}

CASE("request-revision-checked", MUST,
     "A responder never agrees to revision 255: it closes, or names a revision that exists.")
{
	struct conn *c = dial(DEFAULTS);
	struct frame frame = plain_request();

	frame.revision = 255;
	put_frame(c, frame);
	if (get_reply(c) && !(c->theirs.flags & FLAG_R))
		expect_at_most("startup.revision", c->theirs.revision, 2);
	else
		expect_closed(c);
}

CASE("reply-revision-checked", MUST, "An initiator closes on a Reply of revision 255.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.revision = 255;
	put_frame(c, reply);
	expect_reply_refused(c);
}

CASE("request-data-delivered", SHOULD,
     "The responder's application gets the private data of the Request.")
{
	struct frame frame = plain_request();

	agent();
	frame.data = fresh_bytes(frame.len = 201);
	expect_private_data(request_or_skip(frame, DEFAULTS, SMALLER_BUFFER)->news[CM_REQUESTED],
			    frame.data, frame.len);
}

CASE("reply-data-delivered", SHOULD,
     "The initiator's application gets the private data of the Reply.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.data = fresh_bytes(reply.len = 201);
	put_frame(c, reply);
	if (initiator_gives_up(c))
		skip(SMALLER_BUFFER);
	expect_private_data(continue_as_responder(c)->news[CM_ESTABLISHED], reply.data, reply.len);
}

CASE("request-data-sent", MUST,
     "A Request carries the application's private data, with its exact length.")
{
	struct application app = { .data = fresh_bytes(55), .len = 55 };

	expect_frame_data(be_dialled(app), app.data, app.len);
}

CASE("reply-data-sent", MUST,
     "A Reply carries the application's private data, with its exact length.")
{
	struct application app = { .data = fresh_bytes(55), .len = 55 };

	agent();
	expect_frame_data(request(plain_request(), app), app.data, app.len);
}

CASE("request-data-512", MUST, "A responder that takes 512 bytes of private data reads them all.")
{
	struct conn *c = request_or_skip(filled(plain_request(), 0), DEFAULTS, SMALLER_BUFFER);

	if (!trial_settings.no_agent)
		begin_as_initiator(c);
}

CASE("request-data-513", MUST, "A responder closes on 513 bytes of private data.")
{
	refuse_request(filled(plain_request(), 1));
}

CASE("reply-data-512", MUST, "An initiator that takes 512 bytes of private data reads them all.")
{
	struct conn *c = be_dialled(DEFAULTS);

	put_frame(c, filled(reply_to(c), 0));
	if (initiator_gives_up(c))
		skip(SMALLER_BUFFER);
	continue_as_responder(c);
}

CASE("reply-data-513", MUST, "An initiator closes on 513 bytes of private data.")
{
	struct conn *c = be_dialled(DEFAULTS);

	put_frame(c, filled(reply_to(c), 1));
	expect_reply_refused(c);
}

CASE("request-data-cut-short", MUST,
     "A responder closes if the stream ends before the announced private data does.")
{
	struct conn *c = dial(DEFAULTS);
	struct frame frame = plain_request();

	frame.data = fresh_bytes(frame.len = 40);
	frame.withhold = 1;
	put_frame(c, frame);
	link_fin(c->link);
	expect_request_refused(c);
}

CASE("no-markers-unasked", MUST,
     "A device that is not asked for markers sends none, whether or not it wants them itself.")
{
	device_sends(open_stream(), 2000);
}

CASE("crc-for-initiator", MUST,
     "A responder generates and checks CRCs when the Request asks for them.")
{
	expect_crcs_in_use(begin_as_initiator(request(plain_request(), DEFAULTS)));
}

CASE("crc-for-responder", MUST,
     "An initiator generates and checks CRCs when the Reply asks for them.")
{
	struct conn *c = be_dialled(DEFAULTS);

	expect_crcs_in_use(begin_as_responder(c, reply_to(c)));
}

CASE("crc-for-itself", MUST,
     "A device that asks for CRCs uses them even though its peer does not ask.")
{
	struct conn *c = open_stream_with(0, DEFAULTS);

	if (!c->crc)
		skip("the device does not ask for CRCs");
	expect_crcs_in_use(c);
}
