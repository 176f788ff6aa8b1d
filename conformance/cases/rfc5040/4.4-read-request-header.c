/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 4.4: the header of a Read Request. */
#define SECTION "5040/4.4"
#include "../case.h"

static void read_into(uint32_t sink_stag, uint64_t sink_to, uint32_t size)
{
	struct conn *c = open_stream();
	struct region r = region_of(size, READABLE);
	struct segment read = read_of(c, r, 0, size);

	read.read.sink_stag = sink_stag;
	read.read.sink_to = sink_to;
	put(c, &read);
	expect_response(c, &read, r);
}

CASE("fields-sent", MUST,
     "A Read Request holds the size, source STag and source offset that the application gave.")
{
	struct conn *c = open_stream();
	struct segment read = device_reads(c, region_of(0x10203, WRITABLE));

	expect_equal("read.size", read.read.size, 0x10203);
	expect_equal("read.stag", read.read.stag, TESTER_STAG);
	expect_equal("read.to", read.read.to, TESTER_TO);
}

CASE("sink-stag-opaque", MUST,
     "The sink STag is copied into the Response without interpretation, even if it is 0.")
{
	read_into(0, TESTER_TO, 16);
}

CASE("sink-offset-copied", MUST,
     "A Response starts at the sink offset, however odd, and counts on in 64 bits.")
{
	read_into(TESTER_STAG, 0x7fffffffffffff01, SEVERAL_SEGMENTS);
}

CASE("request-too-short", MUST,
     "A Read Request that lacks the last four bytes of its header is refused.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, filled_region(16, READABLE), 0, 16);

	read.cut = 4;
	provoke(c, &read, MALFORMED);
}

CASE("request-with-payload", MUST, "A Read Request with a payload behind its header is refused.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, filled_region(16, READABLE), 0, 16);

	read.data = fresh_bytes(read.len = 4);
	provoke(c, &read, MALFORMED);
}
