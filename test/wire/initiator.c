/* SPDX-License-Identifier: BSD-2-Clause */
/* Startup with softrnic as the initiator (RFC 5044 7.1, RFC 6581). */
#include "support/raw.h"

#define DEFAULT_REQUEST REQUEST "50 02 0004 c010 c010"
/* A Reply in the client-server model, with read depths of 16. */
#define PLAIN_REPLY REPLY "50 02 0004 0010 0010"

static struct raw *exchange(struct end *end, const char *reply)
{
	struct raw *raw = raw_responder(end);

	raw_get(raw, raw->fpdu, 20);
	raw_get(raw, raw->fpdu, big_endian(raw->fpdu + 18, 2));
	raw_write(raw, "%s", reply);
	return raw;
}

static void expect_failure(struct end *end, int status)
{
	expect_event(end->channel, RNIC_EVENT_CONNECT_ERROR, status);
	expect_eq(id_attr(end->id).status, status);
}

static const struct {
	struct setup setup;
	const char *request;
} requests[] = {
	{ { .options = "" }, "50 02 0004 c010 c010" },
	{ { .options = "mpa-rev=1" }, "40 01 0000" },
	{ { .options = "markers=1" }, "d0 02 0004 c010 c010" },
	{ { .options = "no-crc=1" }, "10 02 0004 c010 c010" },
	{ { .options = "rtr=none" }, "50 02 0004 0010 0010" },
	{ { .options = "rtr=send" }, "50 02 0004 c010 0010" },
	{ { .options = "rtr=write" }, "50 02 0004 8010 8010" },
	{ { .options = "rtr=read" }, "50 02 0004 8010 4010" },
	{ { .param = { .ird = 3, .ord = 5 } }, "50 02 0004 c003 c005" },
	{ { .options = "rtr=none", .param = { .ird = RNIC_DEPTH_NONE, .ord = RNIC_DEPTH_NONE } },
	  "50 02 0004 0000 0000" },
	{ { .param = { .private_data = "hello", .private_data_len = 5 } },
	  "50 02 0009 c010 c010 'hello'" },
	{ { .options = "mpa-rev=1", .param = { .private_data = "hello", .private_data_len = 5 } },
	  "40 01 0005 'hello'" },
};

TEST_EACH(request_follows_the_settings, requests)
{
	struct end *end = open_end_with(&requests[row].setup);
	struct raw *raw;

	post(end, RNIC_WR_SEND, .length = 4);
	raw = raw_responder(end);
	raw_read(raw, REQUEST "%s", requests[row].request);
	raw_expect_silence(raw);
}

static const struct {
	const char *options, *reply;
	uint32_t revision;
	bool crc, markers_sent, markers_received;
} modes[] = {
	{ "rtr=none", PLAIN_REPLY, 2, true, false, false },
	{ "rtr=none", REPLY "10 02 0004 0010 0010", 2, true, false, false },
	{ "rtr=none no-crc=1", PLAIN_REPLY, 2, true, false, false },
	{ "rtr=none no-crc=1", REPLY "10 02 0004 0010 0010", 2, false, false, false },
	{ "rtr=none", REPLY "d0 02 0004 0010 0010", 2, true, true, false },
	{ "rtr=none markers=1", PLAIN_REPLY, 2, true, false, true },
	{ "rtr=none markers=1 no-crc=1", REPLY "90 02 0004 0010 0010", 2, false, true, true },
	{ "mpa-rev=1", REPLY "40 01 0000", 1, true, false, false },
	{ "mpa-rev=1 markers=1", REPLY "c0 01 0000", 1, true, true, true },
	/* RFC 5044 7.1.1: reserved bits are not checked. */
	{ "mpa-rev=1", REPLY "5f 01 0000", 1, true, false, false },
	/* A responder that knows only revision 1 may answer in it. */
	{ "", REPLY "40 01 0000", 1, true, false, false },
};

TEST_EACH(reply_decides_crc_and_markers, modes)
{
	struct end *end = open_end(.options = modes[row].options);
	struct raw *raw = exchange(end, modes[row].reply);
	struct rnic_id_attr attr;

	expect_established(end);
	attr = id_attr(end->id);
	expect(attr.initiator);
	expect_eq(attr.mpa_revision, modes[row].revision);
	expect_eq(attr.rtr, RNIC_RTR_NONE);
	expect_eq(attr.crc, raw->in.crc = raw->out.crc = modes[row].crc);
	expect_eq(attr.markers_sent, raw->in.markers = modes[row].markers_sent);
	expect_eq(attr.markers_received, raw->out.markers = modes[row].markers_received);

	post_recv(end, 1, 0, 1000);
	perform(end, RNIC_WR_SEND, .length = 1000);
	raw_expect(raw, "41 43 00000000 00000000 00000001 00000000 00*1000");
	raw_send(raw, "41 43 00000000 00000000 00000001 00000000 5a*1000");
	expect_recv(end, 1, 1000);
	expect_hex(end->memory, 1001, "5a*1000 00");
}

