/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 7.1: the checks before a segment is placed. */
#define SECTION "5041/7.1"
#include "../case.h"

/* A Write of `len` bytes at `offset` into a region of 64 must be refused as out of bounds. */
static void write_outside(int64_t offset, size_t len)
{
	struct conn *c = open_stream();
	struct region r = region_of(64, WRITABLE);
	struct segment write = write_to(c, r, offset, len);

	provoke(c, &write, TAGGED_OUT_OF_BOUNDS);
	expect_untouched(r);
}

/* The same for a Write whose STag is that of a region with `rights`, with the `changed` bits. */
static void write_without_right(unsigned int rights, uint32_t changed)
{
	struct conn *c = open_stream();
	struct region r = region_of(64, rights);
	struct segment write = write_to(c, r, 0, 16);

	write.stag ^= changed;
	if (rights & WRITABLE)
		provoke(c, &write, TAGGED_INVALID_STAG, TAGGED_FOREIGN_STAG);
	else
		provoke(c, &write, TAGGED_INVALID_STAG, NO_RIGHTS);
	expect_untouched(r);
}

/* Sends `s` towards a receive of 64 bytes, which it must not touch. */
static void refuse_send(struct conn *c, struct segment *s, struct causes causes)
{
	struct region buffer = post_receive(c, 64);

	put(c, s);
	await_terminate(c, s, causes);
	expect_untouched(buffer);
}

CASE("unknown-queue", MUST, "A segment for a queue that does not exist is refused.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);

	s.qn = 4;
	refuse_send(c, &s, CAUSES(BAD_QUEUE));
}

CASE("queue-high-bits", MUST, "All 32 bits of the queue number count.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);

	s.qn = 0x80000000;
	refuse_send(c, &s, CAUSES(BAD_QUEUE));
}

CASE("no-buffer", MUST,
     "A Send that finds no receive is refused, or kept whole until one is posted.")
{
	struct conn *c = open_stream();
	struct region buffer = region_of(16, LOCAL_ONLY);
	struct segment s = send_of(c, 16);

	if (expect_refused_or_held(c, &s, buffer).ok)
		expect_memory(buffer, 0, s.data, s.len);
}

CASE("msn-ahead", MUST,
     "A Send whose MSN is beyond the posted receives takes none of them: it is refused, or waits.")
{
	struct conn *c = open_stream();
	struct region first = post_receive(c, 64), own = region_of(64, LOCAL_ONLY);
	struct segment s = send_of(c, 16);

	s.msn += 1;
	if (!waits_for_buffer(c, &s, own) || !placement_begins(c, own))
		expect_terminate(c, &s, MSN_OUT_OF_RANGE, NO_BUFFER);
	expect_untouched(first);
}

CASE("msn-high-bits", MUST, "All 32 bits of the MSN count.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);

	s.msn += 0x80000000;
	refuse_send(c, &s, CAUSES(MSN_OUT_OF_RANGE, NO_BUFFER));
}

CASE("msn-zero", MUST, "A first Read Request with MSN 0 is refused, as the count starts at 1.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, filled_region(8, READABLE), 0, 8);

	read.msn = 0;
	provoke(c, &read, MSN_OUT_OF_RANGE, NO_BUFFER);
}

CASE("mo-beyond-buffer", MUST, "A segment whose MO lies beyond the receive buffer is refused.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 8);

	s.mo = 72;
	refuse_send(c, &s, CAUSES(BAD_MO, TOO_LONG));
}

CASE("mo-wraps", MUST, "A segment whose MO and length add up to more than 32 bits is refused.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);

	s.mo = 0xfffffff8;
	refuse_send(c, &s, CAUSES(BAD_MO, TOO_LONG));
}

CASE("send-too-long", MUST, "A Send one byte longer than its buffer is refused.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 65);

	refuse_send(c, &s, CAUSES(TOO_LONG));
	expect_error(c, RECEIVE_QUEUE);
}

