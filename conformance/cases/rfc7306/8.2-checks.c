/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 8.2: the checks on the new messages. */
#define SECTION "7306/8.2"
#include "../case.h"

/* Sends a FetchAdd aimed at a region of 16 bytes with `rights`, which must be refused. */
static void refuse_add(unsigned int rights, int64_t offset, uint32_t changed, struct causes causes)
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(16, rights);
	struct segment add = fetch_add_at(c, r, offset, 1);

	add.atomic.stag ^= changed;
	put(c, &add);
	await_terminate(c, &add, causes);
	expect_untouched(r);
}

CASE("unknown-stag", MUST,
     "An atomic on an STag that was never issued is refused, without the R bit.")
{
	refuse_add(ATOMIC, 0, 0x5a5a5a00, CAUSES(INVALID_STAG));
}

CASE("out-of-bounds", MUST, "An atomic on the word behind its region is refused.")
{
	refuse_add(ATOMIC, 16, 0, CAUSES(OUT_OF_BOUNDS));
}

CASE("other-domain", MUST, "An atomic on a region of another protection domain is refused.")
{
	refuse_add(ATOMIC | OTHER_PD, 0, 0, CAUSES(FOREIGN_STAG, INVALID_STAG));
}

CASE("version", MUST, "An Atomic Request of RDMAP version 2 is refused.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(8, ATOMIC);
	struct segment add = fetch_add_at(c, r, 0, 1);

	add.rdmap_version = 2;
	provoke(c, &add, BAD_RDMAP_VERSION);
	expect_untouched(r);
}

CASE("atomic-on-send-queue", MUST, "An Atomic Request on queue 0 is refused.")
{
	struct conn *c = open_stream_with_atomics();
	struct segment add = fetch_add_at(c, counter_of(0), 0, 1);

	post_receive(c, 64);
	add.qn = 0;
	add.msn = c->msn_out[0] + 1;
	provoke(c, &add, UNEXPECTED_OPCODE, BAD_QUEUE);
}

CASE("immediate-on-read-queue", MUST, "Immediate Data on queue 1 is refused.")
{
	struct conn *c = open_stream_with_immediates();
	struct segment s = segment_of(c, IMMEDIATE, 8);

	post_receive(c, 8);
	s.qn = 1;
	s.msn = 1;
	provoke(c, &s, UNEXPECTED_OPCODE, BAD_QUEUE);
}
