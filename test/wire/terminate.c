/* SPDX-License-Identifier: BSD-2-Clause */
/* Every error that a peer can make, and the Terminate that answers it (RFC 5040 4.8). */
#include "support/raw.h"

#include <inttypes.h>

/* What the STag in a row's segment names. Each is 4 KiB at BASE, unless it says otherwise. */
enum target {
	PLAIN,
	UNKNOWN,
	OLD_KEY,
	NO_RIGHTS,
	OTHER_PD,
	OTHER_STREAM,
	AT_THE_TOP,
	TYPE_1
};

struct fault {
	enum target target;
	const char *headers; /* those that must come back; a format that is given the STag */
	const char *payload;
	const char *control; /* Terminate Control, Reserved, and DDP Segment Length */
	const char *words;   /* from the sentence */
};

#define WRITE(to) "c1 40 %08x " to
#define SEND(rest) "41 43 00000000 " rest
#define REQUEST_1(control) "41 " control " 00000000 00000001 00000001 00000000 "
#define READ(size, to) REQUEST_1("41") "0000aaaa 000000000000bbbb " size " %08x " to
#define ATOMIC(code, to) code " 00000009 %08x " to " 0000000000000001 00*16 ff*8"
#define START "00000abc00000000"

static const struct fault faults[] = {
	/* Tagged buffer errors */
	{ UNKNOWN, WRITE(START), "'data'", "11 00 c000 0012", "STag" },
	{ OLD_KEY, WRITE(START), "'data'", "11 00 c000 0012", "STag" },
	{ NO_RIGHTS, WRITE(START), "'data'", "11 00 c000 0012", "STag" },
	{ PLAIN, WRITE("00000abc00000ffd"), "'data'", "11 01 c000 0012", "bounds" },
	{ PLAIN, WRITE("00000abbffffffff"), "'data'", "11 01 c000 0012", "bounds" },
	{ OTHER_PD, WRITE(START), "'data'", "11 02 c000 0012", "stream" },
	{ OTHER_STREAM, WRITE(START), "'data'", "11 02 c000 0012", "stream" },
	{ AT_THE_TOP, WRITE("fffffffffffffffe"), "'data'", "11 03 c000 0012", "wrap" },
	{ PLAIN, "c2 40 %08x " START, "'data'", "11 04 c000 0012", "version" },
	/* The order of the checks: STag, owner, wrap, bounds. */
	{ UNKNOWN, WRITE("fffffffffffffffe"), "'data'", "11 00 c000 0012", "STag" },
	{ OTHER_PD, WRITE("fffffffffffffffe"), "'data'", "11 02 c000 0012", "stream" },
	{ PLAIN, WRITE("fffffffffffffffe"), "'data'", "11 03 c000 0012", "wrap" },

	/* Untagged buffer errors. One receive of 16 bytes is posted. */
	{ PLAIN, SEND("00000004 00000001 00000000"), "'data'", "12 01 c000 0016", "QN" },
	{ PLAIN, SEND("00000000 00000000 00000000"), "'data'", "12 03 c000 0016", "MSN" },
	{ PLAIN, SEND("00000000 00000003 00000000"), "'data'", "12 03 c000 0016", "MSN" },
	{ PLAIN, SEND("00000000 00000001 00000020"), "'data'", "12 04 c000 0016", "MO" },
	{ PLAIN, SEND("00000000 00000001 00000000"), "5a*17", "12 05 c000 0023", "too long" },
	{ PLAIN, "40 43 00000000 00000000 00000001 00000000", "'data'", "12 06 c000 0016",
	  "version" },
	{ PLAIN, "41 41 00000000 00000001 00000002 00000000", "00*28", "12 03 c000 002e", "MSN" },

	/* Read Requests */
	{ UNKNOWN, READ("00000004", START), "", "01 00 e000 002e", "STag" },
	{ PLAIN, READ("00001001", START), "", "01 01 e000 002e", "bounds" },
	{ PLAIN, READ("ffffffff", START), "", "01 01 e000 002e", "bounds" },
	{ NO_RIGHTS, READ("00000004", START), "", "01 02 e000 002e", "rights" },
	{ OTHER_PD, READ("00000004", START), "", "01 03 e000 002e", "stream" },
	{ OTHER_STREAM, READ("00000004", START), "", "01 03 e000 002e", "stream" },
	{ AT_THE_TOP, READ("00000004", "fffffffffffffffe"), "", "01 04 e000 002e", "wrap" },

	/* Send with Invalidate; RFC 5040 8.1.1 rule 7 */
	{ UNKNOWN, "41 44 %08x 00000000 00000001 00000000", "", "01 09 c000 0012", "invalidated" },
	{ PLAIN, "41 44 %08x 00000000 00000001 00000000", "", "01 09 c000 0012", "invalidated" },
	{ TYPE_1, "41 46 %08x 00000000 00000001 00000000", "", "01 09 c000 0012", "invalidated" },
	{ OTHER_STREAM, "41 44 %08x 00000000 00000001 00000000", "", "01 09 c000 0012",
	  "invalidated" },

	/* RDMAP version */
	{ PLAIN, "41 83 00000000 00000000 00000001 00000000", "'data'", "02 05 c000 0016",
	  "version" },
	{ PLAIN, "c1 c0 %08x " START, "'data'", "02 05 c000 0012", "version" },
	{ PLAIN, REQUEST_1("81") "0000aaaa 000000000000bbbb 00000004 %08x " START, "",
	  "02 05 e000 002e", "version" },

	/* Opcodes: reserved, on the wrong queue, in the wrong buffer model, and unasked */
	{ PLAIN, "41 4c 00000000 00000000 00000001 00000000", "'data'", "02 06 c000 0016",
	  "opcode" },
	{ PLAIN, "c1 4f %08x " START, "'data'", "02 06 c000 0012", "opcode" },
	{ PLAIN, REQUEST_1("43"), "'data'", "02 06 c000 0016", "opcode" },
	{ PLAIN, "41 41 00000000 00000000 00000001 00000000 00*28", "", "02 06 e000 002e",
	  "opcode" },
	{ PLAIN, "41 40 00000000 00000000 00000001 00000000", "'data'", "02 06 c000 0016",
	  "opcode" },
	{ PLAIN, "c1 43 %08x " START, "'data'", "02 06 c000 0012", "opcode" },
	{ PLAIN, "c1 42 %08x " START, "'data'", "02 06 c000 0012", "opcode" },
	{ PLAIN, "41 4b 00000000 00000003 00000001 00000000", "00*12", "02 06 c000 001e",
	  "opcode" },
	{ PLAIN, REQUEST_1("4a"), ATOMIC("00000001", START), "02 06 c000 0046", "opcode" },
	{ PLAIN, REQUEST_1("4a"), ATOMIC("0000000f", START), "02 06 c000 0046", "opcode" },

	/* Wrong lengths */
	{ PLAIN, REQUEST_1("41"), "00*27", "02 ff c000 002d", "Read Request" },
	{ PLAIN, REQUEST_1("41"), "00*29", "02 ff c000 002f", "Read Request" },
	{ PLAIN, REQUEST_1("4a"), "00*51", "02 ff c000 0045", "Atomic" },
	{ PLAIN, REQUEST_1("4a"), "00*53", "02 ff c000 0047", "Atomic" },
	{ PLAIN, "41 48 00000000 00000000 00000001 00000000", "00*7", "02 ff c000 0019",
	  "Immediate" },
	{ PLAIN, "41 49 00000000 00000000 00000001 00000000", "00*9", "02 ff c000 001b",
	  "Immediate" },

	/* Atomics; RFC 7306 8 */
	{ UNKNOWN, REQUEST_1("4a"), ATOMIC("00000000", START), "01 00 c000 0046", "STag" },
	{ PLAIN, REQUEST_1("4a"), ATOMIC("00000000", "00000abc00001000"), "01 01 c000 0046",
	  "bounds" },
	{ NO_RIGHTS, REQUEST_1("4a"), ATOMIC("00000002", START), "01 02 c000 0046", "rights" },
	{ OTHER_PD, REQUEST_1("4a"), ATOMIC("00000000", START), "01 03 c000 0046", "stream" },
	{ PLAIN, REQUEST_1("4a"), ATOMIC("00000000", "00000abc00000004"), "02 07 c000 0046",
	  "align" },
	{ PLAIN, REQUEST_1("4a"), ATOMIC("00000002", "00000abc00000001"), "02 07 c000 0046",
	  "align" },

	/* Shorter than its DDP header */
	{ PLAIN, "", "c1 40 00*11", "02 ff 8000 000d", "header" },
	{ PLAIN, "", "41 43 00*15", "02 ff 8000 0011", "header" },
	{ PLAIN, "", "", "02 ff 8000 0000", "header" },
};

