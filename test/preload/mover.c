/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes 4096 bytes to itself. With "kill" it is then killed. With "idle" it Writes none. */
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *need(void *object)
{
	if (!object)
		_exit(1);
	return object;
}

static void connect_to_itself(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1 },
		.timeout = 18,
		.retry_cnt = 7,
	};
	static const int masks[] = {
		IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_TIMEOUT,
	};

	if (ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid))
		_exit(1);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		if (ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state - IBV_QPS_INIT]))
			_exit(1);
}

int main(int argc, char **argv)
{
	static char memory[2][4096];
	const char *mode = argc > 1 ? argv[1] : "";
	struct ibv_device **list = need(ibv_get_device_list(NULL));
	struct ibv_context *context = need(ibv_open_device(list[0]));
	struct ibv_pd *pd = need(ibv_alloc_pd(context));
	struct ibv_cq *cq = need(ibv_create_cq(context, 2, NULL, NULL, 0));
	struct ibv_mr *mr = need(ibv_reg_mr(pd, memory, sizeof(memory),
					    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	struct ibv_qp_init_attr wanted = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = need(ibv_create_qp(pd, &wanted));
	struct ibv_send_wr *bad, write = {
		.sg_list = &(struct ibv_sge){ (uintptr_t)memory[0], sizeof(memory[0]), mr->lkey },
		.num_sge = strcmp(mode, "idle") != 0,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)memory[1], mr->rkey },
	};
	struct ibv_wc wc;
	int count;

	connect_to_itself(qp);
	if (ibv_post_send(qp, &write, &bad))
		_exit(1);
	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		continue;
	if (strcmp(mode, "kill") == 0)
		raise(SIGKILL);
	_exit(count != 1 || wc.status != IBV_WC_SUCCESS);
}
