/* SPDX-License-Identifier: BSD-2-Clause */
/* The bytes of every message, as RFC 5040 appendix A and RFC 7306 appendix A lay them out. */
#include "support/raw.h"

#include <inttypes.h>

/* QN, MSN and MO of the first message on a queue. */
#define FIRST_ON(queue) " 0000000" #queue " 00000001 00000000 "
#define OPERANDS                                                                               \
	{                                                                                      \
		0x0102030405060708, 0x1112131415161718, 0x2122232425262728, 0x3132333435363738 \
	}
#define ATOMIC(code) \
	"41 4a 00000000" FIRST_ON(1) code " ........ 11223344 00000abc00000010 0102030405060708"

static const struct {
	struct work work;
	const char *segments[2];
} outgoing[] = {
	{ { .opcode = RNIC_WR_SEND, .length = 5 }, { "41 43 00000000" FIRST_ON(0) "'hello'" } },
	{ { .opcode = RNIC_WR_SEND }, { "41 43 00000000" FIRST_ON(0) } },
	{ { .opcode = RNIC_WR_SEND, .length = 4, .flags = RNIC_SEND_INLINE, .invalidate = 7 },
	  { "41 43 00000000" FIRST_ON(0) "'hell'" } },
	{ { .opcode = RNIC_WR_SEND_WITH_INV, .length = 3, .invalidate = 0xa1b2c3d4 },
	  { "41 44 a1b2c3d4" FIRST_ON(0) "'hel'" } },
	{ { .opcode = RNIC_WR_SEND, .length = 2, .flags = RNIC_SEND_SOLICITED },
	  { "41 45 00000000" FIRST_ON(0) "'he'" } },
	{ { .opcode = RNIC_WR_SEND_WITH_INV,
	    .length = 1,
	    .flags = RNIC_SEND_SOLICITED,
	    .invalidate = 0xa1b2c3d4 },
	  { "41 46 a1b2c3d4" FIRST_ON(0) "'h'" } },
	{ { .opcode = RNIC_WR_RDMA_WRITE, .length = 5, .remote_at = 0x123 },
	  { "c1 40 11223344 00000abc00000123 'hello'" } },
	{ { .opcode = RNIC_WR_RDMA_WRITE }, { "c1 40 11223344 00000abc00000000" } },
	{ { .opcode = RNIC_WR_RDMA_READ, .length = 0x1234, .remote_at = 0x56 },
	  { "41 41 00000000" FIRST_ON(1) "..*12 00001234 11223344 00000abc00000056" } },
	{ { .opcode = RNIC_WR_IMMEDIATE, .imm = 0x0102030405060708 },
	  { "41 48 00000000" FIRST_ON(0) "0102030405060708" } },
	{ { .opcode = RNIC_WR_IMMEDIATE, .imm = 9, .flags = RNIC_SEND_SOLICITED },
	  { "41 49 00000000" FIRST_ON(0) "0000000000000009" } },
	{ { .opcode = RNIC_WR_RDMA_WRITE_WITH_IMM, .length = 5, .imm = 9 },
	  { "c1 40 11223344 00000abc00000000 'hello'",
	    "41 48 00000000" FIRST_ON(0) "0000000000000009" } },
	{ { .opcode = RNIC_WR_RDMA_WRITE_WITH_IMM, .imm = 9, .flags = RNIC_SEND_SOLICITED },
	  { "c1 40 11223344 00000abc00000000", "41 49 00000000" FIRST_ON(0) "0000000000000009" } },
	{ { .opcode = RNIC_WR_SEND_WITH_IMM, .length = 5, .imm = 0xcafef00d00000000 },
	  { "41 48 00000000" FIRST_ON(0) "cafef00d 9e534e44",
	    "41 43 00000000 00000000 00000002 00000000 'hello'" } },
	/* RFC 7306 5.2.1: a FetchAdd's Compare Data is zero, and its Compare Mask all ones. */
	{ { .opcode = RNIC_WR_ATOMIC_FETCH_ADD, .length = 8, .remote_at = 16, .atomic = OPERANDS },
	  { ATOMIC("00000000") "00*8 00*8 ff*8" } },
	{ { .opcode = RNIC_WR_ATOMIC_FETCH_ADD,
	    .length = 8,
	    .remote_at = 16,
	    .atomic = OPERANDS,
	    .flags = RNIC_SEND_MASKED },
	  { ATOMIC("00000000") "1112131415161718 00*8 ff*8" } },
	{ { .opcode = RNIC_WR_ATOMIC_CMP_SWAP, .length = 8, .remote_at = 16, .atomic = OPERANDS },
	  { ATOMIC("00000002") "ff*8 2122232425262728 ff*8" } },
	{ { .opcode = RNIC_WR_ATOMIC_CMP_SWAP,
	    .length = 8,
	    .remote_at = 16,
	    .atomic = OPERANDS,
	    .flags = RNIC_SEND_MASKED },
	  { ATOMIC("00000002") "1112131415161718 2122232425262728 3132333435363738" } },
};

