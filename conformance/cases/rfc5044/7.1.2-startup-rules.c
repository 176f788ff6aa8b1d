/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 7.1.2: the order of events in the Startup Phase. */
#define SECTION "5044/7.1.2"
#include "../case.h"

enum {
	REASONABLE_TIMEOUT_MS = 30000
};

CASE("responder-waits-for-request", MUST,
     "A responder sends nothing until it has the whole Request.")
{
	struct conn *c = dial(DEFAULTS);
	struct frame frame = plain_request();

	frame.data = fresh_bytes(frame.len = 8);
	frame.withhold = 1;
	put_frame(c, frame);
	expect_silence(c, "before the Request's last byte");
	link_send(c->link, frame.data + 7, 1);
	if (!get_reply(c))
		stop("startup.reply", "an MPA Reply", link_silence(c->link));
}

CASE("request-in-pieces", MUST, "A responder takes a Request that comes three bytes at a time.")
{
	struct frame frame = plain_request();

	frame.data = fresh_bytes(frame.len = 10);
	frame.piece = 3;
	request(frame, DEFAULTS);
}

CASE("reply-in-pieces", MUST, "An initiator takes a Reply that comes three bytes at a time.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.data = fresh_bytes(reply.len = 10);
	reply.piece = 3;
	begin_as_responder(c, reply);
}

CASE("initiator-waits-for-reply", MUST,
     "An initiator sends nothing behind its Request until it has the Reply.")
{
	struct conn *c = be_dialled(DEFAULTS);

	expect_silence(c, "before the Reply");
	begin_as_responder(c, reply_to(c));
}

CASE("fpdu-instead-of-request", MUST, "A responder closes if the stream begins with an FPDU.")
{
	struct conn *c = dial(DEFAULTS);
	struct segment s = send_of(c, 8);

	put(c, &s);
	expect_request_refused(c);
}

CASE("two-responders", MUST, "A responder closes on a frame with the Reply key.")
{
	struct conn *c = dial(DEFAULTS);
	struct frame frame = plain_request();

	frame.key = REPLY_KEY;
	put_frame(c, frame);
	expect_request_refused(c);
}

CASE("two-initiators", MUST, "An initiator closes on a frame with the Request key.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.key = REQUEST_KEY;
	put_frame(c, reply);
	expect_reply_refused(c);
}

CASE("rejection-sent", SHOULD,
     "When the application refuses, the responder sends a Reply with R and the reason, and no FPDU.")
{
	const uint8_t *reason = fresh_bytes(30);
	struct conn *c;

	agent();
	c = dial((struct application){ .data = reason, .len = 30, .rejects = true });
	put_frame(c, plain_request());
	if (!get_reply(c))
		stop("startup.reply", "an MPA Reply", link_silence(c->link));
	expect("startup.reject-flag", c->theirs.flags & FLAG_R, "R set", "R clear");
	expect_frame_data(c, reason, 30);
	expect_silence(c, "after a rejection");
}

CASE("rejection-received", MUST,
     "On a Reply with R the initiator sends no FPDU, and gives its application the reason.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.flags |= FLAG_R;
	reply.data = fresh_bytes(reply.len = 30);
	put_frame(c, reply);
	expect_private_data(expect_news(c, CM_ENDED), reply.data, reply.len);
	expect_silence(c, "after a rejection");
}

CASE("responder-waits-for-fpdu", MUST,
     "A responder holds its first Send back until it has received an FPDU.")
{
	struct conn *c = request(plain_request(), DEFAULTS);
	struct region r = filled_region(8, LOCAL_ONLY);
	/* A device may keep the rule by refusing the request, or by closing over it. */
	bool posted = try_post(c, (struct work){ .op = "send", .buffer = r });

	expect_silence(c, "before the initiator's first FPDU");
	if (posted && comes_in_long_watch(c))
		stop("silence", "nothing before the initiator's first FPDU, however late that is",
		     hex_text(c->link->in, c->link->in_len));
	if (posted && c->link->end)
		return;
	begin_as_initiator(c);
	if (posted)
		get_message(c, SEND);
}

CASE("responder-waits-for-valid-fpdu", MUST,
     "A first FPDU with a wrong CRC does not entitle a responder to send, not even a Terminate.")
{
	struct conn *c = request(plain_request(), DEFAULTS);
	struct segment s = send_of(c, 8);

	post_receive(c, 8);
	put_with_bad_crc(c, &s);
	comes_in_long_watch(c);
	expect_silence(c, "before a valid FPDU");
}

CASE("listener-outlasts-bad-request", MUST,
     "A Request that is not MPA costs only its own connection.")
{
	struct conn *c = dial(DEFAULTS);
	struct frame frame = plain_request();

	frame.key = "GET / HTTP/1.0\r\n";
	put_frame(c, frame);
	expect_request_refused(c);
	request(plain_request(), DEFAULTS);
}

CASE("request-times-out", SHOULD,
     "A responder gives up on a Request that stalls. The tester allows 30 seconds.")
{
	struct conn *c = dial(DEFAULTS);
	struct frame frame = plain_request();

	frame.withhold = 10;
	put_frame(c, frame);
	link_wait(c->link, 1, REASONABLE_TIMEOUT_MS);
	expect("closed", c->link->end, "that the device closes the connection", "it is still open");
}
