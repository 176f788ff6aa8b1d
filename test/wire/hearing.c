/* SPDX-License-Identifier: BSD-2-Clause */
/* Terminates that other implementations send, and peers that go away without one. */
#include "support/raw.h"

#include <inttypes.h>

/* Linux's siw swaps the two nibbles, and has M, D and R at 0x01, 0x02 and 0x04. */
TEST(siw_layout_is_recognised)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	struct rnic_terminate terminate;
	char text[RNIC_SENTENCE_MAX];
	struct sink sink;

	post(end, RNIC_WR_RDMA_READ, .id = 1, .length = 8);
	sink = raw_expect_read(raw, 1, 8);
	raw_send(raw,
		 TERMINATE "10 00 0700 002e 41 41 00000000 00000001 00000001 00000000"
			   "%08x %016" PRIx64 " 00000008 11223344 00000abc00000000",
		 sink.stag, sink.to);
	raw_expect_close(raw);
	terminate = expect_terminate(end, false, 0x0100);
	expect(terminate.siw_layout);
	expect_eq(terminate.bits, RNIC_TERMINATE_M | RNIC_TERMINATE_D | RNIC_TERMINATE_R);
	expect_eq(terminate.read.source_stag, 0x11223344);
	expect_hex(terminate.raw, 4, "10 00 07 00");
	rnic_describe_terminate(end->qp, text, sizeof(text));
	expect_text(text, "siw");
	expect_wc(end->send_cq, 1, RNIC_WC_REM_ACCESS_ERR);
}

static const struct {
	const char *message;
	bool malformed;
	uint8_t bits;
} odd_terminates[] = {
	{ TERMINATE, true, 0 },
	{ TERMINATE "12", true, 0 },
	{ TERMINATE "12 05 c000", true, 0 },
	{ TERMINATE "12 05 c000 0020 41 43 00", true, 0x80 },
	{ TERMINATE "01 00 e000 002e 41 41 00*16 00*27", true, 0xc0 },
	{ "41 47 00000000 00000002 00000009 00000000 20 02 0000", true, 0 },
	{ TERMINATE "20 02 0000 00*48", false, 0 },		  /* zeros behind clear bits */
	{ TERMINATE "12 05 4000 0000 41 43 00*16", false, 0x40 }, /* D without M */
	{ TERMINATE "ff ff 0000", false, 0 },
};

TEST_EACH(odd_terminate_is_reported_and_never_answered, odd_terminates)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	struct rnic_terminate terminate;

	raw_send(raw, "%s", odd_terminates[row].message);
	raw_expect_close(raw);
	expect_disconnected(end, -ECONNABORTED);
	ok(rnic_query_terminate(end->qp, &terminate));
	expect(!terminate.sent);
	expect_eq(terminate.malformed, odd_terminates[row].malformed);
	expect_eq(terminate.bits, odd_terminates[row].bits);
}

TEST(long_terminate_stays_within_its_field)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	struct rnic_terminate terminate;

	raw_send(raw, TERMINATE "20 02 0000 5a*1000");
	raw_expect_close(raw);
	terminate = expect_terminate(end, false, 0x2002);
	expect(terminate.raw_len <= sizeof(terminate.raw));
	expect(is_zero(terminate.reserved, sizeof(terminate.reserved)));
}

TEST(sentence_is_cut_like_snprintf)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);
	char whole[RNIC_SENTENCE_MAX], part[8];
	struct rnic_terminate terminate;
	int length;

	expect_eq(rnic_query_terminate(end->qp, &terminate), -ENOENT);
	expect_eq(rnic_describe_terminate(end->qp, whole, sizeof(whole)), -ENOENT);
	raw_send(raw, TERMINATE "11 01 c000 0012 c1 40 11223344 00000abc00000ffd");
	raw_expect_close(raw);
	expect_terminate(end, false, 0x1101);
	length = rnic_describe_terminate(end->qp, whole, sizeof(whole));
	expect_eq(length, strlen(whole));
	expect_text(whole, "11223344");
	expect_text(whole, "abc00000ffd");
	expect_eq(rnic_describe_terminate(end->qp, part, sizeof(part)), length);
	expect_eq(strlen(part), 7);
	expect_same(part, whole, 7);
	expect_eq(rnic_describe_terminate(end->qp, NULL, 0), length);
}

