/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 4.1: the control field of the new messages. */
#define SECTION "7306/4.1"
#include "../case.h"

CASE("stag-ignored", MUST, "The Invalidate STag field of an Atomic Request is ignored.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = counter_of(5);
	struct segment add = fetch_add_at(c, r, 0, 1);

	add.stag = r.stag;
	expect_atomic(c, &add, r, 5, 6);
}

CASE("stag-ignored-in-immediate", MUST, "The Invalidate STag field of Immediate Data is ignored.")
{
	struct conn *c = open_stream_with_immediates();
	struct segment s = segment_of(c, IMMEDIATE, 8);

	s.stag = UINT32_MAX;
	post_receive(c, 8);
	put(c, &s);
	expect_success(c, RECEIVE_QUEUE);
}

CASE("unsupported-is-refused", MUST,
     "A device without atomics answers an Atomic Request with a Terminate, so that peers can probe.")
{
	struct conn *c = open_stream();
	struct region r = region_of(8, READ_WRITE);
	struct segment probe = fetch_add_at(c, r, 0, 0);

	/* One that has them must refuse too, as the region does not allow them. */
	if (agent()->atomics)
		provoke(c, &probe, NO_RIGHTS, INVALID_STAG);
	else
		provoke(c, &probe, UNEXPECTED_OPCODE);
}
