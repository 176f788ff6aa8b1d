/* SPDX-License-Identifier: BSD-2-Clause */
/* UC QPs, through the native calls. */
#include "support/datagram.h"

#define SEGMENT (32 * KIB)

static const uint32_t lengths[] = { 0, 1, SEGMENT, SEGMENT + 1, 5 * MIB + 3 };

TEST_EACH(sends_and_writes_of_any_length, lengths)
{
	uint32_t length = lengths[row];
	struct end *end = open_uc(.size = length + 8), *peer = open_uc(.size = 3 * length + 8);
	struct rnic_wc wc;

	join_uc(end, peer);
	fill(end->memory, length, row);
	post_recv(peer, 1, 0, 0);
	post_recv(peer, 2, 0, length + 1);
	perform(end, RNIC_WR_RDMA_WRITE, .length = length, .remote_at = length);
	perform(end, RNIC_WR_RDMA_WRITE_WITH_IMM, .length = length,
		.remote_at = 2 * (uint64_t)length, .imm = 0x0102030405060708);
	perform(end, RNIC_WR_SEND_WITH_IMM, .length = length, .imm = 0x1112131400000000,
		.flags = RNIC_SEND_SOLICITED);
	wc = expect_wc(peer->recv_cq, 1, RNIC_WC_SUCCESS);
	expect(wc.opcode == RNIC_WC_RECV_RDMA_WITH_IMM && wc.flags == RNIC_WC_WITH_IMM);
	expect(wc.byte_len == length && wc.imm_data == 0x0102030405060708);
	wc = expect_recv(peer, 2, length);
	expect(wc.flags == (RNIC_WC_WITH_IMM | RNIC_WC_SOLICITED) &&
	       wc.imm_data == 0x1112131400000000);
	for (size_t i = 0; i < 3; i++)
		expect(is_filled(peer->memory + i * length, length, row));
	expect(is_zero(peer->memory + 3 * (size_t)length, 8));
	expect(counters(peer).received.writes == 2 && counters(peer).received.sends == 1);
}

TEST(lists_are_gathered_and_scattered_across_packets)
{
	struct end *end = open_uc(.size = MIB, .qp.max_send_sge = 2, .qp.max_recv_sge = 2);
	struct rnic_sge from[] = { { BASE, 40000, end->stag }, { BASE + 40000, 30000, end->stag } };
	struct rnic_sge to[] = { { BASE + 100000, 7, end->stag },
				 { BASE + 100007, 80000, end->stag } };

	join_uc(end, end);
	fill(end->memory, 70000, 3);
	ok(rnic_post_recv(end->qp, &(struct rnic_recv_wr){ .sg_list = to, .num_sge = 2 }, NULL));
	ok(rnic_post_send(end->qp, &(struct rnic_send_wr){ .sg_list = from, .num_sge = 2 }, NULL));
	expect_recv(end, 0, 70000);
	expect(is_filled(end->memory + 100000, 70000, 3));
}

/* Returns when the peer has dealt with all that came before. */
static void send_marker(struct end *end, struct end *peer)
{
	post_recv(peer, 99, 0, 0);
	perform(end, RNIC_WR_SEND);
	expect_recv(peer, 99, 0);
}

TEST_ROWS(refused_write_changes_nothing_and_harms_neither_qp, 3)
{
	struct end *end = open_uc(.size = MIB), *peer = open_uc();

	join_uc(end, peer);
	fill(end->memory, MIB, 1);
	if (row == 2)
		ok(rnic_set_qp_access(peer->qp, RNIC_ACCESS_REMOTE_READ));
	perform(end, RNIC_WR_RDMA_WRITE, .length = row ? 100 : 64 * KIB + 1,
		.remote_stag = peer->stag + (row == 1));
	send_marker(end, peer);
	expect(is_zero(peer->memory, 64 * KIB));
	expect_eq(counters(peer).dropped_invalid, 1);
}

