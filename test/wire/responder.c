/* SPDX-License-Identifier: BSD-2-Clause */
/* Startup with softrnic as the responder (RFC 5044 7.1, RFC 6581). */
#include "support/raw.h"

#define SEND_RTR "41 43 00000000 00000000 00000001 00000000"
#define READ_RTR "41 41 00000000 00000001 00000001 00000000 00000005 0000000000000006 00*16"

static struct raw *request(struct end *end, const char *rest)
{
	struct raw *raw = raw_connect(start_listening(end));

	raw_write(raw, REQUEST "%s", rest);
	return raw;
}

/* Sends a Request that is accepted, and takes the Reply. */
static struct raw *accepted(struct end *end, const char *rest)
{
	struct raw *raw = request(end, rest);

	accept_request(end);
	raw_read(raw, REPLY "..*%zu", hex("%s", rest).length);
	return raw;
}

static const struct {
	struct setup setup;
	const char *request, *reply;
} replies[] = {
	{ { .options = "" }, "40 01 0000", "40 01 0000" },
	{ { .options = "" }, "00 01 0000", "40 01 0000" },
	{ { .options = "" }, "c0 01 0000", "40 01 0000" },
	{ { .options = "markers=1" }, "40 01 0000", "c0 01 0000" },
	{ { .options = "no-crc=1" }, "00 01 0000", "00 01 0000" },
	/* RFC 5044 7.1.1: R and the reserved bits of a Request are not checked. */
	{ { .options = "" }, "7f 01 0000", "40 01 0000" },
	/* RFC 6581 10: an unenhanced Request gets an unenhanced Reply. */
	{ { .options = "" }, "40 02 0000", "40 02 0000" },
	/* What Linux's siw asks for. */
	{ { .options = "" }, "10 02 0004 0001 0001", "50 02 0004 0001 0001" },
	{ { .options = "" }, "50 02 0004 0003 0005", "50 02 0004 0005 0003" },
	{ { .options = "" }, "50 02 0004 0000 0000", "50 02 0004 0000 0000" },
	{ { .param = { .ird = 9, .ord = 2 } }, "50 02 0004 0003 0005", "50 02 0004 0009 0002" },
	/* RFC 6581 9.1: ORD is at most the initiator's IRD, and 0x3FFF is answered in kind. */
	{ { .param = { .ird = 5, .ord = 9 } }, "50 02 0004 0003 0005", "50 02 0004 0005 0003" },
	{ { .param = { .ird = 5, .ord = 2 } }, "50 02 0004 3fff 0005", "50 02 0004 0005 3fff" },
	{ { .param = { .ird = 5, .ord = 2 } }, "50 02 0004 0003 3fff", "50 02 0004 3fff 0002" },
	/* RFC 6581 9.2: without A, the other control flags mean nothing. */
	{ { .options = "" }, "50 02 0004 4003 c005", "50 02 0004 0005 0003" },
	{ { .options = "" }, "50 02 0004 c003 0005", "50 02 0004 c005 0003" },
	{ { .options = "" }, "50 02 0004 8003 8005", "50 02 0004 8005 8003" },
	{ { .options = "" }, "50 02 0004 8003 4005", "50 02 0004 8005 4003" },
	{ { .options = "" }, "50 02 0004 8000 4000", "50 02 0004 8001 4000" },
	{ { .options = "rtr=read" }, "50 02 0004 c003 c005", "50 02 0004 8005 4003" },
	/* RFC 6581 9.2: with no type in common, the responder names its own. */
	{ { .options = "rtr=read" }, "50 02 0004 c003 0005", "50 02 0004 8005 4003" },
	{ { .param = { .private_data = "yes", .private_data_len = 3 } },
	  "40 01 0000",
	  "40 01 0003 'yes'" },
	{ { .param = { .private_data = "yes", .private_data_len = 3 } },
	  "50 02 0004 0001 0001",
	  "50 02 0007 0001 0001 'yes'" },
};

TEST_EACH(reply_follows_the_request, replies)
{
	struct end *end = open_end_with(&replies[row].setup);
	struct raw *raw = request(end, replies[row].request);

	accept_request(end);
	raw_read(raw, REPLY "%s", replies[row].reply);
}