static uint32_t make_target(struct end *end, enum target target)
{
	struct rnic_mr_attr attr = { .length = 4 * KIB, .access = ALL_ACCESS, .base = BASE };

	if (target == UNKNOWN)
		return end->stag ^ 0x80000000;
	if (target == OLD_KEY)
		return rnic_next_stag(end->stag);
	if (target == TYPE_1)
		return bind_window(end, add_window(end, RNIC_MW_TYPE_1), 0, 4 * KIB, REMOTE_ACCESS);
	if (target == NO_RIGHTS)
		attr.access = RNIC_ACCESS_LOCAL_WRITE;
	if (target == OTHER_PD)
		attr.pd = add_pd(end);
	if (target == OTHER_STREAM)
		attr.qp_num = rnic_qp_num(open_end(.beside = end)->qp);
	if (target == AT_THE_TOP)
		attr.base = UINT64_MAX - 4 * KIB;
	return rnic_mr_stag(add_region_with(end, attr));
}

static void expect_segment(const struct rnic_terminated_segment *segment, const uint8_t *header)
{
	expect_eq(segment->tagged, header[0] >> 7);
	expect_eq(segment->last, header[0] >> 6 & 1);
	expect_eq(segment->opcode, header[1] & 15);
	expect_eq(segment->stag, big_endian(header + 2, 4));
	if (segment->tagged) {
		expect_eq(segment->to, big_endian(header + 6, 8));
		return;
	}
	expect_eq(segment->qn, big_endian(header + 6, 4));
	expect_eq(segment->msn, big_endian(header + 10, 4));
	expect_eq(segment->mo, big_endian(header + 14, 4));
}

