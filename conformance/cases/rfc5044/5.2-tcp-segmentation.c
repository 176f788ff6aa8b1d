/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 5.2: FPDUs in a TCP stream that is cut anywhere. */
#define SECTION "5044/5.2"
#include "../case.h"

CASE("send-byte-by-byte", MUST, "A Send that comes one byte at a time is delivered.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 13);
	struct segment s = send_of(c, 13);

	queue(c, &s);
	flush_in_pieces(c, 1);
	expect_delivered(c, buffer, &s);
}

CASE("write-byte-by-byte", MUST, "A Write that comes one byte at a time is placed.")
{
	struct conn *c = open_stream();
	struct region r = region_of(13, WRITABLE);
	struct segment write = write_to(c, r, 0, 13);

	queue(c, &write);
	flush_in_pieces(c, 1);
	expect_placed(c, r, &write);
}

CASE("read-byte-by-byte", MUST, "A Read Request that comes one byte at a time is answered.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(64, READABLE);
	struct segment read = read_of(c, r, 0, 64);

	queue(c, &read);
	flush_in_pieces(c, 1);
	expect_response(c, &read, r);
}

CASE("response-in-pieces", MUST,
     "A Read Response that comes seven bytes at a time completes its Read.")
{
	struct conn *c = open_stream();
	struct region sink = region_of(100, WRITABLE);
	struct segment read = device_reads(c, sink), response = response_to(c, &read);

	queue(c, &response);
	flush_in_pieces(c, 7);
	expect_success(c, SEND_QUEUE);
	expect_memory(sink, 0, response.data, 100);
}

CASE("cut-at-every-byte", MUST,
     "An FPDU may be cut in two anywhere: in its length, header, payload, padding or CRC.")
{
	struct conn *c = open_stream();
	struct region buffer = region_of(5, LOCAL_ONLY);

	for (size_t cut = 1; cut < 32; cut++) {
		struct segment s = send_of(c, 5);

		post_receive_into(c, buffer);
		queue(c, &s);
		flush_part(c, cut);
		flush(c);
		expect_delivered(c, buffer, &s);
	}
}

/* Twenty Writes of 37 bytes that fill a region, sent `piece` bytes at a time. */
static void twenty_writes(size_t piece)
{
	struct conn *c = open_stream();
	struct region r = region_of(20 * 37, WRITABLE);
	struct segment all = write_to(c, r, 0, r.len);

	for (size_t offset = 0; offset < all.len; offset += 37) {
		struct segment one = part_of(&all, offset, 37);

		one.last = true;
		queue(c, &one);
	}
	flush_in_pieces(c, piece);
	expect_placed(c, r, &all);
}

CASE("many-in-one-segment", MUST, "Every one of the FPDUs in a TCP segment is found.")
{
	twenty_writes(1400);
}

CASE("never-aligned", MUST, "FPDUs are found when each TCP segment ends one and begins the next.")
{
	twenty_writes(61);
}

CASE("cut-inside-marker", MUST, "A marker may be split between TCP segments.")
{
	struct conn *c = open_stream_to_marker_receiver();
	size_t marker = MARKER_INTERVAL - c->position_out % MARKER_INTERVAL;
	struct region buffer = post_receive(c, 500);
	struct segment s = send_of(c, 500);

	queue(c, &s);
	flush_part(c, marker + 1);
	flush_part(c, 2);
	flush(c);
	expect_delivered(c, buffer, &s);
}