static const struct {
	const char *reply, *message;
	enum rnic_rtr rtr;
} rtrs[] = {
	{ REPLY "50 02 0004 c010 0010", "41 43 00000000 00000000 00000001 00000000",
	  RNIC_RTR_SEND },
	{ REPLY "50 02 0004 8010 8010", "c1 40 ..*12", RNIC_RTR_WRITE },
	{ REPLY "50 02 0004 8010 4010",
	  "41 41 00000000 00000001 00000001 00000000 ..*12 00000000 ..*12", RNIC_RTR_READ },
};

TEST_EACH(rtr_goes_first_and_is_hidden, rtrs)
{
	struct end *end = open_end();
	struct raw *raw;

	post(end, RNIC_WR_SEND, .id = 7, .length = 4);
	raw = exchange(end, rtrs[row].reply);
	raw_expect(raw, "%s", rtrs[row].message);
	/* Chelsio's adapters refuse STag 0 in an RTR. */
	if (rtrs[row].rtr == RNIC_RTR_WRITE)
		expect(big_endian(raw->ulpdu + 2, 4) != 0);
	if (rtrs[row].rtr == RNIC_RTR_READ) {
		struct sink sink = { big_endian(raw->ulpdu + 18, 4),
				     big_endian(raw->ulpdu + 22, 8) };

		expect(sink.stag != 0 && big_endian(raw->ulpdu + 34, 4) != 0);
		raw_respond(raw, sink, "");
	}
	expect_established(end);
	expect_eq(id_attr(end->id).rtr, rtrs[row].rtr);
	raw_expect(raw, "41 43 00000000 00000000 %08x 00000000 00000000",
		   rtrs[row].rtr == RNIC_RTR_SEND ? 2 : 1);
	expect_wc(end->send_cq, 7, RNIC_WC_SUCCESS);
	raw_probe(raw);
	expect_no_wc(end->send_cq);
}

/* RFC 6581 9.1, for a Request with IRD 8 and ORD 6. */
static const struct {
	const char *reply;
	uint32_t ird, ord, peer_ird, peer_ord;
} depths[] = {
	{ REPLY "50 02 0004 0006 0008", 8, 6, 6, 8 },
	{ REPLY "50 02 0004 0002 0008", 8, 2, 2, 8 },
	{ REPLY "50 02 0004 0020 0008", 8, 6, 32, 8 },
	{ REPLY "50 02 0004 0000 0008", 8, 0, 0, 8 },
	{ REPLY "50 02 0004 3fff 3fff", 8, 6, RNIC_DEPTH_UNKNOWN, RNIC_DEPTH_UNKNOWN },
	{ REPLY "40 01 0000", 8, 6, RNIC_DEPTH_UNKNOWN, RNIC_DEPTH_UNKNOWN },
};

TEST_EACH(reply_limits_the_read_depths, depths)
{
	struct end *end = open_end(.options = "rtr=none", .param = { .ird = 8, .ord = 6 });

	exchange(end, depths[row].reply);
	expect_established(end);
	expect_eq(id_attr(end->id).ird, depths[row].ird);
	expect_eq(id_attr(end->id).ord, depths[row].ord);
	expect_eq(id_attr(end->id).peer_ird, depths[row].peer_ird);
	expect_eq(id_attr(end->id).peer_ord, depths[row].peer_ord);
}

static const struct {
	const char *options, *reply, *terminate, *words;
} refusals[] = {
	{ "", REPLY "50 02 0004 8010 bffe", "20 06 0000", "IRD" },
	{ "rtr=write", REPLY "50 02 0004 c010 4010", "20 07 0000", "RTR" },
	{ "", REPLY "50 02 0004 8010 0010", "20 07 0000", "RTR" },
	/* RFC 6581 9.2: the Reply must keep the Request's connection model. */
	{ "", PLAIN_REPLY, "20 07 0000", "RTR" },
	{ "rtr=none", REPLY "50 02 0004 8010 8010", "20 07 0000", "RTR" },
};

TEST_EACH(reply_that_cannot_be_met_is_terminated, refusals)
{
	struct end *end = open_end(.options = refusals[row].options);
	struct raw *raw = exchange(end, refusals[row].reply);
	char text[RNIC_SENTENCE_MAX];

	raw_expect(raw, TERMINATE "%s", refusals[row].terminate);
	raw_expect_fin(raw);
	expect_failure(end, -EPROTO);
	expect(rnic_describe_terminate(end->qp, text, sizeof(text)) > 0);
	expect_text(text, refusals[row].words);
}

