/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.4: atomics among other messages. */
#define SECTION "7306/5.4"
#include "../case.h"

CASE("atomic-sees-write", MUST, "An atomic works on what the Write just before it placed.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(8, ATOMIC | WRITABLE);
	struct segment write = write_to(c, r, 0, 8), add = fetch_add_at(c, r, 0, 0);

	/* The same in either byte order. */
	write.data = (const uint8_t *)"\1\2\3\4\4\3\2\1";
	queue(c, &write);
	expect_atomic(c, &add, r, 0x0102030404030201, 0x0102030404030201);
}

CASE("read-after-atomic", MUST,
     "A Read behind an atomic is answered after it, and returns its result.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(8, ATOMIC | READABLE);
	struct segment add = fetch_add_at(c, r, 0, UINT64_MAX), read = read_of(c, r, 0, 8);

	need_ird(c, 2);
	queue(c, &add);
	put(c, &read);
	expect_atomic_response(c, &add);
	r.content = memset(trial_alloc(8), 0xff, 8);
	expect_response(c, &read, r);
}

CASE("atomic-after-read", MUST,
     "An atomic behind a long Read is answered only when that Response has ended.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = region_of(SEVERAL_SEGMENTS, READABLE);
	struct segment read = read_of(c, r, 0, SEVERAL_SEGMENTS),
		       add = fetch_add_at(c, counter_of(3), 0, 1);

	need_ird(c, 2);
	queue(c, &read);
	put(c, &add);
	expect_response(c, &read, r);
	expect_equal("atomic.original", expect_atomic_response(c, &add), 3);
}