static void expect_read(const struct rnic_terminated_read *read, const uint8_t *header)
{
	expect_eq(read->sink_stag, big_endian(header, 4));
	expect_eq(read->sink_to, big_endian(header + 4, 8));
	expect_eq(read->size, big_endian(header + 12, 4));
	expect_eq(read->source_stag, big_endian(header + 16, 4));
	expect_eq(read->source_to, big_endian(header + 20, 8));
}

/* All that the application can read must agree with @message, the Terminate's payload. */
static void expect_reported(struct end *end, bool sent, const struct bytes *message,
			    const char *words)
{
	struct rnic_terminate terminate = expect_terminate(end, sent, big_endian(message->data, 2));
	struct rnic_event event =
		expect_event(rnic_async_channel(end->device), RNIC_EVENT_QP_FATAL, -ECONNABORTED);
	char text[RNIC_SENTENCE_MAX];

	expect(event.qp == end->qp && event.context == end);
	expect(!terminate.siw_layout && !terminate.malformed);
	expect_eq(terminate.raw_len, message->length);
	expect_same(terminate.raw, message->data, message->length);
	expect_eq(terminate.bits, message->data[2]);
	if (terminate.bits & RNIC_TERMINATE_M)
		expect_eq(terminate.segment_length, big_endian(message->data + 4, 2));
	if (terminate.bits & RNIC_TERMINATE_D)
		expect_segment(&terminate.segment, message->data + 6);
	if (terminate.bits & RNIC_TERMINATE_R)
		expect_read(&terminate.read, message->data + 24);
	expect_eq(sent ? counters(end).sent.terminates : counters(end).received.terminates, 1);

	expect(rnic_describe_terminate(end->qp, text, sizeof(text)) < (int)sizeof(text));
	expect_text(text, words);
	expect(rnic_describe_id(end->id, text, sizeof(text)) < (int)sizeof(text));
	expect_text(text, "Terminate");
}

