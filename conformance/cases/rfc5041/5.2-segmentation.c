/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 5.2: cutting messages into segments and placing them. */
#define SECTION "5041/5.2"
#include "../case.h"

static void send_in_segments_of(size_t payload, size_t len)
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, len);
	struct segment s = send_of(c, len);

	queue_message(c, &s, payload);
	flush(c);
	expect_delivered(c, buffer, &s);
}

/* Sends a message of 300 bytes as its second, first and last third. */
static void put_out_of_order(struct conn *c, const struct segment *message)
{
	struct segment parts[] = { part_of(message, 100, 100), part_of(message, 0, 100),
				   part_of(message, 200, 100) };

	for (size_t i = 0; i < LENGTH_OF(parts); i++)
		put(c, &parts[i]);
}

CASE("message-offsets", MUST,
     "The MO of each segment of a Send is the place of its bytes, and no byte is left out.")
{
	device_sends(open_stream(), 65537);
}

CASE("tagged-offsets", MUST,
     "The TO of each segment of a Write is the first TO plus the place of its bytes.")
{
	expect_equal("ddp.to", device_writes(open_stream(), 65537).head.to, TESTER_TO);
}

CASE("empty-send-is-one-segment", MUST, "A Send of length zero is exactly one segment.")
{
	struct conn *c = open_stream();

	expect_equal("message.segments", device_sends(c, 0).count, 1);
	expect_nothing_more(c);
}

CASE("empty-write-is-one-segment", MUST, "A Write of length zero is exactly one segment.")
{
	struct conn *c = open_stream();

	expect_equal("message.segments", device_writes(c, 0).count, 1);
	expect_nothing_more(c);
}

CASE("send-reassembled", MUST,
     "The segments of a Send, of a size that is no multiple of four, end up side by side.")
{
	send_in_segments_of(333, 5000);
}

CASE("one-byte-segments", MUST, "A Send may come with a single byte in each segment.")
{
	send_in_segments_of(1, 50);
}

CASE("write-reassembled", MUST,
     "The segments of a Write, each of another size, end up at their offsets.")
{
	struct conn *c = open_stream();
	struct region r = region_of(1 + 2 + 4 + 8 + 16 + 32 + 64 + 128 + 256, WRITABLE);
	struct segment write = write_to(c, r, 0, r.len);

	for (size_t len = 1; len <= 256; len *= 2) {
		struct segment part = part_of(&write, len - 1, len);

		put(c, &part);
	}
	expect_placed(c, r, &write);
}

CASE("send-out-of-order", MUST,
     "A segment of a Send is placed by its MO, and not by the order in which it came.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 300);
	struct segment send = send_of(c, 300);

	put_out_of_order(c, &send);
	expect_delivered(c, buffer, &send);
}

CASE("write-out-of-order", MUST,
     "A segment of a Write is placed by its TO, and not by the order in which it came.")
{
	struct conn *c = open_stream();
	struct region r = region_of(300, WRITABLE);
	struct segment write = write_to(c, r, 0, 300);

	put_out_of_order(c, &write);
	expect_placed(c, r, &write);
}

CASE("empty-write-stag-unchecked", MUST, "The STag of a Write of length zero is not checked.")
{
	struct conn *c = open_stream();
	struct region r = region_of(8, WRITABLE);
	struct segment write = write_to(c, r, 0, 0);

	write.stag = unknown_stag(r);
	put(c, &write);
	expect_alive(c);
}

CASE("empty-write-offset-unchecked", MUST, "The offset of a Write of length zero is not checked.")
{
	struct conn *c = open_stream();
	struct segment write = write_to(c, region_of(8, WRITABLE), 0, 0);

	write.to = UINT64_MAX;
	put(c, &write);
	expect_alive(c);
}

CASE("empty-write-control-checked", MUST,
     "The control field of a Write of length zero is still checked: DDP version 2 is refused.")
{
	struct conn *c = open_stream();
	struct segment write = write_to(c, region_of(8, WRITABLE), 0, 0);

	write.ddp_version = 2;
	provoke(c, &write, TAGGED_BAD_VERSION);
}