TEST_EACH(request_on_the_wire, outgoing)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	memcpy(end->memory, "hello", 6);
	ok(try_post_with(end, &outgoing[row].work));
	for (int i = 0; i < 2 && outgoing[row].segments[i]; i++)
		raw_expect(raw, "%s", outgoing[row].segments[i]);
	raw_probe(raw);
}

/* Each is a format that is given the STag of a region for this connection alone. */
static const struct {
	const char *segments[3];
	struct rnic_wc wc;
	const char *memory;
} incoming[] = {
	{ { "41 43 00000000" FIRST_ON(0) "'hello'" },
	  { .opcode = RNIC_WC_RECV, .byte_len = 5 },
	  "'hello'" },
	{ { "41 43 00000000" FIRST_ON(0) }, { .opcode = RNIC_WC_RECV }, "" },
	/* Reserved fields are ignored, and RDMAP version 0 is accepted. */
	{ { "7d 73 ffffffff" FIRST_ON(0) "'a'" },
	  { .opcode = RNIC_WC_RECV, .byte_len = 1 },
	  "'a'" },
	{ { "41 03 00000000" FIRST_ON(0) "'a'" },
	  { .opcode = RNIC_WC_RECV, .byte_len = 1 },
	  "'a'" },
	{ { "01 43 00000000" FIRST_ON(0) "'ab'", "01 43 00000000 00000000 00000001 00000002 'c'",
	    "41 43 00000000 00000000 00000001 00000003" },
	  { .opcode = RNIC_WC_RECV, .byte_len = 3 },
	  "'abc'" },
	{ { "41 44 %08x" FIRST_ON(0) "'a'" },
	  { .opcode = RNIC_WC_RECV, .byte_len = 1, .flags = RNIC_WC_WITH_INV },
	  "'a'" },
	{ { "41 45 00000000" FIRST_ON(0) "'a'" },
	  { .opcode = RNIC_WC_RECV, .byte_len = 1, .flags = RNIC_WC_SOLICITED },
	  "'a'" },
	{ { "41 46 %08x" FIRST_ON(0) "'a'" },
	  { .opcode = RNIC_WC_RECV, .byte_len = 1, .flags = RNIC_WC_WITH_INV | RNIC_WC_SOLICITED },
	  "'a'" },
	{ { "41 48 00000000" FIRST_ON(0) "0102030405060708" },
	  { .opcode = RNIC_WC_RECV_RDMA_WITH_IMM,
	    .flags = RNIC_WC_WITH_IMM,
	    .imm_data = 0x0102030405060708 },
	  "" },
	{ { "81 40 %08x 00000abc00000001 'ab'", "c1 40 %08x 00000abc00000003 'c'",
	    "41 49 00000000" FIRST_ON(0) "0000000000000009" },
	  { .opcode = RNIC_WC_RECV_RDMA_WITH_IMM,
	    .byte_len = 3,
	    .flags = RNIC_WC_WITH_IMM | RNIC_WC_SOLICITED,
	    .imm_data = 9 },
	  "00 'abc'" },
	{ { "41 48 00000000" FIRST_ON(0) "cafef00d 9e534e44",
	    "41 43 00000000 00000000 00000002 00000000 'ab'" },
	  { .opcode = RNIC_WC_RECV,
	    .byte_len = 2,
	    .flags = RNIC_WC_WITH_IMM,
	    .imm_data = 0xcafef00d00000000 },
	  "'ab'" },
};

