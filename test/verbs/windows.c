/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory windows of both types, between two processes. */
#include "support/work.h"

static struct rnic_mw_attr mw_attr(struct rnic_mw *mw)
{
	struct rnic_mw_attr attr;

	ok(rnic_query_mw(mw, &attr));
	return attr;
}

/* The initiator reads @length bytes at @at, and is refused with @cause. */
static void expect_refusal(struct end *end, uint32_t stag, uint64_t at, uint32_t length,
			   unsigned int cause)
{
	meet();
	if (initiating())
		perform_as(end, RNIC_WC_REM_ACCESS_ERR, RNIC_WR_RDMA_READ, .length = length,
			   .remote_at = at, .remote_stag = stag);
	expect_terminate(end, !initiating(), cause);
}

TEST_ROWS(window_opens_a_part_of_a_closed_region, 4)
{
	struct end *end = open_pair();
	enum rnic_mw_type type = row & 1 ? RNIC_MW_TYPE_2 : RNIC_MW_TYPE_1;
	uint32_t access = REMOTE_ACCESS | (row & 2 ? RNIC_ACCESS_ZERO_BASED : 0), stag;
	uint64_t first = row & 2 ? -BASE : 800;
	struct rnic_mw_attr attr;
	struct rnic_mw *mw;

	end->stag =
		rnic_mr_stag(add_region(end, .length = KIB, .base = BASE,
					.access = RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_MW_BIND));
	mw = add_window(end, type);
	attr = mw_attr(mw);
	expect(attr.pd == end->pd && attr.type == type && !attr.bound && !attr.length);
	*word(end, 0) = 40;
	stag = trade(bind_window(end, mw, 800, 16, access));
	attr = mw_attr(mw);
	expect(attr.bound && attr.stag == rnic_mw_stag(mw) && attr.mr_stag == end->stag);
	expect_eq(attr.access & REMOTE_ACCESS, REMOTE_ACCESS);
	expect_eq(attr.base, BASE + first);
	expect_eq(attr.length, 16);
	if (type == RNIC_MW_TYPE_2)
		expect_eq(attr.qp_num, rnic_qp_num(end->qp));

	perform(end, RNIC_WR_RDMA_WRITE, .length = 8, .remote_stag = stag, .remote_at = first + 8);
	perform(end, RNIC_WR_ATOMIC_FETCH_ADD, .at = 8, .length = 8, .remote_stag = stag,
		.remote_at = first + 8, .atomic.add_or_swap = 2);
	hand_over(end);
	expect_eq(*word(end, 808), 42);
	expect_refusal(end, stag, first + 1, 16, 0x0101);
}

TEST(window_grants_only_its_own_rights)
{
	struct end *end = open_pair();
	uint32_t stag =
		bind_window(end, add_window(end, RNIC_MW_TYPE_1), 0, 8, RNIC_ACCESS_REMOTE_WRITE);

	expect_refusal(end, trade(stag), 0, 8, 0x0102);
}

TEST_ROWS(only_type_1_is_open_to_other_connections, 2)
{
	struct end *end = open_pair(), *other = connect_pair(open_end(.beside = end));
	struct rnic_mw *mw = add_window(end, row ? RNIC_MW_TYPE_2 : RNIC_MW_TYPE_1);
	uint32_t stag = trade(bind_window(end, mw, 8, 8, REMOTE_ACCESS));

	if (row)
		expect_refusal(other, stag, 8, 8, 0x0103);
	perform(row ? end : other, RNIC_WR_RDMA_READ, .length = 8, .remote_at = 8,
		.remote_stag = stag);
}

enum revocation {
	NEVER_BOUND,
	REBIND,
	BIND_NOTHING,
	INVALIDATE,
	INVALIDATE_BY_SEND,
	REVOCATIONS
};

TEST_ROWS(revoked_window_is_closed, REVOCATIONS)
{
	struct end *end = open_pair();
	struct rnic_mw *mw = add_window(end, row >= INVALIDATE ? RNIC_MW_TYPE_2 : RNIC_MW_TYPE_1);
	uint32_t own =
		row == NEVER_BOUND ? rnic_mw_stag(mw) : bind_window(end, mw, 8, 8, REMOTE_ACCESS);
	uint32_t peer = trade(own);

	if (row == INVALIDATE)
		perform(end, RNIC_WR_LOCAL_INV, .invalidate = own);
	if (row == INVALIDATE_BY_SEND) {
		struct rnic_wc wc;

		post_recv(end, 1, 0, 0);
		perform(end, RNIC_WR_SEND_WITH_INV, .invalidate = peer);
		wc = expect_recv(end, 1, 0);
		expect(wc.flags == RNIC_WC_WITH_INV && wc.invalidated_stag == own);
	}
	if (row == BIND_NOTHING)
		bind_window(end, mw, 0, 0, 0);
	expect_eq(mw_attr(mw).bound, row == REBIND);
	/* A new bind works, and does not bring the old key back. */
	if (row == REBIND || row >= INVALIDATE)
		perform(end, RNIC_WR_RDMA_READ, .length = 8, .remote_at = 8,
			.remote_stag = trade(bind_window(end, mw, 8, 8, REMOTE_ACCESS)));
	expect_refusal(end, peer, 8, 8, 0x0100);
}

