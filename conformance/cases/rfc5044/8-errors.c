/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 8: errors that MPA detects. */
#define SECTION "5044/8"
#include "../case.h"

CASE("reset-reported", MUST, "The application hears that the peer has reset the connection.")
{
	struct conn *c = open_stream();

	link_reset(c->link);
	expect_news(c, CM_ENDED);
}

CASE("closed-inside-fpdu", MUST, "An FPDU that the end of the stream cuts short is not delivered.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 32);

	post_receive(c, 32);
	queue(c, &s);
	flush_part(c, s.fpdu.wire_len - CRC_LEN);
	link_fin(c->link);
	expect_news(c, CM_ENDED);
	expect_no_success(c, RECEIVE_QUEUE);
}

CASE("nothing-after-crc-error", MUST,
     "After a wrong CRC, no later FPDU is passed on, however good.")
{
	struct conn *c = open_stream();
	struct region r = region_of(16, WRITABLE);
	struct segment bad = write_to(c, region_of(16, WRITABLE), 0, 16),
		       good = write_to(c, r, 0, 16);

	queue(c, &bad);
	bad.fpdu.wire[bad.fpdu.wire_len - 1] ^= 1;
	put(c, &good);
	expect_mpa_error(c, BAD_CRC);
	expect_untouched(r);
}

CASE("good-before-crc-error", MUST,
     "A Send is delivered even though the next FPDU in its TCP segment is corrupt.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 16);
	struct segment good = send_of(c, 16), bad = write_to(c, region_of(16, WRITABLE), 0, 16);

	queue(c, &good);
	put_with_bad_crc(c, &bad);
	if (drops_tcp_segment(c))
		skip(DROPS_SEGMENT);
	if (expect_terminate(c, NULL, BAD_CRC))
		expect_delivered(c, buffer, &good);
}

CASE("marker-disagrees", SHOULD,
     "A receiver that checks markers reports one that points elsewhere as error 3.")
{
	struct conn *c = open_stream_to_marker_receiver();
	struct segment s = send_of(c, 500);

	post_receive(c, 500);
	s.framing.pointer_offset = 8;
	put(c, &s);
	if (completion_or_flush(c, RECEIVE_QUEUE).ok)
		skip("the device does not check the markers of an ordered stream, which is optional");
	expect_mpa_error(c, BAD_MARKER);
}