TEST(terminate_that_names_nothing_fails_the_oldest_acked_request)
{
	struct end *end = open_end(.options = "acked=1");
	struct raw *raw = raw_peer(end);

	post(end, RNIC_WR_SEND, .id = 1);
	post(end, RNIC_WR_SEND, .id = 2);
	raw_receive(raw);
	raw_send(raw, TERMINATE "00 00 0000");
	expect_wc(end->send_cq, 1, RNIC_WC_REM_OP_ERR);
	expect_wc(end->send_cq, 2, RNIC_WC_FLUSH_ERR);
}

enum parting {
	BETWEEN_MESSAGES,
	RESET,
	WITHIN_AN_FPDU,
	WITHIN_A_SEND,
	WITHIN_A_WRITE,
	PARTINGS
};

TEST_ROWS(peer_vanishes, PARTINGS)
{
	struct end *end = open_end(), *other = open_end(.beside = end);
	struct raw *raw = raw_peer(end), *bystander = raw_peer(other);
	struct rnic_terminate terminate;

	post_recv(end, 1, 0, 16);
	post_recv(end, 2, 16, 16);
	raw_send(raw, "41 43 00000000 00000000 00000001 00000000 'whole'");
	raw_probe(raw);
	if (row == WITHIN_AN_FPDU)
		raw_write(raw, "0016 41 43 0000");
	if (row == WITHIN_A_SEND)
		raw_send(raw, "01 43 00000000 00000000 00000002 00000000 'part'");
	if (row == WITHIN_A_WRITE)
		raw_send(raw, "81 40 %08x 00000abc00000100 'part'", end->stag);
	(row == RESET ? raw_reset : raw_close)(raw);

	expect_disconnected(end, row == BETWEEN_MESSAGES ? 0 : -ECONNRESET);
	expect_recv(end, 1, 5);
	expect_wc(end->recv_cq, 2, RNIC_WC_FLUSH_ERR);
	expect_eq(rnic_query_terminate(end->qp, &terminate), -ENOENT);
	if (row != BETWEEN_MESSAGES)
		expect_event(rnic_async_channel(end->device), RNIC_EVENT_QP_FATAL, -ECONNRESET);
	expect_no_event(rnic_async_channel(end->device));
	raw_probe(bystander);
}

/* The process would die of SIGPIPE if the library let it. */
TEST_ROWS(peer_vanishes_under_a_long_write, 2)
{
	struct end *end = open_end(.size = 32 * MIB);
	struct raw *raw = raw_peer(end);

	post(end, RNIC_WR_RDMA_WRITE, .id = 1, .length = 32 * MIB);
	raw_receive(raw);
	if (row)
		shutdown(raw->fd, SHUT_WR);
	raw_reset(raw);
	expect_wc(end->send_cq, 1, RNIC_WC_FLUSH_ERR);
	expect_disconnected(end, -ECONNRESET);
}

TEST(close_flushes_a_read_that_has_no_answer)
{
	struct end *end = open_end();
	struct raw *raw = raw_peer(end);

	post(end, RNIC_WR_RDMA_READ, .id = 1, .length = 8);
	raw_expect_read(raw, 1, 8);
	raw_close(raw);
	expect_wc(end->send_cq, 1, RNIC_WC_FLUSH_ERR);
}

TEST(peer_that_stops_reading_times_out)
{
	struct end *end = open_end(.options = "peer-timeout=1000", .size = 32 * MIB);

	raw_peer(end);
	post(end, RNIC_WR_RDMA_WRITE, .id = 1, .length = 32 * MIB);
	expect_disconnected(end, -ETIMEDOUT);
	expect_wc(end->send_cq, 1, RNIC_WC_FLUSH_ERR);
}

TEST_ROWS(disconnect_does_not_wait_for_ever, 2)
{
	struct end *end = open_end(.options = "linger=100", .size = 32 * MIB);

	raw_peer(end);
	if (row)
		post(end, RNIC_WR_RDMA_WRITE, .id = 1, .length = 32 * MIB);
	ok(rnic_disconnect(end->id));
	wait_until(id_attr(end->id).state == RNIC_ID_CLOSED);
	if (row) {
		expect_disconnected(end, -ETIMEDOUT);
		expect_wc(end->send_cq, 1, RNIC_WC_FLUSH_ERR);
	}
}
