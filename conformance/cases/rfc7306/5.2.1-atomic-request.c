/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.2.1: the Atomic Request. */
#define SECTION "7306/5.2.1"
#include "../case.h"

static struct segment request_for(const char *op, uint64_t operand, uint64_t swap)
{
	struct conn *c = open_stream_with_atomics();
	struct segment s = device_requests_atomic(
		c, (struct work){ .op = op, .operand = operand, .swap = swap });

	expect_equal("atomic.stag", s.atomic.stag, TESTER_STAG);
	expect_equal("atomic.to", s.atomic.to, TESTER_TO);
	expect_equal("atomic.compare-mask", s.atomic.compare_mask, UINT64_MAX);
	return s;
}

CASE("fetch-add-sent", MUST,
     "A FetchAdd goes out on queue 1 with code 0, its addend, no Add Mask and no Compare Data.")
{
	struct segment s = request_for("fetch-add", 0x0102030405060708, 77);

	expect_equal("atomic.code", s.atomic.code, FETCH_ADD);
	expect_equal("atomic.data", s.atomic.data, 0x0102030405060708);
	expect_equal("atomic.mask", s.atomic.mask, 0);
	expect_equal("atomic.compare", s.atomic.compare, 0);
}

CASE("compare-swap-sent", MUST,
     "A CmpSwap goes out on queue 1 with code 2, both values and full masks.")
{
	struct segment s = request_for("compare-swap", 0x0102030405060708, 0x1112131415161718);

	expect_equal("atomic.code", s.atomic.code, COMPARE_SWAP);
	expect_equal("atomic.data", s.atomic.data, 0x1112131415161718);
	expect_equal("atomic.mask", s.atomic.mask, UINT64_MAX);
	expect_equal("atomic.compare", s.atomic.compare, 0x0102030405060708);
}

CASE("shares-ord-with-reads", MUST, "Atomics and Reads share one ORD and one run of MSNs.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(8, WRITABLE);
	struct segment read = device_reads(c, r), response = response_to(c, &read);

	for (unsigned int i = 1; i < ord_of(c); i++)
		device_requests_atomic(c, (struct work){ .op = "fetch-add" });
	post(c, (struct work){ .op = "fetch-add", .buffer = r, .stag = TESTER_STAG });
	expect_silence(c, "while the ORD is used up");
	put(c, &response);
	expect_equal("ddp.msn", get_message(c, ATOMIC_REQUEST).head.msn, read.msn + ord_of(c));
}

CASE("unused-fields-ignored", MUST,
     "A FetchAdd's reserved bits, Compare Data and Compare Mask are ignored.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = counter_of(5);
	struct segment s = fetch_add_at(c, r, 0, 2);

	s.atomic.code |= 0xfffffff0;
	s.atomic.compare = 99;
	s.atomic.compare_mask = 0xf0;
	expect_atomic(c, &s, r, 5, 7);
}

CASE("not-delivered", MUST,
     "An Atomic Request takes no receive, and gives the application no completion.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = counter_of(0), buffer = post_receive(c, 64);
	struct segment add = fetch_add_at(c, r, 0, 1), send = send_of(c, 5);

	expect_atomic(c, &add, r, 0, 1);
	put(c, &send);
	expect_delivered(c, buffer, &send);
}

CASE("unknown-operation", MUST, "An Atomic Request with the unassigned code 1 is refused.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(8, ATOMIC);
	struct segment s = compare_swap_at(c, r, 0, 0, 1);

	s.atomic.code = 1;
	provoke(c, &s, UNEXPECTED_OPCODE, OPERATION_UNSPECIFIED, STREAM_CATASTROPHIC);
	expect_untouched(r);
}

CASE("request-too-short", MUST, "An Atomic Request that lacks its Compare Mask is refused.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(8, ATOMIC);
	struct segment s = fetch_add_at(c, r, 0, 1);

	s.cut = 8;
	provoke(c, &s, MALFORMED);
	expect_untouched(r);
}
