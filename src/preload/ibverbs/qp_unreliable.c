/* SPDX-License-Identifier: BSD-2-Clause */
/* ibv_modify_qp() for UD and UC QPs, whose states are InfiniBand's own. */
#include "preload/ibverbs/objects.h"

static int name_peer(struct qp *qp, const struct ibv_qp_attr *attr)
{
	struct rnic_ah_attr path;
	int err = translate_ah_attr(&attr->ah_attr, &path);

	if (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > personality()->mtu)
		return -EINVAL;
	return err ? err : rnic_set_uc_peer(qp->rnic, &path, attr->dest_qp_num);
}

static int enter(struct qp *qp, enum ibv_qp_state to)
{
	static const enum rnic_qp_state states[] = {
		[IBV_QPS_RESET] = RNIC_QPS_IDLE,
		[IBV_QPS_RTR] = RNIC_QPS_RTR,
		[IBV_QPS_RTS] = RNIC_QPS_RTS,
		[IBV_QPS_ERR] = RNIC_QPS_ERROR,
	};
	int err = to == IBV_QPS_INIT ? 0 : rnic_modify_qp(qp->rnic, states[to]);

	if (!err)
		qp->ibv.state = to;
	return err;
}

int modify_unreliable_qp(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : qp->ibv.state;
	int err = 0;

	if (mask & IBV_QP_AV)
		err = name_peer(qp, attr);
	if (!err && mask & IBV_QP_QKEY)
		err = rnic_set_qp_qkey(qp->rnic, attr->qkey);
	if (!err && mask & IBV_QP_ACCESS_FLAGS)
		err = rnic_set_qp_access(qp->rnic, attr->qp_access_flags & REMOTE_RIGHTS);
	return explained(err ? err : enter(qp, to));
}