enum bad_bind {
	STILL_BOUND,
	TOO_LONG,
	NO_BIND_RIGHT,
	NO_WRITE_RIGHT,
	OTHER_PD,
	NO_REGION,
	NO_WINDOW,
	BAD_BINDS
};

TEST_ROWS(bad_bind_fails, BAD_BINDS)
{
	struct end *end = open_end(), *peer = open_end();
	struct rnic_mw *mw = add_window(end, RNIC_MW_TYPE_2);
	struct rnic_bind bind = { .addr = BASE,
				  .length = row == TOO_LONG ? 9 : 8,
				  .access = RNIC_ACCESS_REMOTE_WRITE };
	uint32_t access = row == NO_BIND_RIGHT	  ? RNIC_ACCESS_LOCAL_WRITE
			  : row == NO_WRITE_RIGHT ? RNIC_ACCESS_MW_BIND
						  : ALL_ACCESS;

	connect_ends(end, peer);
	if (row == STILL_BOUND)
		bind_window(end, mw, 0, 8, REMOTE_ACCESS);
	bind.mr_stag = rnic_mr_stag(add_region(end, .length = 8, .base = BASE, .access = access,
					       .pd = row == OTHER_PD ? add_pd(end) : NULL)) ^
		       (row == NO_REGION);
	bind.mw_stag = row == NO_WINDOW ? end->stag : rnic_next_stag(rnic_mw_stag(mw));
	perform_as(end, RNIC_WC_MW_BIND_ERR, RNIC_WR_BIND_MW, .bind = bind);
	expect_eq(mw_attr(mw).bound, row == STILL_BOUND);
	expect_terminate(peer, false, 0x0000);
}

TEST_ROWS(bad_local_invalidate_fails, 2)
{
	struct end *end = open_end();
	struct rnic_mw *mw = add_window(end, RNIC_MW_TYPE_1);
	uint32_t stag;

	connect_ends(end, open_end());
	stag = bind_window(end, mw, 0, 8, REMOTE_ACCESS);
	post(end, RNIC_WR_LOCAL_INV, .invalidate = row ? stag : rnic_next_stag(end->stag));
	expect_eq(expect_wc(end->send_cq, 0, RNIC_WC_LOC_PROT_ERR).opcode, RNIC_WC_LOCAL_INV);
	expect(mw_attr(mw).bound);
}

TEST(bound_window_holds_its_region)
{
	struct end *end = open_pair();
	struct rnic_mr_attr attr;
	struct rnic_mw *mw;

	expect_eq(rnic_alloc_mw(end->pd, 3, &mw), -EINVAL);
	ok(rnic_alloc_mw(end->pd, RNIC_MW_TYPE_2, &mw));
	end->peer_stag = trade(bind_window(end, mw, 0, 8, REMOTE_ACCESS));
	ok(rnic_query_mr(end->mr, &attr));
	expect_eq(rnic_dereg_mr(end->mr), -EBUSY);
	expect_eq(rnic_rereg_mr(end->mr, &attr), -EBUSY);
	perform(end, RNIC_WR_RDMA_READ, .at = 8, .length = 8);
	meet();
	ok(rnic_dealloc_mw(mw));
	expect_refusal(end, end->peer_stag, 0, 8, 0x0100);
	ok(rnic_rereg_mr(end->mr, &attr));
}

TEST_ROWS(region_with_a_window_cannot_be_invalidated, 2)
{
	struct end *end = open_end();
	struct rnic_mr_attr attr;

	connect_ends(end, open_end());
	bind_window(end, add_window(end, RNIC_MW_TYPE_2), 0, 8, REMOTE_ACCESS);
	perform_as(end, RNIC_WC_LOC_PROT_ERR, row ? RNIC_WR_RDMA_READ_WITH_INV : RNIC_WR_LOCAL_INV,
		   .length = row ? 8 : 0, .invalidate = end->stag);
	ok(rnic_query_mr(end->mr, &attr));
	expect(attr.valid);
}
