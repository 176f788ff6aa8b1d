/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 5.2.1: the RDMA Read Request. */
#define SECTION "5040/5.2.1"
#include "../case.h"

static void read_part(size_t region_len, int64_t offset, uint32_t size)
{
	struct conn *c = open_stream();
	struct region r = filled_region(region_len, READABLE);
	struct segment read = read_of(c, r, offset, size);

	put(c, &read);
	expect_response(c, &read, r);
	expect_nothing_more(c);
}

static void read_nothing_of(struct conn *c, struct region r)
{
	struct segment read = read_of(c, r, 0, 0);

	put(c, &read);
	expect_equal("message.segments", expect_response(c, &read, r).count, 1);
	expect_nothing_more(c);
}

CASE("answered", MUST,
     "A Read of a whole region, to its last byte, gets one Response with its content.")
{
	read_part(100, 0, 100);
}

CASE("part-answered", MUST, "A Read at an odd offset within a region gets just those bytes.")
{
	read_part(100, 33, 7);
}

CASE("megabyte-answered", MUST,
     "A Read of a megabyte gets one Response, in as many segments as it takes.")
{
	read_part(1 << 20, 0, 1 << 20);
}

CASE("not-delivered", MUST,
     "A Read Request takes no receive, and gives the application no completion.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 64);
	struct segment send = send_of(c, 5);

	expect_reads_served(c, 1);
	put(c, &send);
	expect_delivered(c, buffer, &send);
	expect_no_success(c, SEND_QUEUE);
}

CASE("empty-read-stag-unchecked", MUST,
     "A Read of length zero gets an empty Response, even from an unknown STag.")
{
	struct conn *c = open_stream();
	struct region r = region_of(8, READABLE);

	r.stag = unknown_stag(r);
	read_nothing_of(c, r);
}

CASE("empty-read-offset-unchecked", MUST,
     "A Read of length zero gets an empty Response, even from outside its region.")
{
	struct conn *c = open_stream();
	struct region r = region_of(8, READABLE);

	r.to = UINT64_MAX;
	read_nothing_of(c, r);
}

CASE("empty-read-sent", MUST, "A Read of length zero is sent, and its empty Response completes it.")
{
	struct conn *c = open_stream();
	struct segment read = device_reads(c, slice_of(region_of(8, WRITABLE), 0, 0)),
		       response = response_to(c, &read);

	expect_equal("read.size", read.read.size, 0);
	put(c, &response);
	expect_success(c, SEND_QUEUE);
}

CASE("issued-in-order", MUST, "Read Requests go out in the order in which they were posted.")
{
	struct conn *c = open_stream();
	struct region sink = region_of(64, WRITABLE);

	for (size_t size = queue_up_to(4); size; size--)
		post_read(c, slice_of(sink, 0, size));
	for (size_t size = queue_up_to(4); size; size--) {
		struct segment read = get_message(c, READ_REQUEST).head;

		expect_equal("message.order", read.read.size, size);
		answer_read(c, &read);
	}
}

CASE("msn-skipped", MUST, "A Read Request whose MSN is beyond the responder's IRD is refused.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, filled_region(8, READABLE), 0, 8);

	read.msn += 0x10000;
	provoke(c, &read, MSN_OUT_OF_RANGE, NO_BUFFER);
}
