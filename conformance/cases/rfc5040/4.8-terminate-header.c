/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 4.8: the header of a Terminate. */
#define SECTION "5040/4.8"
#include "../case.h"

/* Every Terminate in every case is judged field by field. These cases strain the fields. */
CASE("segment-length-is-whole-ulpdu", MUST,
     "The returned segment length counts the DDP header and the payload, but not the padding.")
{
	struct conn *c = open_stream();
	struct segment write = write_to(c, region_of(8, WRITABLE), 0, 301);

	provoke(c, &write, TAGGED_OUT_OF_BOUNDS);
}

CASE("tagged-header-verbatim", MUST,
     "The 14 returned bytes are those received, with reserved bits set and L clear.")
{
	struct conn *c = open_stream();
	struct segment write = write_to(c, region_of(8, WRITABLE), 8, 8);

	write.last = false;
	write.ddp_reserved = 5;
	write.rdmap_reserved = 2;
	provoke(c, &write, TAGGED_OUT_OF_BOUNDS);
}

CASE("untagged-header-verbatim", MUST,
     "The 18 returned bytes are those received, the ignored Invalidate STag among them.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 8);

	post_receive(c, 8);
	s.qn = 7;
	s.stag = 0x01020304;
	provoke(c, &s, BAD_QUEUE);
}

CASE("read-headers-verbatim", MUST,
     "A Terminate for the third Read Request returns that request's two headers, with R.")
{
	struct conn *c = open_stream();
	struct segment read;

	expect_reads_served(c, 1);
	expect_reads_served(c, 1);
	read = read_of(c, region_of(64, READABLE), 60, 0x107);
	provoke(c, &read, OUT_OF_BOUNDS);
}

CASE("no-headers-for-mpa", SHOULD,
     "A Terminate for a wrong CRC returns no length and no header, as none can be trusted.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, region_of(8, READABLE), 0, 8);
	struct message m;

	put_with_bad_crc(c, &read);
	if (drops_tcp_segment(c))
		skip(DROPS_SEGMENT);
	m = get_message(c, TERMINATE);
	judge_terminate(&m.head, NULL, CAUSES(BAD_CRC));
	expect_equal("terminate.bits", m.len > 2 ? m.data[2] : 0, 0);
}

CASE("read-header-updated", MUST,
     "If a Response is cut off, the returned Read Request says how far it got.")
{
	enum {
		MORE_THAN_TCP_HOLDS = 7 << 20
	};
	struct conn *c = open_stream_for((struct application){ .tcp.receive_buffer = 8192 });
	struct region r = region_of(MORE_THAN_TCP_HOLDS, READABLE);
	struct segment read = read_of(c, r, 0, MORE_THAN_TCP_HOLDS), s;
	uint64_t sent = 0;
	uint8_t *header;

	put(c, &read);
	link_wait(c->link, 1, patience());
	if (!agent_try("dereg mr=%u", r.handle).ok)
		skip("the device does not let a region go while it is being read");
	while (get_segment(c, &s, patience()) && s.opcode == READ_RESPONSE && sent < r.len) {
		if (s.last)
			skip("the device finishes a Response from a deregistered region");
		sent += s.len;
	}
	if (s.opcode != TERMINATE)
		stop("terminate.sent", "a Terminate", link_silence(c->link));
	header = read.fpdu.ulpdu + UNTAGGED_HEADER;
	pack(pack(header + 4, 8, read.read.sink_to + sent), 4, read.read.size - sent);
	pack(header + 20, 8, read.read.to + sent);
	judge_terminate(&s, &read, CAUSES(INVALID_STAG, NO_RIGHTS, LOCAL_CATASTROPHIC));
}
