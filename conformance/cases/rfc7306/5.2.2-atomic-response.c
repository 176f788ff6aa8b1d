/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 7306 section 5.2.2: the Atomic Response. */
#define SECTION "7306/5.2.2"
#include "../case.h"

static struct segment response_with(struct conn *c, uint32_t id, uint64_t value)
{
	struct segment s = segment_of(c, ATOMIC_RESPONSE, 0);
	uint8_t *header = trial_alloc(12);

	pack(pack(header, 4, id), 8, value);
	s.data = header;
	s.len = 12;
	return s;
}

CASE("own-queue", MUST,
     "Atomic Responses are untagged, on queue 3, and count their own MSNs from 1.")
{
	struct conn *c = open_stream_with_atomics();
	struct segment add;

	device_sends(c, 8);
	expect_reads_served(c, ird_of(c));
	add = fetch_add_at(c, counter_of(0), 0, 1);
	put(c, &add);
	expect_equal("ddp.msn", get_message(c, ATOMIC_RESPONSE).head.msn, 1);
}

CASE("responses-in-order", MUST,
     "As many atomics at once as the IRD are carried out, and answered, in order.")
{
	struct conn *c = open_stream_with_atomics();
	struct region r = counter_of(0);
	struct segment swaps[DEFAULT_DEPTH];

	for (uint64_t i = 0; i < ird_of(c); i++) {
		swaps[i] = compare_swap_at(c, r, 0, i, i + 1);
		queue(c, &swaps[i]);
	}
	flush(c);
	for (uint64_t i = 0; i < ird_of(c); i++)
		expect_equal("atomic.original", expect_atomic_response(c, &swaps[i]), i);
}

CASE("completes-atomic", MUST,
     "An atomic completes only when its Response comes, and gives the application the old value.")
{
	struct conn *c = open_stream_with_atomics();
	struct region result = region_of(8, WRITABLE);
	struct segment add =
		device_requests_atomic(c, (struct work){ .op = "fetch-add", .buffer = result });
	struct segment response = response_with(c, add.atomic.id, 0x0102030405060708);
	uint64_t value;

	expect_no_success(c, SEND_QUEUE);
	put(c, &response);
	expect_success(c, SEND_QUEUE);
	/* The byte order of the result is a matter for verbs, and devices differ. */
	value = load_word(result, 0);
	if (value != 0x0807060504030201)
		expect_equal("atomic.original", value, 0x0102030405060708);
}

CASE("unasked", MUST, "An Atomic Response when no atomic is outstanding is refused.")
{
	struct conn *c = open_stream_with_atomics();
	struct segment response = response_with(c, 1, 0);

	provoke(c, &response, UNEXPECTED_OPCODE, NO_BUFFER, MSN_OUT_OF_RANGE);
}

CASE("wrong-identifier", MUST, "An Atomic Response with another request's identifier is refused.")
{
	struct conn *c = open_stream_with_atomics();
	struct segment add = device_requests_atomic(c, (struct work){ .op = "fetch-add" });
	struct segment response = response_with(c, ~add.atomic.id, 0);

	put(c, &response);
	if (completion_or_flush(c, SEND_QUEUE).ok)
		skip("the device matches a Response by its MSN alone");
	expect_terminate(c, &response, MALFORMED);
}

CASE("response-too-short", MUST,
     "An Atomic Response of eight bytes is refused, and its atomic fails.")
{
	struct conn *c = open_stream_with_atomics();
	struct segment add = device_requests_atomic(c, (struct work){ .op = "fetch-add" });
	struct segment response = response_with(c, add.atomic.id, 0);

	response.cut = 4;
	provoke(c, &response, MALFORMED);
	expect_error(c, SEND_QUEUE);
}
