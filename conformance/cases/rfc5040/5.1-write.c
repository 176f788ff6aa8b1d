/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 5.1: RDMA Write. */
#define SECTION "5040/5.1"
#include "../case.h"

CASE("placed-where-aimed", MUST,
     "A Write into the middle of a region changes those bytes and no others.")
{
	struct conn *c = open_stream();
	struct region r = region_of(200, WRITABLE);
	struct segment write = write_to(c, r, 67, 66);

	put(c, &write);
	expect_placed(c, r, &write);
	expect_surroundings_untouched(slice_of(r, 67, 66));
}

CASE("not-delivered", MUST, "A Write takes no receive, and gives the application no completion.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 32);
	struct segment write = write_to(c, region_of(8, WRITABLE), 0, 8), send = send_of(c, 32);

	put(c, &write);
	put(c, &send);
	expect_delivered(c, buffer, &send);
	expect_no_success(c, SEND_QUEUE);
}

CASE("megabyte-placed", MUST, "A Write of a megabyte, in thousands of segments, is placed whole.")
{
	struct conn *c = open_stream();
	struct region r = region_of(1 << 20, WRITABLE);
	struct segment write = write_to(c, r, 0, r.len);

	put_message(c, &write);
	expect_placed(c, r, &write);
}

CASE("two-regions", MUST, "Writes that alternate between two regions each go to their own.")
{
	struct conn *c = open_stream();
	struct region r[] = { region_of(32, WRITABLE), region_of(32, WRITABLE) };
	struct segment writes[4];

	for (int i = 0; i < 4; i++) {
		writes[i] = write_to(c, r[i % 2], i < 2 ? 0 : 16, 16);
		queue(c, &writes[i]);
	}
	for (int i = 0; i < 4; i++)
		expect_placed(c, r[i % 2], &writes[i]);
}

CASE("issued-in-order", MUST,
     "Writes go out in the order in which they were posted, and not in that of their offsets.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(16, LOCAL_ONLY);
	const uint64_t writes = queue_up_to(8);

	for (uint64_t to = writes * 16; to; to -= 16)
		post(c, (struct work){ .op = "write", .buffer = r, .stag = TESTER_STAG, .to = to });
	for (uint64_t to = writes * 16; to; to -= 16)
		expect_equal("message.order", get_message(c, WRITE).head.to, to);
}
