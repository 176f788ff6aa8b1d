/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 4.1: the DDP control field. */
#define SECTION "5041/4.1"
#include "../case.h"

CASE("last-flag-untagged", MUST,
     "Of a long Send, only the final segment has L, and it has the highest MO.")
{
	struct conn *c = open_stream();
	struct message m = device_sends(c, SEVERAL_SEGMENTS);
	const struct segment *last = &m.segments[m.count - 1];

	expect_equal("ddp.last", last->mo + last->len, SEVERAL_SEGMENTS);
	device_sends(c, 1);
}

CASE("last-flag-tagged", MUST, "Each of two adjoining Writes ends with an L flag of its own.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(200, LOCAL_ONLY);

	for (size_t offset = 0; offset < 200; offset += 100)
		post(c, (struct work){ .op = "write",
				       .buffer = slice_of(r, offset, 100),
				       .stag = TESTER_STAG,
				       .to = offset });
	expect_equal("ddp.last", get_message(c, WRITE).len, 100);
	expect_equal("ddp.last", get_message(c, WRITE).len, 100);
}

CASE("delivery-waits-for-last", MUST,
     "A Send is not delivered before its L flag comes, even if it has filled the buffer.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 64);
	struct segment send = send_of(c, 64), body = send, end = part_of(&send, 64, 0);

	body.last = false;
	put(c, &body);
	expect_no_success(c, RECEIVE_QUEUE);
	put(c, &end);
	expect_delivered(c, buffer, &send);
}

CASE("reserved-ignored-untagged", MUST, "The reserved bits of an untagged segment are not checked.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);

	s.ddp_reserved = 15;
	deliver(c, &s);
}

CASE("reserved-ignored-tagged", MUST, "The reserved bits of a tagged segment are not checked.")
{
	struct conn *c = open_stream();
	struct region r = region_of(16, WRITABLE);
	struct segment write = write_to(c, r, 0, 16);

	write.ddp_reserved = 15;
	put(c, &write);
	expect_placed(c, r, &write);
}

CASE("version-untagged", MUST, "An untagged segment of DDP version 2 is refused.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 16);
	struct segment s = send_of(c, 16);

	s.ddp_version = 2;
	provoke(c, &s, UNTAGGED_BAD_VERSION);
	expect_untouched(buffer);
}

CASE("version-tagged", MUST, "A tagged segment of DDP version 3 is refused.")
{
	struct conn *c = open_stream();
	struct region r = region_of(16, WRITABLE);
	struct segment write = write_to(c, r, 0, 16);

	write.ddp_version = 3;
	provoke(c, &write, TAGGED_BAD_VERSION);
	expect_untouched(r);
}

CASE("version-changes", MUST,
     "A stream that began with DDP version 1 cannot go on with version 0, even within a message.")
{
	struct conn *c = open_stream();
	struct segment send = send_of(c, 32), first = part_of(&send, 0, 16),
		       second = part_of(&send, 16, 16);

	post_receive(c, 32);
	put(c, &first);
	second.ddp_version = 0;
	provoke(c, &second, UNTAGGED_BAD_VERSION);
}
