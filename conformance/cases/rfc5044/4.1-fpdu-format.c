/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.1: the format of an FPDU. */
#define SECTION "5044/4.1"
#include "../case.h"

/* Every FPDU's padding is judged as it comes. These cases bring about the stale bytes. */
CASE("pad-zero-in-sends", MUST,
     "The padding of a Send is zero, even where a longer one left its bytes.")
{
	struct conn *c = open_stream();

	for (size_t len = 12; len; len--)
		device_sends(c, len);
}

CASE("pad-zero-in-writes", MUST,
     "The padding of a Write is zero, even where a longer one left its bytes.")
{
	struct conn *c = open_stream();

	for (size_t len = 12; len; len--)
		device_writes(c, len);
}

CASE("pad-zero-in-responses", MUST,
     "A Read Response is padded with zeros, and not with the region's next bytes.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(1024, READABLE);

	for (uint32_t size = 1001; size <= 1003; size++) {
		struct segment read = read_of(c, r, 0, size);

		put(c, &read);
		expect_response(c, &read, r);
	}
}

CASE("length-excludes-pad", MUST,
     "The length field counts the ULPDU alone, without itself, the padding or the CRC.")
{
	struct conn *c = open_stream();

	for (size_t len = 61; len <= 64; len++) {
		struct message m = device_sends(c, len);
		size_t total = 0;

		for (size_t i = 0; i < m.count; i++)
			total += m.segments[i].fpdu.len;
		expect_equal("fpdu.length", total, m.count * UNTAGGED_HEADER + len);
	}
}

CASE("pad-skipped", MUST, "A receiver steps over padding of each length, from none to three bytes.")
{
	struct conn *c = open_stream();

	for (size_t len = 20; len < 24; len++) {
		struct segment s = send_of(c, len);

		deliver(c, &s);
	}
}

CASE("pad-ignored", MUST, "A receiver ignores the value of the padding, and does not place it.")
{
	struct conn *c = open_stream();
	struct region r = region_of(5, WRITABLE);
	struct segment write = write_to(c, r, 0, 5);

	write.framing.pad = 0xff;
	put(c, &write);
	expect_placed(c, r, &write);
	expect_surroundings_untouched(r);
}

CASE("crc-field-unchecked", MUST,
     "When neither end asks for CRCs, the CRC field may hold anything.")
{
	struct conn *c = open_stream_without_crc();
	struct region buffer = post_receive(c, 32);
	struct segment s = send_of(c, 32);

	queue(c, &s);
	pack(s.fpdu.wire + s.fpdu.wire_len - CRC_LEN, CRC_LEN, 0xdeadbeef);
	flush(c);
	expect_delivered(c, buffer, &s);
}

CASE("crc-field-present", MUST,
     "When neither end asks for CRCs, each FPDU still ends with the field.")
{
	struct conn *c = open_stream_without_crc();

	device_sends(c, 32);
	device_sends(c, 32);
}
