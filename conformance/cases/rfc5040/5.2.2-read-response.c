/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 5.2.2: the RDMA Read Response. */
#define SECTION "5040/5.2.2"
#include "../case.h"

/* DDP may find a stray Response wrong before RDMAP does, and the RFC prefers neither. */
#define MISMATCH \
	OPERATION_UNSPECIFIED, STREAM_CATASTROPHIC, TAGGED_INVALID_STAG, TAGGED_OUT_OF_BOUNDS

static void complete_read(size_t len)
{
	struct conn *c = open_stream();
	struct region sink = region_of(len, WRITABLE);
	struct segment read = device_reads(c, sink), response = response_to(c, &read);

	put_message(c, &response);
	expect_success(c, SEND_QUEUE);
	expect_memory(sink, 0, response.data, len);
	expect_surroundings_untouched(sink);
}

CASE("completes-read", MUST, "A Response is placed in the sink, and completes the Read.")
{
	complete_read(99);
}

CASE("segments-gathered", MUST, "A Response in many segments is placed whole.")
{
	complete_read(20000);
}

CASE("responses-in-order", MUST, "A short Read behind a long one is answered after it.")
{
	struct conn *c = open_stream();
	struct region r = region_of(SEVERAL_SEGMENTS, READABLE);
	struct segment slow = read_of(c, r, 0, SEVERAL_SEGMENTS), quick = read_of(c, r, 0, 1);

	need_ird(c, 2);
	queue(c, &slow);
	put(c, &quick);
	expect_response(c, &slow, r);
	expect_response(c, &quick, r);
}

CASE("unasked", MUST, "A Response when no Read is outstanding is refused.")
{
	struct conn *c = open_stream();
	struct region r = region_of(16, LOCAL_ONLY);
	struct segment response = write_to(c, r, 0, 16);

	response.opcode = READ_RESPONSE;
	provoke(c, &response, UNEXPECTED_OPCODE, DDP_CATASTROPHIC, NO_RIGHTS, MISMATCH);
	expect_untouched(r);
}

CASE("unknown-stag", MUST,
     "A Response to an STag that was never issued is refused, and its Read fails.")
{
	struct conn *c = open_stream();
	struct region sink = region_of(16, WRITABLE);
	struct segment read = device_reads(c, sink), response = response_to(c, &read);

	response.stag = unknown_stag(sink);
	provoke(c, &response, MISMATCH);
	expect_error(c, SEND_QUEUE);
	expect_untouched(sink);
}

CASE("longer-than-sink", MUST, "A Response that runs past the end of the sink is refused.")
{
	struct conn *c = open_stream();
	struct region sink = region_of(16, WRITABLE);
	struct segment read = device_reads(c, sink), response = response_to(c, &read);

	response.data = fresh_bytes(response.len = 17);
	provoke(c, &response, MISMATCH);
	expect_surroundings_untouched(sink);
}

CASE("shorter-than-asked", MUST, "A sink that finds a Response too short says so in a Terminate.")
{
	struct conn *c = open_stream();
	struct segment read = device_reads(c, region_of(16, WRITABLE)),
		       response = response_to(c, &read);

	response.len--;
	put(c, &response);
	if (completion_or_flush(c, SEND_QUEUE).ok)
		skip("the device does not compare a Response with its Request, which is optional");
	expect_terminate(c, &response, MISMATCH);
}
