/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 5.5: the order of placement, delivery and completion. */
#define SECTION "5040/5.5"
#include "../case.h"

/* A Read right behind this message, in the same write, must return the message's bytes. */
static void read_back(struct conn *c, struct region r, const struct segment *message)
{
	struct segment read = read_of(c, r, 0, (uint32_t)r.len);

	queue_message(c, message, 400);
	put(c, &read);
	r.content = message->data;
	expect_response(c, &read, r);
}

CASE("write-before-send", MUST,
     "When a Send is delivered, the long Write before it has been placed.")
{
	struct conn *c = open_stream();
	struct region r = region_of(SEVERAL_SEGMENTS, WRITABLE);
	struct segment write = write_to(c, r, 0, r.len);

	queue_message(c, &write, 400);
	expect_alive(c);
	expect_memory(r, r.len - 400, write.data + r.len - 400, 400);
	expect_memory(r, 0, write.data, r.len);
}

CASE("read-sees-write", MUST, "A Read returns what the Write just before it placed.")
{
	struct conn *c = open_stream();
	struct region r = region_of(10000, READ_WRITE);
	struct segment write = write_to(c, r, 0, r.len);

	read_back(c, r, &write);
}

CASE("read-sees-send", MUST,
     "A Read of a receive buffer returns what the Send just before it placed.")
{
	struct conn *c = open_stream();
	struct region r = region_of(10000, READABLE);
	struct segment send = send_of(c, r.len);

	post_receive_into(c, r);
	read_back(c, r, &send);
}

CASE("mixed-work-in-order", MUST,
     "A Write, a Read and a Send go out in the order in which they were posted.")
{
	static const char *const ops[] = { "write", "read", "send", "read", "write" };
	static const enum opcode opcodes[] = { WRITE, READ_REQUEST, SEND, READ_REQUEST, WRITE };
	struct conn *c = open_stream();
	struct region r = region_of(8, WRITABLE);

	for (size_t i = 0; i < LENGTH_OF(ops); i++)
		post(c, (struct work){ .op = ops[i], .buffer = r, .stag = TESTER_STAG });
	for (size_t i = 0; i < LENGTH_OF(ops); i++) {
		struct message m = get_message(c, opcodes[i]);

		if (opcodes[i] == READ_REQUEST)
			answer_read(c, &m.head);
	}
}

CASE("completions-in-order", MUST,
     "A Send that has gone out does not complete ahead of the Read that was posted before it.")
{
	struct conn *c = open_stream();
	struct segment read = device_reads(c, region_of(8, WRITABLE)),
		       response = response_to(c, &read);
	uint64_t send =
		post(c, (struct work){ .op = "send", .buffer = filled_region(8, LOCAL_ONLY) });

	/* A device may keep the order by holding the Send itself back. */
	comes_in_long_watch(c);
	put(c, &response);
	get_message(c, SEND);
	expect_equal("completion.order", expect_success(c, SEND_QUEUE).id, send - 1);
	expect_equal("completion.order", expect_success(c, SEND_QUEUE).id, send);
}

CASE("read-waits-for-last-segment", MUST,
     "A Read does not complete until the last segment of its Response has come.")
{
	struct conn *c = open_stream();
	struct segment read = device_reads(c, region_of(64, WRITABLE)),
		       response = response_to(c, &read);
	struct segment first = part_of(&response, 0, 63), last = part_of(&response, 63, 1);

	put(c, &first);
	expect_no_success(c, SEND_QUEUE);
	put(c, &last);
	expect_success(c, SEND_QUEUE);
}

CASE("responses-complete-in-order", MUST,
     "Several Responses in one TCP segment complete their Reads in order, each into its own sink.")
{
	struct conn *c = open_stream();
	uint64_t first = c->requests_posted + 1;
	struct region sinks[DEFAULT_DEPTH];
	struct segment responses[DEFAULT_DEPTH];
	const size_t reads = ord_of(c);

	need_ord(c, 2);
	for (size_t i = 0; i < reads; i++) {
		struct segment read = device_reads(c, sinks[i] = region_of(16, WRITABLE));

		responses[i] = response_to(c, &read);
		queue(c, &responses[i]);
	}
	flush(c);
	for (size_t i = 0; i < reads; i++) {
		expect_equal("completion.order", expect_success(c, SEND_QUEUE).id, first + i);
		expect_memory(sinks[i], 0, responses[i].data, 16);
	}
}

/* The RFC describes a fence, under rule 12, without a MUST. */
CASE("fence", SHOULD,
     "A fenced Write waits for the Read before it, and so carries what that Read fetched.")
{
	struct conn *c = open_stream();
	struct region r = region_of(16, WRITABLE);
	struct segment read = device_reads(c, r), response = response_to(c, &read);
	struct message m;

	post(c, (struct work){ .op = "write", .buffer = r, .stag = TESTER_STAG, .fence = true });
	expect_silence(c, "while the Read is outstanding");
	put(c, &response);
	m = get_message(c, WRITE);
	expect_payload(&m, response.data, 16);
}

CASE("directions-independent", MUST,
     "A device answers Reads while a Read of its own is still unanswered.")
{
	struct conn *c = open_stream();

	device_reads(c, region_of(8, WRITABLE));
	expect_reads_served(c, ird_of(c));
}
