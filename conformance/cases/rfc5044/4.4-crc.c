/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.4: the CRC. */
#define SECTION "5044/4.4"
#include "../case.h"

/* Sends the Send that is queued. A missing Terminate only warns, so look for its delivery too. */
static void expect_invalid(struct conn *c)
{
	flush(c);
	expect_mpa_error(c, BAD_CRC);
	expect_no_success(c, RECEIVE_QUEUE);
}

/* Sends a Send of 21 bytes with one bit changed after its CRC was computed. */
static void flip_bit(size_t bytes_before_crc)
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 21);

	post_receive(c, 64);
	queue(c, &s);
	s.fpdu.wire[s.fpdu.wire_len - CRC_LEN - bytes_before_crc] ^= 0x10;
	expect_invalid(c);
}

/* A Send of 24 zeros, as in both figures. */
static void expect_figure(struct conn *c, const char *crc)
{
	struct message m;

	post(c, (struct work){ .op = "send", .buffer = region_of(24, LOCAL_ONLY) });
	m = get_message(c, SEND);
	if (m.count > 1)
		skip("the device cuts the figure's Send into several FPDUs");
	expect_bytes("fpdu.crc", m.head.fpdu.wire + m.head.fpdu.wire_len - CRC_LEN,
		     (const uint8_t *)crc, CRC_LEN);
}

/* The figures begin at the first byte of the stream, so the device must be the responder. */
static struct conn *stream_as_in_figures(void)
{
	struct frame frame = plain_request();

	agent();
	frame.flags |= FLAG_M;
	return begin_as_initiator(request_or_skip(frame, DEFAULTS, NO_MARKERS));
}

CASE("figure-5", MUST,
     "A stream's first FPDU, a Send of 24 zeros behind a marker, has the CRC of figure 5.")
{
	expect_figure(stream_as_in_figures(), "\x52\x23\x99\x83");
}

CASE("figure-6", MUST, "The same Send at byte 492 of the stream has the CRC of figure 6.")
{
	struct conn *c = stream_as_in_figures();

	device_sends(c, 4); /* the figure's Send has MSN 2 */
	device_fills_to(c, 492);
	expect_figure(c, "\x84\x92\x58\x98");
}

/* A MUST in the RFC, but the wire cannot show what an administrator has asked for. */
CASE("wanted-by-default", SHOULD,
     "A device asks for CRCs unless its administrator has turned them off.")
{
	expect("startup.crc", be_dialled(DEFAULTS)->theirs.flags & FLAG_C, "a Request with C set",
	       "C clear");
}

CASE("covers-payload", MUST, "One changed bit in the payload makes the FPDU invalid.")
{
	flip_bit(10);
}

CASE("covers-pad", MUST, "One changed bit in the padding makes the FPDU invalid.")
{
	flip_bit(1);
}

CASE("covers-header", MUST,
     "One changed bit in an otherwise ignored header field makes the FPDU invalid.")
{
	flip_bit(3 + 21 + 13);
}

CASE("covers-marker", MUST, "One changed bit in a marker's reserved half makes the FPDU invalid.")
{
	struct conn *c = open_stream_to_marker_receiver();
	size_t marker = MARKER_INTERVAL - c->position_out % MARKER_INTERVAL;
	struct segment s = send_of(c, 500);

	post_receive(c, 500);
	queue(c, &s);
	s.fpdu.wire[marker] ^= 1;
	expect_invalid(c);
}

CASE("byte-order", MUST, "The right CRC with its bytes reversed is a wrong CRC.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 24);
	uint8_t *crc;

	post_receive(c, 24);
	queue(c, &s);
	crc = s.fpdu.wire + s.fpdu.wire_len - CRC_LEN;
	pack(crc, CRC_LEN, __builtin_bswap32((uint32_t)unpack(crc, CRC_LEN)));
	expect_invalid(c);
}
