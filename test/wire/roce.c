/* SPDX-License-Identifier: BSD-2-Clause */
/* What RoCE's ids put on the wire, as a peer on a plain socket sees it. See docs/roce.md. */
#include "support/raw.h"

#define ROCE "as=roce no-port-mapper=1"
#define TRAILER "7f000001 00*12 00123456 03 05 04 06 01 04 0000 'sCM' 01"

static const struct rnic_roce_param param = { .flags = RNIC_ROCE_SRQ,
					      .qp_num = 0x123456,
					      .responder_resources = 3,
					      .initiator_depth = 5,
					      .retry_count = 4,
					      .rnr_retry_count = 6 };
static const struct rnic_conn_param hello = { .private_data = "hi", .private_data_len = 2 };

static void start_dialling(struct end *end, uint16_t port, uint32_t flags)
{
	struct rnic_roce_param own = param;

	own.flags |= flags;
	ok(rnic_create_id(end->device, end->channel, NULL, &end->id));
	ok(rnic_resolve_addr(end->id, "127.0.0.1", port));
	ok(rnic_set_roce_param(end->id, &own));
	ok(rnic_connect(end->id, end->qp, &hello));
	expect_eq(rnic_set_roce_param(end->id, &own), -EISCONN);
}

static struct raw *dial(struct end *end, uint32_t flags)
{
	uint16_t port;
	struct raw *listener = raw_listen(&port);

	start_dialling(end, port, flags);
	return raw_accept(listener);
}

static struct raw *request(struct end *end, const char *private_data)
{
	struct raw *raw = raw_connect(start_listening(end));

	raw_write(raw, REQUEST "50 02 %04zx 8010 8010 %s", 4 + hex("%s", private_data).length,
		  private_data);
	take_request(end);
	return raw;
}

TEST(a_request_ends_in_the_trailer_and_a_plain_reply_will_do)
{
	struct end *end = open_end(.options = ROCE);
	struct raw *raw = dial(end, 0);

	raw_read(raw, REQUEST "50 02 0026 c010 c010 'hi'" TRAILER);
	raw_write(raw, REPLY "50 02 0004 8010 8010");
	expect_established(end);
	raw_expect(raw, "c1 40 ..*12");
	expect_eq(rnic_query_roce_param(end->id, &(struct rnic_roce_param){ 0 }), -ENODATA);
	expect_eq(rnic_establish(end->id), -EINVAL);
}

TEST(the_rtr_waits_for_the_program)
{
	struct end *end = open_end(.options = ROCE);
	struct raw *raw = dial(end, RNIC_ROCE_LATE_ESTABLISH);

	raw_read(raw, REQUEST "50 02 0026 c010 c010 'hi'" TRAILER);
	raw_write(raw, REPLY "50 02 0024 8010 8010" TRAILER);
	expect_event(end->channel, RNIC_EVENT_CONNECT_RESPONSE, 0);
	raw_expect_silence(raw);
	ok(rnic_establish(end->id));
	raw_expect(raw, "c1 40 ..*12");
	expect_no_event(end->channel);
}

TEST(an_id_that_connects_again_forgets_its_response)
{
	struct end *end = open_end(.options = ROCE);
	uint16_t port;
	struct raw *raw, *listener = raw_listen(&port);

	start_dialling(end, port, RNIC_ROCE_LATE_ESTABLISH);
	raw = raw_accept(listener);
	raw_read(raw, REQUEST "50 02 0026 c010 c010 'hi'" TRAILER);
	raw_write(raw, REPLY "50 02 0004 8010 8010");
	expect_event(end->channel, RNIC_EVENT_CONNECT_RESPONSE, 0);
	ok(rnic_reject(end->id, NULL));
	raw_expect_fin(raw);

	ok(rnic_modify_qp(end->qp, RNIC_QPS_IDLE));
	ok(rnic_set_roce_param(end->id, &param));
	ok(rnic_connect(end->id, end->qp, &hello));
	expect_eq(rnic_establish(end->id), -EINVAL);
	raw = raw_accept(listener);
	raw_read(raw, REQUEST "50 02 0026 c010 c010 'hi'" TRAILER);
	raw_write(raw, REPLY "50 02 0004 8010 8010");
	expect_established(end);
}

/* Only an event could tell the program to establish, and a blocking connect would wait for ever. */
TEST(an_id_that_has_lost_its_channel_holds_nothing_back)
{
	struct end *end = open_end(.options = ROCE);
	struct raw *raw = dial(end, RNIC_ROCE_LATE_ESTABLISH);

	ok(rnic_migrate_id(end->id, NULL));
	raw_read(raw, REQUEST "50 02 0026 c010 c010 'hi'" TRAILER);
	raw_write(raw, REPLY "50 02 0004 8010 8010");
	raw_expect(raw, "c1 40 ..*12");
}