TEST_ROWS(window_admits_writes_until_it_is_revoked, 2)
{
	struct end *end = open_uc(), *peer = open_uc();
	struct rnic_mw *mw = add_window(peer, row ? RNIC_MW_TYPE_2 : RNIC_MW_TYPE_1);
	uint32_t stag;

	join_uc(end, peer);
	stag = bind_window(peer, mw, 64, 8, RNIC_ACCESS_REMOTE_WRITE);
	*word(end, 0) = 1;
	*word(end, 8) = 2;
	perform(end, RNIC_WR_RDMA_WRITE, .length = 8, .remote_stag = stag, .remote_at = 64);
	send_marker(end, peer);
	if (row)
		perform(peer, RNIC_WR_LOCAL_INV, .invalidate = stag);
	else
		bind_window(peer, mw, 0, 0, 0);
	perform(end, RNIC_WR_RDMA_WRITE, .at = 8, .length = 8, .remote_stag = stag,
		.remote_at = 64);
	send_marker(end, peer);
	expect_eq(*word(peer, 64), 1);
}

TEST(send_that_is_too_long_fails_only_its_receive)
{
	struct end *end = open_uc(), *peer = open_uc();

	join_uc(end, peer);
	post_recv(peer, 1, 0, SEGMENT + 1);
	perform(end, RNIC_WR_SEND, .length = SEGMENT + 2);
	expect_wc(peer->recv_cq, 1, RNIC_WC_LOC_LEN_ERR);
	send_marker(end, peer);
}

static const char *const losses[] = { "fault=drop:nth=1", "fault=drop:nth=2", "fault=drop:nth=3",
				      "fault=repeat:nth=2", "fault=reorder:nth=2:ms=60000" };

TEST_EACH(broken_message_leaves_its_receive_for_the_next, losses)
{
	struct end *end = open_uc(.size = MIB, .options = losses[row]),
		   *peer = open_uc(.size = MIB);

	join_uc(end, peer);
	post_recv(peer, 1, 0, MIB);
	perform(end, RNIC_WR_SEND, .length = 3 * SEGMENT);
	fill(end->memory, 3 * SEGMENT, 5);
	perform(end, RNIC_WR_SEND, .length = 3 * SEGMENT);
	expect_recv(peer, 1, 3 * SEGMENT);
	expect(is_filled(peer->memory, 3 * SEGMENT, 5));
}

TEST(message_with_no_receive_is_dropped_whole)
{
	struct end *end = open_uc(.size = MIB), *peer = open_uc(.size = MIB);

	join_uc(end, peer);
	perform(end, RNIC_WR_SEND, .length = MIB);
	ok(rnic_drain_device(end->device));
	send_marker(end, peer);
	expect_eq(counters(peer).dropped_no_recv, 1);
}

TEST(it_hears_only_its_peer)
{
	struct end *end = open_uc(), *peer = open_uc(), *stranger = open_uc(), *ud = open_ud();

	expect_eq(rnic_modify_qp(end->qp, RNIC_QPS_RTR), -EDESTADDRREQ);
	join_uc(stranger, peer);
	expect_eq(rnic_set_uc_peer(peer->qp, &(struct rnic_ah_attr){ 0 }, 1), -EBUSY);
	ok(rnic_modify_qp(peer->qp, RNIC_QPS_IDLE));
	join_uc(end, peer);
	post_recv(peer, 1, 0, 100);
	*word(stranger, 0) = 1;
	perform(stranger, RNIC_WR_RDMA_WRITE, .length = 8);
	send_ud(ud, .to = peer);
	wait_until(counters(peer).dropped_invalid == 2);
	expect_no_wc(peer->recv_cq);
	expect_eq(*word(peer, 0), 0);
	expect_eq(rnic_set_qp_qkey(end->qp, 1), -EINVAL);
	expect_eq(rnic_set_uc_peer(ud->qp, &(struct rnic_ah_attr){ 0 }, 1), -EINVAL);
}

TEST(read_completes_in_error)
{
	struct end *end = open_uc();

	join_uc(end, end);
	perform_as(end, RNIC_WC_LOC_QP_OP_ERR, RNIC_WR_RDMA_READ, .length = 8);
	expect_eq(qp_attr(end).state, RNIC_QPS_SEND_ERROR);
}
