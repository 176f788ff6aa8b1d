/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 4.1: the RDMAP control field and the Invalidate STag. */
#define SECTION "5040/4.1"
#include "../case.h"

/* The application always names an STag, so that a field that should be zero is put to the test. */
static struct segment header_of(const char *op, bool solicited, enum opcode opcode)
{
	struct conn *c = open_stream();

	post(c, (struct work){ .op = op,
			       .buffer = filled_region(8, LOCAL_ONLY),
			       .stag = TESTER_STAG,
			       .solicited = solicited });
	return get_message(c, opcode).head;
}

CASE("send-opcode", MUST, "A Send has opcode 3, and zero as its Invalidate STag.")
{
	expect_equal("rdmap.invalidate-stag", header_of("send", false, SEND).stag, 0);
}

CASE("send-se-opcode", MUST,
     "A Send with Solicited Event has opcode 5, and zero as its Invalidate STag.")
{
	expect_equal("rdmap.invalidate-stag", header_of("send", true, SEND_SE).stag, 0);
}

CASE("send-invalidate-opcode", MUST, "A Send with Invalidate has opcode 4, and carries the STag.")
{
	expect_equal("rdmap.invalidate-stag",
		     header_of("send-invalidate", false, SEND_INVALIDATE).stag, TESTER_STAG);
}

CASE("send-se-invalidate-opcode", MUST,
     "A Send with Solicited Event and Invalidate has opcode 6, and carries the STag.")
{
	expect_equal("rdmap.invalidate-stag",
		     header_of("send-invalidate", true, SEND_SE_INVALIDATE).stag, TESTER_STAG);
}

CASE("write-opcode", MUST, "A Write is tagged and has opcode 0.")
{
	expect_equal("rdmap.tagged-flag", header_of("write", false, WRITE).tagged, true);
}

CASE("reserved-ignored", MUST, "The two reserved bits of the control field are ignored.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);

	s.rdmap_reserved = 3;
	deliver(c, &s);
}

CASE("stag-ignored-in-send", MUST,
     "A plain Send invalidates nothing, whatever its Invalidate STag field holds.")
{
	struct conn *c = open_stream();
	struct region r = revocable_region(c, 16);
	struct segment s = send_of(c, 16), write = write_to(c, r, 0, 16);

	s.stag = r.stag;
	expect("completion.invalidated", !answer_has(deliver(c, &s).answer, "invalidated"),
	       "no invalidated STag in the completion", "one");
	put(c, &write);
	expect_placed(c, r, &write);
}

CASE("stag-ignored-in-read", MUST, "The Invalidate STag field of a Read Request is ignored.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(16, READABLE);
	struct segment read = read_of(c, r, 0, 16);

	read.stag = UINT32_MAX;
	put(c, &read);
	expect_response(c, &read, r);
}

/* This section calls both versions valid, but RFC 5044 C.1 forbids mixing them in a stream. */
CASE("version-zero", MUST,
     "A Send of the RDMA Consortium's version, 0, is delivered, or refused for its version.")
{
	struct conn *c = open_stream();
	struct region buffer = post_receive(c, 16);
	struct segment s = send_of(c, 16);

	s.rdmap_version = 0;
	put(c, &s);
	if (completion_or_flush(c, RECEIVE_QUEUE).ok)
		expect_memory(buffer, 0, s.data, s.len);
	else
		expect_terminate(c, &s, BAD_RDMAP_VERSION);
}