static struct bytes join(struct bytes first, struct bytes second)
{
	memcpy(first.data + first.length, second.data, second.length);
	first.length += second.length;
	return first;
}

static void send_bytes(struct raw *raw, struct bytes ulpdu)
{
	raw_put(raw, raw->fpdu, frame(&raw->out, ulpdu.data, ulpdu.length, raw->fpdu));
}

/* The Terminate is the last that the end sends. */
static void expect_sent(struct end *end, struct raw *raw, struct bytes message, const char *words)
{
	raw_receive(raw);
	expect_bytes_at(__FILE__, __LINE__, raw->ulpdu, raw->length, join(hex(TERMINATE), message));
	raw_expect_fin(raw);
	expect_reported(end, true, &message, words);
}

TEST_EACH(fault_is_answered, faults)
{
	const struct fault *fault = &faults[row];
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	uint32_t stag = make_target(end, fault->target);
	struct bytes headers = hex(fault->headers, stag);
	bool too_long = strncmp(fault->control, "12 05", 5) == 0;

	post_recv(end, 1, 8 * KIB, 16);
	send_bytes(raw, join(headers, hex(fault->payload, stag)));
	/* RFC 5041 7.1: all that follows is dropped, a second error too. */
	raw_send(raw, WRITE(START) "'late'", end->stag);
	raw_send(raw, "ff*40");
	expect_sent(end, raw, join(hex("%s", fault->control), headers), fault->words);
	expect_wc(end->recv_cq, 1, too_long ? RNIC_WC_LOC_LEN_ERR : RNIC_WC_FLUSH_ERR);
	expect(is_zero(end->memory, 64 * KIB));
}

/* The end that made the error reads the same fields, and does not answer. */
TEST_EACH(fault_is_heard, faults)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	struct bytes message =
		join(hex("%s", faults[row].control), hex(faults[row].headers, 0x1234));

	post_recv(end, 1, 0, 16);
	send_bytes(raw, join(hex(TERMINATE), message));
	raw_expect_close(raw);
	/* These two codes do not say what was wrong, so only their sender knows. */
	expect_reported(end, false, &message,
			message.data[1] == 0xff || message.data[1] == 7 ? "Terminate"
									: faults[row].words);
	expect_wc(end->recv_cq, 1, RNIC_WC_FLUSH_ERR);
}

static const char *const need_a_receive[] = { "43", "48" };

TEST_EACH(message_without_a_receive, need_a_receive)
{
	struct end *end = open_end(.options = "recv-wait=0");
	struct raw *raw = raw_peer(end);

	raw_send(raw, "41 %s 00000000 00000000 00000001 00000000 5a*8", need_a_receive[row]);
	expect_sent(end, raw,
		    hex("12 02 c000 001a 41 %s 00000000 00000000 00000001 00000000",
			need_a_receive[row]),
		    "buffer");
}

TEST_ROWS(request_on_an_ird_of_0, 2)
{
	struct end *end = open_end(.param.ird = RNIC_DEPTH_NONE);
	struct raw *raw = raw_peer(end);

	if (row)
		raw_send(raw, REQUEST_1("4a") ATOMIC("00000000", START), end->stag);
	else
		raw_send(raw, READ("00000004", START), end->stag);
	expect_sent(end, raw,
		    row ? hex("12 02 c000 0046" REQUEST_1("4a"))
			: hex("12 02 c000 002e" REQUEST_1("41")),
		    "buffer");
	expect(is_zero(end->memory, 8));
}