TEST_EACH(message_from_the_wire, incoming)
{
	const struct rnic_wc *wanted = &incoming[row].wc;
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	uint32_t stag = rnic_mr_stag(add_region(end, .length = 16, .access = ALL_ACCESS,
						.base = BASE, .qp_num = rnic_qp_num(end->qp)));
	struct rnic_wc wc;

	post_recv(end, 1, 0, 16);
	post_recv(end, 2, 0, 16);
	for (int i = 0; i < 3 && incoming[row].segments[i]; i++)
		raw_send(raw, incoming[row].segments[i], stag);
	wc = expect_recv(end, 1, wanted->byte_len);
	expect_eq(wc.opcode, wanted->opcode);
	expect_eq(wc.flags, wanted->flags);
	expect_eq(wc.imm_data, wanted->imm_data);
	expect_eq(wc.invalidated_stag, wanted->flags & RNIC_WC_WITH_INV ? stag : 0);
	expect_hex(end->memory, hex("%s", incoming[row].memory).length + 8, "%s 00*8",
		   incoming[row].memory);
	raw_probe(raw);
	expect_no_wc(end->recv_cq);
}

TEST(long_messages_are_cut_at_the_mulpdu)
{
	struct end *end = open_end(.options = "max-ulpdu=128");
	struct raw *raw = raw_peer(end);

	memset(end->memory, 0x5a, 230);
	expect_eq(id_attr(end->id).mulpdu, 128);
	perform(end, RNIC_WR_SEND_WITH_INV, .length = 220, .invalidate = 0x77);
	raw_expect(raw, "01 44 00000077 00000000 00000001 00000000 5a*110");
	raw_expect(raw, "41 44 00000077 00000000 00000001 0000006e 5a*110");
	perform(end, RNIC_WR_RDMA_WRITE, .length = 229);
	raw_expect(raw, "81 40 11223344 00000abc00000000 5a*114");
	raw_expect(raw, "81 40 11223344 00000abc00000072 5a*114");
	raw_expect(raw, "c1 40 11223344 00000abc000000e4 5a");
	raw_send(raw,
		 "41 41 00000000" FIRST_ON(
			 1) "0000aaaa 00000000ffffffff 00000074 %08x 00000abc00000073",
		 end->stag);
	raw_expect(raw, "81 42 0000aaaa 00000000ffffffff 5a*114");
	raw_expect(raw, "c1 42 0000aaaa 0000000100000071 5a 00");
}

TEST(read_response_is_placed)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	struct sink sink;

	post(end, RNIC_WR_RDMA_READ, .id = 1, .at = 1, .length = 5);
	sink = raw_expect_read(raw, 1, 5);
	raw_send(raw, "81 42 %08x %016" PRIx64 " 'he'", sink.stag, sink.to);
	raw_probe(raw);
	expect_no_wc(end->send_cq);
	raw_send(raw, "c1 42 %08x %016" PRIx64 " 'llo'", sink.stag, sink.to + 2);
	expect_eq(expect_wc(end->send_cq, 1, RNIC_WC_SUCCESS).byte_len, 5);
	expect_hex(end->memory, 7, "00 'hello' 00");
}

/* RFC 7306 figures 4 and 6. Responses count their own MSNs, on queue 3. */
TEST(atomics_are_answered_in_order_among_reads)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	*word(end, 8) = 0x01020304050607ff;
	counters(end);
	raw_send(raw,
		 "41 4a 00000000 00000001 00000001 00000000 fffffff0 aaaa0001 %08x 00000abc00000008"
		 "0000000000000101 0000000000000080 5a*16",
		 end->stag);
	raw_send(
		raw,
		"41 41 00000000 00000001 00000002 00000000 0000bbbb 00*8 00000001 %08x 00000abc00000000",
		end->stag);
	raw_send(raw,
		 "41 4a 00000000 00000001 00000003 00000000 00000002 aaaa0002 %08x 00000abc00000008"
		 "ee*8 ffff000000000000 ffffffffffff0800 000000000000ffff",
		 end->stag);
	raw_expect(raw, "41 4b 00000000 00000003 00000001 00000000 aaaa0001 01020304050607ff");
	raw_expect(raw, "c1 42 0000bbbb 00*8 00");
	raw_expect(raw, "41 4b 00000000 00000003 00000002 00000000 aaaa0002 0102030405060800");
	expect_eq(counters(end).received.atomic_requests, 2);
	expect_eq(*word(end, 8), 0xeeee030405060800);
}