TEST(depths_of_3fff_leave_the_local_ones_alone)
{
	struct end *end = open_end(.param = { .ird = 5, .ord = 2 });

	accepted(end, "50 02 0004 3fff 3fff");
	expect_established(end);
	expect_eq(id_attr(end->id).ird, 5);
	expect_eq(id_attr(end->id).ord, 2);
	expect_eq(id_attr(end->id).peer_ird, RNIC_DEPTH_UNKNOWN);
}

TEST(request_is_taken_a_byte_at_a_time)
{
	struct end *end = open_end();
	struct raw *raw = raw_connect(start_listening(end));
	struct bytes bytes = hex(REQUEST "50 02 0009 0003 0005 'hello'");
	struct rnic_id_attr attr;

	for (size_t i = 0; i < bytes.length; i++) {
		expect_no_event(end->channel);
		raw_put(raw, bytes.data + i, 1);
		nap();
	}
	take_request(end);
	attr = id_attr(end->id);
	expect_eq(attr.state, RNIC_ID_REQUESTED);
	expect_eq(attr.mpa_revision, 2);
	expect_eq(attr.peer_ird, 3);
	expect_eq(attr.peer_ord, 5);
	expect_hex(attr.private_data, attr.private_data_len, "'hello'");
	raw_expect_silence(raw);
}

TEST_ROWS(reject_sets_r_and_closes, 2)
{
	struct end *end = open_end();
	struct raw *raw = request(end, row ? "50 02 0004 0003 0005" : "40 01 0000");

	take_request(end);
	ok(rnic_reject(end->id,
		       &(struct rnic_conn_param){ .private_data = "no", .private_data_len = 2 }));
	raw_read(raw, REPLY "%s", row ? "70 02 0006 .... .... 'no'" : "60 01 0002 'no'");
	raw_expect_fin(raw);
	expect_no_event(end->channel);
}

static const struct {
	const char *request, *first;
	enum rnic_rtr rtr;
} openings[] = {
	{ "50 02 0004 c010 0010", SEND_RTR, RNIC_RTR_SEND },
	{ "50 02 0004 8010 8010", WRITE_RTR, RNIC_RTR_WRITE },
	{ "50 02 0004 8010 4010", READ_RTR, RNIC_RTR_READ },
	{ "50 02 0004 0010 0010", WRITE_RTR, RNIC_RTR_NONE },
	{ "40 01 0000", WRITE_RTR, RNIC_RTR_NONE },
};

/* RFC 5044 7.1.2 rule 4 */
TEST_EACH(nothing_is_sent_before_the_first_fpdu, openings)
{
	struct end *end = open_end();
	enum rnic_rtr rtr = openings[row].rtr;
	struct raw *raw;

	post_recv(end, 1, 0, 8);
	post(end, RNIC_WR_SEND, .at = 100, .length = 1);
	raw = accepted(end, openings[row].request);
	raw_expect_silence(raw);
	raw_send(raw, "%s", openings[row].first);
	/* No RFC asks for it, but an initiator may wait for this Response before all else. */
	if (rtr == RNIC_RTR_READ)
		raw_expect(raw, "c1 42 00000005 0000000000000006");
	raw_expect(raw, "41 43 00000000 00000000 00000001 00000000 00");
	expect_established(end);
	expect_eq(id_attr(end->id).rtr, rtr);
	expect(!id_attr(end->id).initiator);

	/* A Send RTR uses up MSN 1, but no receive. */
	raw_send(raw, "41 43 00000000 00000000 %08x 00000000 'ab'", rtr == RNIC_RTR_SEND ? 2 : 1);
	expect_recv(end, 1, 2);
}

static const struct {
	const char *request, *first;
} wrong_rtrs[] = {
	{ "50 02 0004 8010 8010", SEND_RTR },
	{ "50 02 0004 c010 0010", READ_RTR },
	{ "50 02 0004 8010 4010", WRITE_RTR },
	{ "50 02 0004 c010 0010", SEND_RTR "'data'" },
};

