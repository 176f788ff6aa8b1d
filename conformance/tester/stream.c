/* SPDX-License-Identifier: BSD-2-Clause */
#include "stream.h"

void put_rtr(struct conn *c, unsigned int type)
{
	/* Some hardware refuses STag 0 even in a message of length zero. */
	const struct region nowhere = { .stag = 1 };
	struct segment s = type == RTR_SEND    ? send_of(c, 0)
			   : type == RTR_WRITE ? write_to(c, nowhere, 0, 0)
					       : read_of(c, nowhere, 0, 0);

	put(c, &s);
	if (type == RTR_READ)
		expect_response(c, &s, nowhere);
}

void get_rtr(struct conn *c, unsigned int types)
{
	static const unsigned int type_of[16] = {
		[SEND] = RTR_SEND, [WRITE] = RTR_WRITE, [READ_REQUEST] = RTR_READ
	};
	const char *expected = "an RTR: a message of length zero, of a type that the Reply allows";
	struct segment s;

	if (!get_segment(c, &s, patience()))
		stop("rtr", expected, link_silence(c->link));
	if (!(type_of[s.opcode] & types) || s.len || s.read.size || !s.last)
		stop("rtr", expected, segment_text(&s));
	if (s.opcode == READ_REQUEST) {
		struct segment response = response_to(c, &s);

		put(c, &response);
	}
}

struct conn *begin_as_initiator(struct conn *c)
{
	if (c->theirs.peer_to_peer && c->theirs.rtr)
		put_rtr(c, c->theirs.rtr & -c->theirs.rtr);
	expect_alive(c);
	expect_news(c, CM_ESTABLISHED);
	return c;
}

struct conn *begin_as_responder(struct conn *c, struct frame reply)
{
	put_frame(c, reply);
	return continue_as_responder(c);
}

struct conn *continue_as_responder(struct conn *c)
{
	if (c->ours.peer_to_peer)
		get_rtr(c, c->ours.rtr);
	if (c->markers_in && !hear(c, CM_ESTABLISHED, patience()).ok && c->news[CM_ENDED].ok)
		skip(NO_MARKERS);
	expect_news(c, CM_ESTABLISHED);
	/* RFC 5044 7.1.2 rule 4: as a responder, the tester must wait for the first FPDU too. */
	if (!c->ours.peer_to_peer)
		device_sends(c, 4);
	expect_alive(c);
	return c;
}

struct conn *open_stream_as(bool device_initiates, uint8_t flags, struct application app)
{
	struct frame frame = plain_request();
	struct conn *c;

	agent();
	if (device_initiates && !app.tcp.mss && !app.tcp.receive_buffer) {
		c = be_dialled(app);
		frame = reply_to(c);
		frame.flags = (frame.flags & FLAG_S) | flags;
		return begin_as_responder(c, frame);
	}
	frame.flags = flags;
	c = flags & FLAG_M ? request_or_skip(frame, app, NO_MARKERS) : request(frame, app);
	return begin_as_initiator(c);
}

struct conn *open_stream_with(uint8_t flags, struct application app)
{
	return open_stream_as(trial_settings.device_initiates, flags, app);
}

struct conn *open_stream_for(struct application app)
{
	return open_stream_with(FLAG_C, app);
}

struct conn *open_stream(void)
{
	return open_stream_for(DEFAULTS);
}

struct conn *open_stream_without_crc(void)
{
	struct conn *c = open_stream_with(0, DEFAULTS);

	if (c->crc)
		skip("the device asks for CRCs");
	return c;
}

struct conn *open_stream_to_marker_receiver(void)
{
	struct conn *c = open_stream();

	if (!c->markers_out)
		skip("the device does not ask for markers");
	return c;
}

struct conn *open_stream_from_marker_sender(void)
{
	return open_stream_with(FLAG_C | FLAG_M, DEFAULTS);
}

struct conn *open_stream_with_atomics(void)
{
	if (!agent()->atomics)
		skip("the device has no atomics");
	return open_stream();
}

/* No verbs flag announces Immediate Data, so this sends some to find out (RFC 7306 1.1). */
struct conn *open_stream_with_immediates(void)
{
	struct conn *c = open_stream();
	struct segment s = segment_of(c, IMMEDIATE, 8);

	post_receive(c, 8);
	put(c, &s);
	if (completion_or_flush(c, RECEIVE_QUEUE).ok)
		return c;
	if (get_segment(c, &s, trial_settings.quiet_ms) && terminate_says(&s, UNEXPECTED_OPCODE))
		skip("the device has no Immediate Data");
	stop("immediate", "that Immediate Data is delivered, or refused as an unexpected opcode",
	     "neither");
}

bool drops_tcp_segment(struct conn *c)
{
	if (link_wait(c->link, 1, patience()) || c->link->end || !link_awaits_ack(c->link))
		return false;
	transcribe("note the device has not acknowledged those bytes");
	/* A device that has hung acknowledges nothing either, but it serves no other stream. */
	waited_as_expected();
	open_stream();
	return true;
}
