/* SPDX-License-Identifier: BSD-2-Clause */
/* ibv_modify_qp() for UD and UC QPs, whose states are InfiniBand's own. */
#include "preload/ibverbs/objects.h"

#define PATH (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define PLACE (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define REMOTE_RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
/* This stands for the Q_Key of a UD QP, and for the access flags of a UC QP. */
#define KEY (1 << 30)

/* A QP may also move from any state to RESET or ERR, with no attributes. */
static const struct transition {
	enum ibv_qp_state from, to;
	int required, required_of_uc, optional;
} transitions[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, PLACE | KEY, 0, 0 },
	{ IBV_QPS_INIT, IBV_QPS_INIT, 0, 0, PLACE | KEY },
	{ IBV_QPS_INIT, IBV_QPS_RTR, 0, PATH, IBV_QP_PKEY_INDEX | KEY },
	{ IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, 0, IBV_QP_CUR_STATE | KEY },
	{ IBV_QPS_RTS, IBV_QPS_RTS, 0, 0, IBV_QP_CUR_STATE | KEY },
	{ IBV_QPS_SQE, IBV_QPS_RTS, 0, 0, IBV_QP_CUR_STATE | KEY },
};

static int attributes_of(const struct qp *qp, int mask)
{
	int key = qp->ibv.qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;

	return mask & KEY ? (mask & ~KEY) | key : mask;
}

static int check_transition(const struct qp *qp, enum ibv_qp_state to, int mask)
{
	bool is_uc = qp->ibv.qp_type == IBV_QPT_UC;

	mask &= ~IBV_QP_STATE;
	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && qp->ibv.state != IBV_QPS_RESET))
		return mask ? -EINVAL : 0;
	if (to == IBV_QPS_SQD && qp->ibv.state == IBV_QPS_RTS)
		return -EOPNOTSUPP;
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		const struct transition *rule = &transitions[i];
		int required =
			attributes_of(qp, rule->required | (is_uc ? rule->required_of_uc : 0));
		int optional = attributes_of(qp, rule->optional);

		if (is_uc && to == IBV_QPS_RTS)
			optional |= IBV_QP_PATH_MIG_STATE;
		if (rule->from == qp->ibv.state && rule->to == to)
			return (mask & ~optional) == required ? 0 : -EINVAL;
	}
	return -EINVAL;
}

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
	int err = check_transition(qp, to, mask);

	if (err)
		return err;
	if (mask & IBV_QP_AV)
		err = name_peer(qp, attr);
	if (!err && mask & IBV_QP_QKEY)
		err = rnic_set_qp_qkey(qp->rnic, attr->qkey);
	if (!err && mask & IBV_QP_ACCESS_FLAGS)
		err = rnic_set_qp_access(qp->rnic, attr->qp_access_flags & REMOTE_RIGHTS);
	return explained(err ? err : enter(qp, to));
}
