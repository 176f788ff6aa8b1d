/* SPDX-License-Identifier: BSD-2-Clause */
/* What UCX counts on of a RoCE device, beyond what the verbs promise. */
#include <stdlib.h>

#include "fixture.h"

#define QKEY 0x1ee7a330

static void open_datagram_end(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY };
	struct ibv_qp_init_attr init;

	open_end(end, open_context());
	init = qp_wanted(end);
	init.qp_type = IBV_QPT_UD;
	end->qp = ibv_create_qp(end->pd, &init);
	ck_assert_ptr_nonnull(end->qp);
	ok(ibv_modify_qp(end->qp, &attr,
			 IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	ok(move_to(end->qp, IBV_QPS_RTR));
	attr.qp_state = IBV_QPS_RTS;
	ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

START_TEST(a_datagram_gives_its_ip_version_as_its_service_level)
{
	static const struct {
		const char *address;
		int kind;
	} families[] = { { "127.0.0.1", 2 }, { "::1", 1 } };
	struct ibv_ah_attr path = { .is_global = 1, .port_num = 1 };
	struct ibv_send_wr wr;

	ok(setenv("SOFTRNIC_QP_ADDRESS", families[_i].address, 1));
	open_datagram_end(&a);
	open_datagram_end(&b);
	ok(ibv_query_gid(b.context, 1, 0, &path.grh.dgid));
	wr = request(IBV_WR_SEND, 8);
	wr.wr.ud.ah = ibv_create_ah(a.pd, &path);
	wr.wr.ud.remote_qpn = b.qp->qp_num;
	wr.wr.ud.remote_qkey = QKEY;
	post_recv(&b, 1);
	post(&a, wr);
	ck_assert_int_eq(expect_wc(&b, IBV_WC_SUCCESS).sl & 7, families[_i].kind);
	close_ends();
}

TCase *ucx_tests(void)
{
	TCase *tests = tcase_create("ucx");

	tcase_add_loop_test(tests, a_datagram_gives_its_ip_version_as_its_service_level, 0, 2);
	return tests;
}
