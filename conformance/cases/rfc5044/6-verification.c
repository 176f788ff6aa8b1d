/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 6: an FPDU is verified before DDP sees it. */
#define SECTION "5044/6"
#include "../case.h"

CASE("whole-before-delivery", MUST,
     "A Send is not delivered while the last byte of its CRC is missing.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 32);
	struct segment s = send_of(c, 32);

	queue(c, &s);
	flush_part(c, s.fpdu.wire_len - 1);
	expect_no_success(c, RECEIVE_QUEUE);
	flush(c);
	expect_delivered(c, buffer, &s);
}

CASE("corrupt-write-not-placed", MUST, "No byte of a Write with a wrong CRC reaches memory.")
{
	struct conn *c = open_stream();
	struct region r = region_of(64, WRITABLE);
	struct segment write = write_to(c, r, 0, 64);

	put_with_bad_crc(c, &write);
	expect_mpa_error(c, BAD_CRC);
	expect_untouched(r);
}

CASE("corrupt-read-not-answered", MUST, "A Read Request with a wrong CRC gets no data.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, filled_region(64, READABLE), 0, 64);

	put_with_bad_crc(c, &read);
	expect_mpa_error(c, BAD_CRC);
}

CASE("corrupt-response-not-completed", MUST,
     "A Read Response with a wrong CRC does not complete its Read with success.")
{
	struct conn *c = open_stream();
	struct segment read = device_reads(c, region_of(64, WRITABLE)),
		       response = response_to(c, &read);

	put_with_bad_crc(c, &response);
	expect_mpa_error(c, BAD_CRC);
	expect_no_success(c, SEND_QUEUE);
}

CASE("crc-before-header", MUST,
     "An FPDU with a wrong CRC is reported as that, whatever its header seems to say.")
{
	struct conn *c = open_stream();
	struct segment write = write_to(c, region_of(8, WRITABLE), 64, 8);

	put_with_bad_crc(c, &write);
	expect_mpa_error(c, BAD_CRC);
}
