/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.4: atomics whose segments are reordered or repeated. */
#define SECTION "7306/5.4"
#include "train.h"

CASE("tcp-atomic-overtakes-write", MUST, "An atomic behind a lost Write works on what that places.")
{
	struct segment write, add;
	struct region r;
	struct conn *c;

	need_packets();
	c = open_stream_with_atomics();
	r = region_of(8, ATOMIC | WRITABLE);
	write = write_to(c, r, 0, 8);
	add = fetch_add_at(c, r, 0, 1);
	/* This number is the same in either byte order. */
	write.data = (const uint8_t *)"\1\2\3\4\4\3\2\1";
	queue(c, &write);
	queue(c, &add);
	put_span(c, span_of(c, &add));
	await_tcp_acks(c);
	expect_silence(c, "while the Write before the Atomic Request is missing");
	put_span(c, span_of(c, &write));
	mend(c);
	expect_equal("atomic.original", expect_atomic_response(c, &add), 0x0102030404030201);
	expect_equal("atomic.result", load_word(r, 0), 0x0102030404030202);
}

CASE("tcp-atomic-repeated", MUST, "An Atomic Request that comes twice is carried out once.")
{
	struct segment add;
	struct region r;
	struct conn *c;

	need_packets();
	c = open_stream_with_atomics();
	r = counter_of(40);
	add = fetch_add_at(c, r, 0, 2);
	queue(c, &add);
	put_span(c, span_of(c, &add));
	expect_equal("atomic.original", expect_atomic_response(c, &add), 40);
	put_span(c, span_of(c, &add));
	mend(c);
	expect_alive(c);
	expect_nothing_more(c);
	expect_equal("atomic.result", load_word(r, 0), 42);
}