TEST(reject_gives_its_data_and_leaves_the_qp_idle)
{
	struct end *end = open_end();
	struct rnic_id_attr attr;
	struct raw *raw;

	post_recv(end, 1, 0, 8);
	raw = exchange(end, REPLY "70 02 0008 0002 0040 'busy'");
	expect_event(end->channel, RNIC_EVENT_REJECTED, -ECONNREFUSED);
	raw_expect_close(raw);
	attr = id_attr(end->id);
	expect_hex(attr.private_data, attr.private_data_len, "'busy'");
	expect_eq(attr.peer_ird, 2);
	expect_eq(attr.peer_ord, 64);
	expect_eq(qp_attr(end).state, RNIC_QPS_IDLE);
	expect_no_wc(end->recv_cq);
}

TEST_ROWS(close_brings_one_retry_with_revision_1, 4)
{
	struct end *end = open_end(.param = { .private_data = "hi", .private_data_len = 2 });
	uint16_t port;
	struct raw *listener = raw_listen(&port), *raw;

	start_connecting(end, port);
	raw = raw_accept(listener);
	raw_read(raw, REQUEST "50 02 0006 c010 c010 'hi'");
	(row & 1 ? raw_reset : raw_close)(raw);
	raw = raw_accept(listener);
	raw_read(raw, REQUEST "40 01 0002 'hi'");
	if (row & 2) {
		raw_close(raw);
		expect_failure(end, -ECONNRESET);
		raw_expect_silence(listener);
		return;
	}
	raw_write(raw, REPLY "40 01 0000");
	expect_established(end);
	expect_eq(id_attr(end->id).mpa_revision, 1);
}

static const char *const bad_replies[] = {
	"'HTTP/1.1 400 Bad Request' 0d0a0d0a",
	DEFAULT_REQUEST,	      /* RFC 5044 7.1.2 rule 8: two initiators */
	REPLY "40 00 0000",	      /* revision 0 */
	REPLY "50 03 0004 0010 0010", /* a revision that was not offered */
	REPLY "40 01 0201",	      /* 513 bytes of private data */
	REPLY "50 02 0003 001000",    /* too short for the enhanced data */
};

TEST_EACH(bad_reply_is_a_protocol_error, bad_replies)
{
	struct end *end = open_end();
	struct raw *raw = exchange(end, bad_replies[row]);

	expect_failure(end, -EPROTO);
	raw_expect_close(raw);
	expect_eq(qp_attr(end).state, RNIC_QPS_IDLE);
}

TEST_ROWS(stalled_reply_times_out, 2)
{
	struct end *end = open_end(.options = "startup-timeout=150");
	uint64_t start = now_ms();
	struct raw *raw = raw_responder(end);

	raw_read(raw, DEFAULT_REQUEST);
	if (row)
		raw_write(raw, REPLY "50 02 0004 00");
	expect_failure(end, -ETIMEDOUT);
	expect(now_ms() - start >= 149);
	raw_expect_close(raw);
}

TEST(disconnect_gives_up_connecting)
{
	struct end *end = open_end();
	struct raw *raw = raw_responder(end);

	raw_read(raw, DEFAULT_REQUEST);
	expect_eq(id_attr(end->id).state, RNIC_ID_CONNECTING);
	ok(rnic_disconnect(end->id));
	expect_failure(end, -ECANCELED);
	raw_expect_close(raw);
}

TEST(responder_that_sends_behind_its_reply_is_tolerated)
{
	struct end *end = open_end(.options = "mpa-rev=1 no-crc=1");

	post_recv(end, 1, 0, 8);
	exchange(end, REPLY
		 "00 01 0002 'pd' 0016 41 43 00000000 00000000 00000001 00000000 'soon' 00*4");
	expect_established(end);
	expect_recv(end, 1, 4);
	expect_hex(end->memory, 4, "'soon'");
}

TEST(first_fpdu_waits_for_its_delay)
{
	struct end *end = open_end(.options = "first-fpdu-delay=100");
	uint64_t start = now_ms();
	struct raw *raw = exchange(end, REPLY "50 02 0004 8010 8010");

	raw_expect(raw, "c1 40 ..*12");
	expect(now_ms() - start >= 99);
	expect_established(end);
}

/* RFC 5044 figure 5, and then figure 6 behind an FPDU of 492 bytes. */
TEST_ROWS(figures_5_and_6_come_out_on_the_socket, 2)
{
	struct end *end = open_end(.options = "mpa-rev=1");
	struct raw *raw = exchange(end, REPLY "c0 01 0000");

	expect_established(end);
	if (row)
		perform(end, RNIC_WR_SEND, .length = 464);
	perform(end, RNIC_WR_SEND, .length = 24);
	if (row)
		raw_read(
			raw,
			"..*492 002a 4143 00000000 00000000 00000002 00000000 00000014 00*24 84925898");
	else
		raw_read(raw,
			 "00000000 002a 4143 00000000 00000000 00000001 00000000 00*24 52239983");
}
