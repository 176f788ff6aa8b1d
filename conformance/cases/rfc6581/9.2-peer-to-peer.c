/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 6581 section 9.2: the peer-to-peer model and its ready-to-receive message. */
#define SECTION "6581/9.2"
#include "../case.h"

/*
 * Linux siw does not survive a handshake that is left half done, and misses an RTR that comes
 * before its accept call returns. Only an agent can tell when that is.
 */
static void finish_handshake(struct conn *c)
{
	if (!c->theirs.rtr)
		return;
	if (trial_settings.no_agent)
		pause_ms(2 * trial_settings.quiet_ms);
	put_rtr(c, c->theirs.rtr & -c->theirs.rtr);
	if (!trial_settings.no_agent)
		expect_news(c, CM_ESTABLISHED);
}

static struct conn *request_rtr(unsigned int type)
{
	struct conn *c;

	agent();
	c = request(enhanced_request(type), DEFAULTS);
	if (!(c->theirs.rtr & type)) {
		finish_handshake(c);
		skip("the device does not take this type of RTR");
	}
	return c;
}

/* The application must hear of the connection, not of the RTR, and may then send first. */
static void responder_takes(unsigned int type)
{
	struct conn *c = request_rtr(type);
	struct region buffer = post_receive(c, 8);
	struct segment s;

	put_rtr(c, type);
	expect_news(c, CM_ESTABLISHED);
	device_sends(c, 8);
	s = send_of(c, 8);
	put(c, &s);
	expect_delivered(c, buffer, &s);
}

/* The RTR must use up its MSN, and give the application no completion. */
static void initiator_sends(unsigned int type)
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, type);
	struct frame reply = reply_to(c);

	reply.rtr = type;
	begin_as_responder(c, reply);
	expect_no_success(c, SEND_QUEUE);
	device_sends(c, 8);
	device_reads(c, region_of(8, WRITABLE));
}

static void expect_some_rtr(struct conn *c)
{
	expect("startup.model", c->theirs.peer_to_peer, "A set", "A clear");
	expect("startup.rtr", c->theirs.rtr, "at least one of B, C and D", "none");
	finish_handshake(c);
}

CASE("peer-to-peer-granted", MUST,
     "A Request with A and every RTR type gets a Reply with A and at least one type.")
{
	expect_some_rtr(request(enhanced_request(RTR_ANY), DEFAULTS));
}

CASE("responder-names-own-rtr", MUST,
     "A responder that supports none of the offered RTR types names one that it does.")
{
	struct frame frame = enhanced_request(0);

	frame.peer_to_peer = true;
	expect_some_rtr(request(frame, DEFAULTS));
}

CASE("client-server-kept", MUST, "A Request without A gets a Reply without A, B, C or D.")
{
	struct conn *c = request(enhanced_request(0), DEFAULTS);

	expect_equal("startup.model", c->theirs.peer_to_peer, false);
	expect_equal("startup.rtr", c->theirs.rtr, 0);
}

CASE("rtr-flags-ignored-without-a", MUST,
     "Without A, a responder ignores B, C and D, and delivers a first Send of length zero.")
{
	struct frame frame = enhanced_request(RTR_ANY);
	struct segment s;
	struct conn *c;

	agent();
	frame.peer_to_peer = false;
	c = request(frame, DEFAULTS);
	expect_equal("startup.rtr", c->theirs.rtr, 0);
	s = send_of(c, 0);
	deliver(c, &s);
}

CASE("send-rtr-taken", MUST,
     "A responder that agreed to a Send RTR takes it as MSN 1, unseen by the application.")
{
	responder_takes(RTR_SEND);
}

CASE("write-rtr-taken", MUST,
     "A responder that agreed to a Write RTR takes it, and may then send first.")
{
	responder_takes(RTR_WRITE);
}

CASE("read-rtr-taken", MUST,
     "A responder that agreed to a Read RTR answers it, and may then send first.")
{
	responder_takes(RTR_READ);
}

CASE("responder-waits-for-rtr", MUST,
     "A responder holds its first Send back until the RTR has come.")
{
	/* Not a Read, whose Response could come before or after the Send. */
	struct conn *c = request_rtr(RTR_SEND | RTR_WRITE);
	struct region r = filled_region(8, LOCAL_ONLY);
	/* A device may keep the rule by refusing the request, or by closing over it. */
	bool posted = try_post(c, (struct work){ .op = "send", .buffer = r });
	bool early = link_wait(c->link, 1, trial_settings.quiet_ms) ||
		     (posted && comes_in_long_watch(c));
	const char *came = hex_text(c->link->in, c->link->in_len);
	struct segment s;

	/* RFC 6581 9.3: a responder that gives up waiting says so. */
	if (early && get_segment(c, &s, patience()) && terminate_says(&s, STARTUP_CATASTROPHIC))
		return;
	expect("silence", !early, "nothing before the RTR", came);
	if (posted && c->link->end)
		return;
	finish_handshake(c);
	if (posted && !early)
		get_message(c, SEND);
}

CASE("request-flags-consistent", MUST,
     "A Request offers an RTR type if it has A, and none if it does not.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);

	expect_equal("startup.rtr", c->theirs.rtr != 0, c->theirs.peer_to_peer);
}

CASE("send-rtr-sent", MUST,
     "An initiator that is granted only the Send RTR begins with a Send of length zero.")
{
	initiator_sends(RTR_SEND);
}

CASE("write-rtr-sent", MUST,
     "An initiator that is granted only the Write RTR begins with a Write of length zero.")
{
	initiator_sends(RTR_WRITE);
}

CASE("read-rtr-sent", MUST,
     "An initiator that is granted only the Read RTR begins with a Read of length zero.")
{
	initiator_sends(RTR_READ);
}

CASE("one-rtr-of-many", MUST,
     "An initiator that is granted every RTR type sends one RTR, and no more.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, RTR_ANY);
	struct frame reply = reply_to(c);

	reply.rtr = RTR_ANY;
	device_sends(begin_as_responder(c, reply), 8);
}

CASE("no-matching-rtr", MUST,
     "An initiator that can send none of the Reply's RTR types ends with error 7.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, RTR_ANY);
	struct frame reply = reply_to(c);

	reply.rtr = RTR_ANY & ~c->theirs.rtr;
	put_frame(c, reply);
	expect_terminate(c, NULL, NO_MATCHING_RTR);
	expect_news(c, CM_ENDED);
}

CASE("client-sends-no-rtr", MUST,
     "A client-server initiator ignores B, C and D in a Reply without A, and sends no RTR.")
{
	struct conn *c = be_dialled_enhanced(DEFAULTS, 0);
	struct frame reply = reply_to(c);

	if (c->theirs.peer_to_peer)
		skip("the device asks for the peer-to-peer model");
	reply.rtr = RTR_ANY;
	begin_as_responder(c, reply);
}
