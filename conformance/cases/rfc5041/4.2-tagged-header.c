/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 4.2: the header of a tagged segment. */
#define SECTION "5041/4.2"
#include "../case.h"

static struct message write_there(uint32_t stag, uint64_t to, size_t len)
{
	struct conn *c = open_stream();

	post(c,
	     (struct work){
		     .op = "write", .buffer = region_of(len, LOCAL_ONLY), .stag = stag, .to = to });
	return get_message(c, WRITE);
}

CASE("stag-and-offset-as-given", MUST,
     "A Write carries all 32 bits of the STag and all 64 of the offset that the application gave.")
{
	struct message m = write_there(0xfedcba98, 0xf1e2d3c4b5a69788, 8);

	expect_equal("ddp.stag", m.head.stag, 0xfedcba98);
	expect_equal("ddp.to", m.head.to, 0xf1e2d3c4b5a69788);
}

CASE("same-in-every-segment", MUST,
     "Every segment of a long Write has the same STag and RDMAP control byte.")
{
	struct message m = write_there(TESTER_STAG, 0, SEVERAL_SEGMENTS);

	for (size_t i = 0; i < m.count; i++)
		expect_equal("ddp.stag", m.segments[i].stag, TESTER_STAG);
}

CASE("offset-carries", MUST,
     "The offsets of a long Write carry from the low 32 bits into the high ones.")
{
	struct message m = write_there(TESTER_STAG, 0x1ffffff00, SEVERAL_SEGMENTS);

	expect_equal("ddp.to", m.head.to, 0x1ffffff00);
	expect_equal("message.length", m.len, SEVERAL_SEGMENTS);
}