TEST(atomic_response_is_stored_in_host_order)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	post(end, RNIC_WR_ATOMIC_CMP_SWAP, .id = 1, .length = 8);
	raw_receive(raw);
	raw_send(raw, "41 4b 00000000" FIRST_ON(3) "%08" PRIx64 " 0102030405060708",
		 big_endian(raw->ulpdu + 22, 4));
	expect_eq(expect_wc(end->send_cq, 1, RNIC_WC_SUCCESS).byte_len, 8);
	expect_eq(*word(end, 0), 0x0102030405060708);
}

/* RFC 5041 5.2, RFC 5040 5.2.1 */
TEST(zero_length_write_and_read_are_not_checked)
{
	struct raw *raw = raw_peer(open_end());

	raw_send(raw, "c1 40 deadbeef ffffffffffffffff");
	raw_send(raw,
		 "41 41 00000000" FIRST_ON(1) "0000aaaa 000000000000bbbb 00000000 deadbeef ff*8");
	raw_expect(raw, "c1 42 0000aaaa 000000000000bbbb");
}

/* RFC 5044 4.1. Linux's siw sends padding that is not zero. */
TEST(padding_and_an_unused_crc_field_are_ignored)
{
	struct end *end = open_end(.options = "no-crc=1");
	struct raw *raw = raw_peer_with(end, 0);

	post_recv(end, 1, 0, 16);
	raw_write(raw, "0013 41 43 00000000" FIRST_ON(0) "'a' eeeeee deadbeef");
	expect_recv(end, 1, 1);
	expect_hex(end->memory, 4, "'a' 000000");
}

static const struct {
	const char *options;
	uint8_t flags;
} framings[] = {
	{ "", FLAG_C },	   { "markers=1", FLAG_M | FLAG_C }, { "markers=1 no-crc=1", FLAG_M },
	{ "no-crc=1", 0 }, { "align=1", FLAG_M | FLAG_C },   { "markers=1 max-ulpdu=1500", FLAG_C },
};

/* RFC 5044 section 3: a receiver takes ULPDUs of up to 64,768 bytes, whatever it sends itself. */
TEST_EACH(bulk_data_in_every_framing, framings)
{
	struct end *end = open_end(.options = framings[row].options, .size = MIB);
	struct raw *raw = raw_peer_with(end, framings[row].flags);
	struct bytes header = hex("41 43 00000000" FIRST_ON(0));

	post_recv(end, 1, 0, 64750);
	memcpy(raw->ulpdu, header.data, 18);
	fill(raw->ulpdu + 18, 64750, 1);
	raw_put(raw, raw->fpdu, frame(&raw->out, raw->ulpdu, 64768, raw->fpdu));
	expect_recv(end, 1, 64750);
	expect(is_filled(end->memory, 64750, 1));

	fill(end->memory, MIB, 2);
	post(end, RNIC_WR_RDMA_WRITE, .length = MIB);
	for (size_t at = 0; at < MIB; at += raw->length - 14) {
		raw_receive(raw);
		expect(raw->length > 14 && raw->length <= 64768);
		expect_hex(raw->ulpdu, 14, "%s 40 11223344 00000abc %08zx",
			   at + raw->length - 14 == MIB ? "c1" : "81", at);
		expect_same(raw->ulpdu + 14, end->memory + at, raw->length - 14);
	}
	raw_probe(raw);
	expect_eq(counters(end).sent.bytes, raw->in.position);
	expect_eq(counters(end).received.bytes, raw->out.position);
}

TEST(fpdu_is_taken_a_byte_at_a_time)
{
	struct end *end = open_end(.options = "markers=1");
	struct raw *raw = raw_peer(end);
	struct bytes ulpdu = hex("41 43 00000000" FIRST_ON(0) "5a*501");
	size_t size = frame(&raw->out, ulpdu.data, ulpdu.length, raw->fpdu);

	post_recv(end, 1, 0, 501);
	for (size_t i = 0; i < size; i++) {
		expect_no_wc(end->recv_cq);
		expect(is_zero(end->memory, 501));
		raw_put(raw, raw->fpdu + i, 1);
	}
	expect_recv(end, 1, 501);
	expect_hex(end->memory, 502, "5a*501 00");
}
