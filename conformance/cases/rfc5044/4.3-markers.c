/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.3: where markers go and what they point to. */
#define SECTION "5044/4.3"
#include "../case.h"

/* The payload of a Send that ends `short_by` bytes before a marker and holds none itself. */
static size_t payload_to_reach(uint64_t position, size_t short_by)
{
	return MARKER_INTERVAL - position % MARKER_INTERVAL - short_by -
	       (2 + UNTAGGED_HEADER + CRC_LEN);
}

/* The device sends an FPDU of 40 bytes with a marker `offset` bytes into it. */
static void marker_sent_at(size_t offset)
{
	struct conn *c = open_stream_from_marker_sender();

	device_sends(c, 4);
	device_fills_to(c, MARKER_INTERVAL - offset);
	device_sends(c, 16);
	device_sends(c, 4);
}

static void marker_received_at(size_t offset)
{
	struct conn *c = open_stream_to_marker_receiver();
	struct segment filler = send_of(c, payload_to_reach(c->position_out, offset));
	struct segment marked = send_of(c, 16);

	post_receive(c, filler.len);
	put(c, &filler);
	expect_success(c, RECEIVE_QUEUE);
	deliver(c, &marked);
	expect_alive(c);
}

CASE("responder-can-mark", MUST,
     "A responder that is asked for markers accepts, and puts one before its first FPDU.")
{
	struct frame frame = plain_request();

	frame.flags |= FLAG_M;
	device_sends(begin_as_initiator(request(frame, DEFAULTS)), 8);
}

CASE("initiator-can-mark", MUST,
     "An initiator that is asked for markers goes on, and puts one before its first FPDU.")
{
	struct conn *c = be_dialled(DEFAULTS);
	struct frame reply = reply_to(c);

	reply.flags |= FLAG_M;
	put_frame(c, reply);
	if (reply.peer_to_peer)
		get_rtr(c, reply.rtr);
	expect_news(c, CM_ESTABLISHED);
	device_sends(c, 8);
}

CASE("sent-in-long-fpdu", MUST,
     "A marker comes every 512 bytes, and all in one FPDU point to its length field.")
{
	device_writes(open_stream_from_marker_sender(), SEVERAL_SEGMENTS);
}

CASE("sent-among-short-fpdus", MUST,
     "Among many short FPDUs, a marker points to the one that holds it.")
{
	struct conn *c = open_stream_from_marker_sender();

	for (size_t len = 1; len <= 40; len++)
		device_sends(c, len);
}

CASE("sent-between-fpdus", MUST,
     "A marker between two FPDUs is zero, and is covered by the second one's CRC.")
{
	marker_sent_at(0);
}

CASE("sent-in-header", MUST, "A marker that falls inside the DDP header is sent there.")
{
	marker_sent_at(8);
}

CASE("sent-before-crc", MUST,
     "A marker that falls just before the CRC field belongs to that FPDU and its CRC.")
{
	marker_sent_at(36);
}

CASE("sent-in-response", MUST, "Read Responses, which no application posts, carry markers too.")
{
	struct conn *c = open_stream_from_marker_sender();
	struct region r = filled_region(5000, READABLE);
	struct segment read = read_of(c, r, 0, 5000);

	put(c, &read);
	expect_response(c, &read, r);
}

CASE("sent-in-terminate", MUST, "A Terminate carries the marker that falls within it.")
{
	struct conn *c = open_stream_from_marker_sender();
	struct segment s;

	device_sends(c, 4);
	device_fills_to(c, MARKER_INTERVAL - 20);
	s = write_to(c, region_of(8, WRITABLE), 8, 8);
	provoke(c, &s, TAGGED_OUT_OF_BOUNDS);
}

CASE("received-between-fpdus", MUST, "A receiver removes a marker that falls between two FPDUs.")
{
	marker_received_at(0);
}

CASE("received-in-header", MUST, "A receiver removes a marker from inside the DDP header.")
{
	marker_received_at(8);
}

CASE("received-before-crc", MUST,
     "A receiver removes a marker that falls just before the CRC field.")
{
	marker_received_at(36);
}

CASE("received-in-payload", MUST, "A receiver places a long payload without the markers in it.")
{
	struct conn *c = open_stream_to_marker_receiver();
	size_t len = mulpdu_for(link_mss(c->link), true) - TAGGED_HEADER;
	struct region r = region_of(len, WRITABLE);
	struct segment write = write_to(c, r, 0, len);

	put(c, &write);
	expect_placed(c, r, &write);
}

CASE("both-directions", MUST, "Each direction counts its 512 bytes by itself.")
{
	struct conn *c = open_stream_from_marker_sender();

	if (!c->markers_out)
		skip("the device does not ask for markers");
	for (size_t round = 1; round <= 6; round++) {
		struct segment s = send_of(c, 100 * round);

		deliver(c, &s);
		device_sends(c, 333);
	}
}
