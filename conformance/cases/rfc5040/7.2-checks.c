/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5040 section 7.2: the checks on an incoming message. */
#define SECTION "5040/7.2"
#include "../case.h"

/* Sends a Read of a region of 64 bytes with `rights`, which must be refused. */
static void refuse_read(unsigned int rights, int64_t offset, uint32_t size, struct causes causes)
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, region_of(64, rights), offset, size);

	put(c, &read);
	await_terminate(c, &read, causes);
}

/* Sends a Send, or a Write, that claims to be something else. */
static void refuse_opcode(bool tagged, uint8_t opcode)
{
	struct conn *c = open_stream();
	struct region r = region_of(16, WRITABLE);
	struct segment s = tagged ? write_to(c, r, 0, 16) : send_of(c, 16);

	post_receive(c, 64);
	s.opcode = opcode;
	provoke(c, &s, UNEXPECTED_OPCODE);
	expect_no_success(c, RECEIVE_QUEUE);
}

CASE("reserved-opcode-untagged", MUST,
     "An untagged message with the reserved opcode 12 is refused.")
{
	refuse_opcode(false, 12);
}

CASE("reserved-opcode-tagged", MUST, "A tagged message with the reserved opcode 15 is refused.")
{
	refuse_opcode(true, 15);
}

CASE("tagged-send", MUST, "A Send in a tagged segment is refused.")
{
	refuse_opcode(true, SEND);
}

CASE("untagged-write", MUST, "A Write in an untagged segment is refused.")
{
	refuse_opcode(false, WRITE);
}

CASE("send-on-read-queue", MUST, "A Send on queue 1 is refused.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, READ_HEADER);

	post_receive(c, 64);
	s.qn = 1;
	s.msn = 1;
	provoke(c, &s, UNEXPECTED_OPCODE, BAD_QUEUE);
}

CASE("read-on-send-queue", MUST, "A Read Request on queue 0 is refused.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, filled_region(8, READABLE), 0, 8);

	post_receive(c, 64);
	read.qn = 0;
	read.msn = c->msn_out[0] + 1;
	provoke(c, &read, UNEXPECTED_OPCODE, BAD_QUEUE);
}

CASE("version-of-send", MUST, "A Send of RDMAP version 2 is refused.")
{
	struct conn *c = open_stream();
	struct segment s = send_of(c, 16);

	post_receive(c, 16);
	s.rdmap_version = 2;
	provoke(c, &s, BAD_RDMAP_VERSION);
	expect_no_success(c, RECEIVE_QUEUE);
}

CASE("version-of-write", MUST,
     "A Write of RDMAP version 3 is refused, though no application would see it.")
{
	struct conn *c = open_stream();
	struct segment write = write_to(c, region_of(16, WRITABLE), 0, 16);

	write.rdmap_version = 3;
	provoke(c, &write, BAD_RDMAP_VERSION);
}

CASE("version-of-read", MUST, "A Read Request of RDMAP version 2 is refused.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, filled_region(16, READABLE), 0, 16);

	read.rdmap_version = 2;
	provoke(c, &read, BAD_RDMAP_VERSION);
}

CASE("version-of-response", MUST, "A Read Response of RDMAP version 2 is refused.")
{
	struct conn *c = open_stream();
	struct segment read = device_reads(c, region_of(16, WRITABLE)),
		       response = response_to(c, &read);

	response.rdmap_version = 2;
	provoke(c, &response, BAD_RDMAP_VERSION);
	expect_no_success(c, SEND_QUEUE);
}

CASE("read-unknown-stag", MUST, "A Read of an STag that was never issued is refused.")
{
	struct conn *c = open_stream();
	struct region r = region_of(64, READABLE);
	struct segment read = read_of(c, r, 0, 16);

	read.read.stag = unknown_stag(r);
	provoke(c, &read, INVALID_STAG);
}

CASE("read-wrong-key", MUST, "A Read of an STag that is wrong only in its low byte is refused.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, region_of(64, READABLE), 0, 16);

	read.read.stag ^= 0x80;
	provoke(c, &read, INVALID_STAG);
}

CASE("read-deregistered", MUST, "A Read of a region that has been deregistered is refused.")
{
	struct conn *c = open_stream();
	struct region r = filled_region(64, READABLE);
	struct segment read = read_of(c, r, 0, 16);

	deregister(r);
	provoke(c, &read, INVALID_STAG);
}

CASE("read-write-only-region", MUST, "A Read of a region that peers may only write is refused.")
{
	refuse_read(WRITABLE, 0, 16, CAUSES(NO_RIGHTS));
}

CASE("read-local-region", MUST, "A Read of a region that has no remote rights at all is refused.")
{
	refuse_read(LOCAL_ONLY, 0, 16, CAUSES(NO_RIGHTS, INVALID_STAG));
}

CASE("read-other-domain", MUST, "A Read of a region of another protection domain is refused.")
{
	refuse_read(READABLE | OTHER_PD, 0, 16, CAUSES(FOREIGN_STAG, INVALID_STAG));
}

CASE("read-below-base", MUST, "A Read that begins one byte before its region is refused.")
{
	refuse_read(READABLE, -1, 16, CAUSES(OUT_OF_BOUNDS));
}

CASE("read-at-end", MUST, "A Read of the first byte behind its region is refused.")
{
	refuse_read(READABLE, 64, 1, CAUSES(OUT_OF_BOUNDS));
}

CASE("read-across-end", MUST, "A Read that ends one byte outside its region gets no data at all.")
{
	refuse_read(READABLE, 0, 65, CAUSES(OUT_OF_BOUNDS));
}

CASE("read-size-is-unsigned", MUST,
     "A Read of 2^32 - 1 bytes from the middle of a small region is refused.")
{
	refuse_read(READABLE, 32, UINT32_MAX, CAUSES(OUT_OF_BOUNDS));
}

CASE("read-offset-wraps", MUST,
     "A Read whose offset and size add up to more than 64 bits is refused.")
{
	struct conn *c = open_stream();
	struct segment read = read_of(c, region_of(64, READABLE), 0, 16);

	read.read.to = UINT64_MAX - 7;
	provoke(c, &read, TO_WRAP, OUT_OF_BOUNDS);
}