TEST_EACH(first_fpdu_must_be_the_agreed_rtr, wrong_rtrs)
{
	struct end *end = open_end();
	struct raw *raw = accepted(end, wrong_rtrs[row].request);

	post_recv(end, 1, 0, 8);
	raw_send(raw, "%s", wrong_rtrs[row].first);
	raw_expect(raw, TERMINATE "20 07 0000");
	raw_expect_fin(raw);
	expect_event(end->channel, RNIC_EVENT_CONNECT_ERROR, -EPROTO);
	expect(is_zero(end->memory, 8));
}

TEST(terminate_in_place_of_the_rtr_is_reported)
{
	struct end *end = open_end();
	struct raw *raw = accepted(end, "50 02 0004 8010 8010");
	struct rnic_terminate terminate;

	raw_send(raw, TERMINATE "20 05 0000");
	raw_expect_close(raw);
	wait_until(id_attr(end->id).state == RNIC_ID_CLOSED);
	ok(rnic_query_terminate(end->qp, &terminate));
	expect(!terminate.sent && terminate.layer == RNIC_LAYER_LLP && terminate.code == 5);
}

/* RFC 5044 7.1.2 rule 4 forbids even a Terminate. */
TEST_ROWS(bad_first_fpdu_only_closes, 2)
{
	struct end *end = open_end(.options = row ? "markers=1 no-crc=1" : "");
	struct raw *raw = accepted(end, "00 01 0000");

	expect_established(end);
	raw_write(raw, "%s 000e" WRITE_RTR "deadbeef", row ? "00000040" : "");
	raw_expect_close(raw);
	wait_until(id_attr(end->id).state == RNIC_ID_CLOSED);
	expect(id_attr(end->id).status < 0);
}

static const struct {
	const char *options, *bytes;
} bad_requests[] = {
	{ "", "'GET / HTTP/1.1' 0d0a 'Host: localhost' 0d0a0d0a" },
	{ "", "00*64" },
	{ "", REPLY "40 01 0000" },
	{ "", REQUEST "40 00 0000" },
	{ "", REQUEST "40 01 0201" },
	{ "", REQUEST "40 01 ffff" },
	{ "", REQUEST "50 02 0003 001000" },
	/* RFC 6581 10: closing is what makes the initiator fall back. */
	{ "mpa-rev=1", REQUEST "50 02 0004 0010 0010" },
	{ "startup-timeout=500", " " },
	{ "startup-timeout=500", REQUEST "40 01 0008 'half'" },
};

TEST_EACH(bad_request_costs_only_its_connection, bad_requests)
{
	struct end *end = open_end(.options = bad_requests[row].options);
	struct raw *raw = raw_connect(start_listening(end));

	raw_write(raw, "%s", bad_requests[row].bytes);
	raw_expect_close(raw);
	expect_no_event(end->channel);
	request(end, "40 01 0000");
	take_request(end);
}

TEST(oldest_stalled_handshake_gives_way)
{
	struct end *end = open_end(.options = "max-pending=2 startup-timeout=forever");
	struct raw *oldest = request(end, "40");

	request(end, "40");
	accepted(end, "40 01 0000");
	expect_established(end);
	raw_expect_close(oldest);
}

TEST(missing_rtr_times_out)
{
	struct end *end = open_end(.options = "startup-timeout=500");

	accepted(end, "50 02 0004 8010 8010");
	expect_event(end->channel, RNIC_EVENT_CONNECT_ERROR, -ETIMEDOUT);
}

TEST(close_before_the_rtr_is_a_connect_error)
{
	struct end *end = open_end();

	raw_close(accepted(end, "50 02 0004 8010 8010"));
	expect_event(end->channel, RNIC_EVENT_CONNECT_ERROR, -ECONNRESET);
}

TEST_ROWS(accept_comes_too_late, 2)
{
	struct end *end = open_end(.options = row ? "startup-timeout=500" : "");
	struct raw *raw = request(end, "40 01 0000");

	take_request(end);
	if (!row)
		raw_reset(raw);
	wait_until(id_attr(end->id).state == RNIC_ID_CLOSED);
	expect_eq(rnic_accept(end->id, end->qp, NULL), -ENOTCONN);
	expect_eq(qp_attr(end).state, RNIC_QPS_IDLE);
}