CASE("later-segment-too-long", MUST,
     "Each segment of a Send is checked against the buffer, and not only the first.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 64);
	struct segment send = send_of(c, 80), first = part_of(&send, 0, 40),
		       second = part_of(&send, 40, 40);

	put(c, &first);
	provoke(c, &second, TOO_LONG);
	expect_surroundings_untouched(buffer);
}

CASE("unknown-stag", MUST, "A Write to an STag that was never issued is refused.")
{
	write_without_right(WRITABLE, 0x5a5a5a00);
}

CASE("wrong-key", MUST, "A Write to an STag that is wrong only in its low byte is refused.")
{
	write_without_right(WRITABLE, 1);
}

CASE("stag-zero", MUST, "STag 0, which privileged code may use locally, gives a peer no access.")
{
	struct conn *c = open_stream();
	struct region r = region_of(64, WRITABLE);
	struct segment write = write_to(c, r, 0, 16);

	write.stag = 0;
	provoke(c, &write, TAGGED_INVALID_STAG, TAGGED_FOREIGN_STAG);
	expect_untouched(r);
}

CASE("read-only-region", MUST, "A Write to a region that peers may only read is refused.")
{
	write_without_right(READABLE, 0);
}

CASE("local-region", MUST, "A Write to a region that only its owner may write is refused.")
{
	write_without_right(LOCAL_ONLY, 0);
}

CASE("write-below-base", MUST, "A Write that begins one byte before its region is refused.")
{
	write_outside(-1, 16);
}

CASE("write-at-end", MUST, "A Write of the first byte behind its region is refused.")
{
	write_outside(64, 1);
}

CASE("write-across-end", MUST,
     "A Write that begins inside its region and ends one byte outside is refused whole.")
{
	write_outside(49, 16);
}

CASE("offset-high-bits", MUST, "All 64 bits of the tagged offset count.")
{
	write_outside((int64_t)1 << 32, 16);
}

CASE("offset-wraps", MUST,
     "A Write whose offset and length add up to more than 64 bits is refused.")
{
	struct conn *c = open_stream();
	struct region r = region_of(64, WRITABLE);
	struct segment write = write_to(c, r, 0, 16);

	write.to = UINT64_MAX - 7;
	provoke(c, &write, TAGGED_TO_WRAP, TAGGED_OUT_OF_BOUNDS);
	expect_untouched(r);
}

CASE("later-segment-outside", MUST,
     "Each segment of a Write is checked against the region, and not only the first.")
{
	struct conn *c = open_stream();
	struct region r = region_of(64, WRITABLE);
	struct segment write = write_to(c, r, 0, 80), first = part_of(&write, 0, 40),
		       second = part_of(&write, 40, 40);

	put(c, &first);
	provoke(c, &second, TAGGED_OUT_OF_BOUNDS);
	expect_surroundings_untouched(r);
}

CASE("edges-writable", MUST, "The first and the last byte of a region are within its bounds.")
{
	struct conn *c = open_stream();
	struct region r = region_of(61, WRITABLE);
	struct segment first = write_to(c, r, 0, 1), last = write_to(c, r, 60, 1);

	put(c, &first);
	put(c, &last);
	expect_placed(c, r, &first);
	expect_placed(c, r, &last);
}

CASE("later-segments-dropped", MUST,
     "After an error, the valid Write and Send behind it are dropped.")
{
	struct conn *c = open_stream();
	struct region r = region_of(64, WRITABLE), buffer = post_receive(c, 16);
	struct segment bad = write_to(c, r, 64, 16), write = write_to(c, r, 0, 16),
		       send = send_of(c, 16);

	queue(c, &bad);
	queue(c, &write);
	put(c, &send);
	expect_terminate(c, &bad, TAGGED_OUT_OF_BOUNDS);
	expect_no_success(c, RECEIVE_QUEUE);
	expect_untouched(r);
	expect_untouched(buffer);
}