/* A peer that disconnects on seeing its last message could not answer a Read that came later. */
TEST(a_signalled_request_waits_until_its_acknowledgement_can_follow)
{
	struct end *end = open_end(.options = ROCE);
	struct raw *raw = dial(end, 0);
	struct sink sink;

	raw_read(raw, REQUEST "50 02 0026 c010 c010 'hi'" TRAILER);
	raw_write(raw, REPLY "50 02 0004 8001 8001");
	expect_established(end);
	raw_expect(raw, "c1 40 ..*12");
	post(end, RNIC_WR_RDMA_WRITE, .id = 1, .length = 1);
	raw_expect(raw, "c1 40 ..*4 00000abc00000000 00");
	sink = raw_expect_read(raw, 1, 0);

	post(end, RNIC_WR_RDMA_WRITE, .id = 2, .length = 1);
	raw_expect_silence(raw);
	raw_respond(raw, sink, "");
	raw_expect(raw, "c1 40 ..*4 00000abc00000000 00");
	raw_expect_read(raw, 2, 0);
}

static const struct {
	const char *options, *private_data;
	uint32_t program_gets;
	bool has_trailer;
} requests[] = {
	{ ROCE, "'abc'" TRAILER, 3, true },    { ROCE, TRAILER, 0, true },
	{ ROCE, "'abc'", 3, false },	       { ROCE, "00*27 'sCM' 01", 31, false },
	{ ROCE, "00*28 'sCM' 02", 32, false }, { "as=iwarp", "'abc'" TRAILER, 35, false },
};

TEST_EACH(a_reply_has_a_trailer_only_if_the_request_had, requests)
{
	struct end *end = open_end(.options = requests[row].options);
	struct raw *raw = request(end, requests[row].private_data);
	bool is_roce = device_attr(end->device).flags & RNIC_DEVICE_ROCE;

	expect_eq(id_attr(end->id).private_data_len, requests[row].program_gets);
	expect_eq(rnic_set_roce_param(end->id, &param), is_roce ? 0 : -EINVAL);
	ok(rnic_accept(end->id, end->qp, &hello));
	if (requests[row].has_trailer)
		raw_read(raw, REPLY "50 02 0026 8010 8010 'hi'" TRAILER);
	else
		raw_read(raw, REPLY "50 02 0006 8010 8010 'hi'");
}

TEST(wild_values_in_a_trailer_are_brought_within_range)
{
	struct end *end = open_end(.options = ROCE);
	struct rnic_roce_param peer;

	request(end, "ff*28 'sCM' 01");
	ok(rnic_query_roce_param(end->id, &peer));
	expect_eq(peer.qp_num, 0xffffff);
	expect_eq(peer.flags, RNIC_ROCE_SRQ | RNIC_ROCE_FLOW_CONTROL | RNIC_ROCE_OTHER_QP);
	expect(peer.retry_count == 7 && peer.rnr_retry_count == 7);
	expect_eq(peer.qp_address.ss_family, AF_UNSPEC);
}

TEST(the_trailer_counts_against_the_limit_on_private_data)
{
	static const uint8_t data[508];
	struct rnic_conn_param answer = { .private_data = data, .private_data_len = 477 };
	struct end *end = open_end(.options = ROCE);
	struct raw *raw = request(end, TRAILER);

	ok(rnic_set_roce_param(end->id, &param));
	expect_eq(rnic_accept(end->id, end->qp, &answer), -EMSGSIZE);
	answer.private_data_len--;
	ok(rnic_accept(end->id, end->qp, &answer));
	raw_read(raw, REPLY "50 02 0200 8010 8010");
	raw_get(raw, raw->fpdu, answer.private_data_len);
	raw_read(raw, TRAILER);
}

TEST(a_request_by_number_is_rejected_after_the_time_that_it_gives)
{
	struct end *end = open_end(.qp.flags = RNIC_QP_BY_NUMBER);
	uint32_t number = rnic_qp_num(end->qp);
	struct raw *raw = raw_connect(number >> 8);

	raw_write(raw, REQUEST "50 02 0014 8010 8010 'sQP' 01 %08x 00000101 07 000005", number);
	raw_read(raw, REPLY "70 02 0008 ..*4 'sQN' 01");
	raw_expect_fin(raw);
}