static const struct {
	uint32_t stag_change;
	int to_change;
	const char *control, *payload;
} wrong_responses[] = {
	{ 0x100, 0, "c1", "5a*8" }, { 0, 1, "c1", "5a*8" }, { 0, 0, "c1", "5a*7" },
	{ 0, 0, "c1", "5a*9" },	    { 0, 0, "81", "5a*9" }, { 0, 0, "c1", "" },
};

TEST_EACH(read_response_must_match, wrong_responses)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	struct bytes header, payload = hex("%s", wrong_responses[row].payload);
	struct sink sink;

	post(end, RNIC_WR_RDMA_READ, .id = 1, .length = 8);
	sink = raw_expect_read(raw, 1, 8);
	header = hex("%s 42 %08x %016" PRIx64, wrong_responses[row].control,
		     sink.stag ^ wrong_responses[row].stag_change,
		     sink.to + wrong_responses[row].to_change);
	send_bytes(raw, join(header, payload));
	expect_sent(end, raw, join(hex("02 ff c000 %04zx", 14 + payload.length), header),
		    "Response");
	expect_wc(end->send_cq, 1, RNIC_WC_BAD_RESP_ERR);
	expect(is_zero(end->memory + 8, 8));
}

TEST_ROWS(atomic_response_must_match, 2)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	uint32_t identifier;

	post(end, RNIC_WR_ATOMIC_FETCH_ADD, .id = 1, .length = 8);
	raw_receive(raw);
	identifier = big_endian(raw->ulpdu + 22, 4);
	raw_send(raw, "41 4b 00000000 00000003 00000001 00000000 %08x 5a*%d", identifier + !row,
		 8 + row);
	expect_sent(end, raw,
		    hex("02 ff c000 %04x 41 4b 00000000 00000003 00000001 00000000", 30 + row),
		    "Response");
	expect_wc(end->send_cq, 1, RNIC_WC_BAD_RESP_ERR);
	expect(is_zero(end->memory, 8));
}

/* RFC 5044 section 6: nothing of an FPDU is placed until its CRC has been checked. */
TEST_ROWS(bad_crc, 2)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	struct bytes ulpdu = hex(WRITE(START) "5a*1000", end->stag);
	size_t size = frame(&raw->out, ulpdu.data, ulpdu.length, raw->fpdu);

	raw->fpdu[row ? size - 1 : 500] ^= 1;
	raw_put(raw, raw->fpdu, size);
	expect_sent(end, raw, hex("20 02 0000"), "CRC");
	expect(is_zero(end->memory, 1000));
}

TEST(bad_marker)
{
	struct end *end = open_end(.options = "markers=1 no-crc=1");
	struct raw *raw = raw_peer_with(end, 0);
	struct bytes ulpdu = hex(WRITE(START) "5a*1000", end->stag);
	size_t marker = 512 - raw->out.position;
	size_t size = frame(&raw->out, ulpdu.data, ulpdu.length, raw->fpdu);

	raw->fpdu[marker + 3] ^= 4;
	raw_put(raw, raw->fpdu, size);
	expect_sent(end, raw, hex("20 03 0000"), "marker");
}

TEST_ROWS(local_error, 2)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	perform_as(end, RNIC_WC_LOC_PROT_ERR, row ? RNIC_WR_ATOMIC_FETCH_ADD : RNIC_WR_SEND,
		   .length = row ? 8 : 4, .stag = end->stag ^ 0x100);
	expect_sent(end, raw, hex("00 00 0000"), "local");
}

/* Closing with unread input would reset the connection, which can destroy the Terminate. */
TEST(terminate_arrives_despite_unread_input)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	raw_send(raw, WRITE(START) "'data'", 0);
	for (int i = 0; i < 64; i++)
		raw_put(raw, raw->rebuilt, 64 * KIB);
	expect_sent(end, raw, hex("11 00 c000 0012" WRITE(START), 0), "STag");
}
