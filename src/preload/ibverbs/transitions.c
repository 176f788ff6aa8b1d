/* SPDX-License-Identifier: BSD-2-Clause */
/* InfiniBand's rules for which attributes each change of a QP's state needs, and allows. */
#include "preload/ibverbs/objects.h"

#define PLACE (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define PATH (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define WHILE_READY \
	(IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)

/* Any state but RESET may also be left for ERR, and any for RESET, with no attributes. */
static const struct transition transitions[] = {
	{ IBV_QPT_RC, IBV_QPS_RESET, IBV_QPS_INIT, .required = PLACE | IBV_QP_ACCESS_FLAGS },
	{ IBV_QPT_RC, IBV_QPS_INIT, IBV_QPS_INIT, .optional = PLACE | IBV_QP_ACCESS_FLAGS },
	{ IBV_QPT_RC, IBV_QPS_INIT, IBV_QPS_RTR,
	  .required = PATH | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	  .optional = IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX },
	{ IBV_QPT_RC, IBV_QPS_RTR, IBV_QPS_RTS,
	  .required = IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
		      IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT,
	  .optional = WHILE_READY | IBV_QP_MIN_RNR_TIMER },
	{ IBV_QPT_RC, IBV_QPS_RTS, IBV_QPS_RTS, .optional = WHILE_READY | IBV_QP_MIN_RNR_TIMER },

	{ IBV_QPT_UC, IBV_QPS_RESET, IBV_QPS_INIT, .required = PLACE | IBV_QP_ACCESS_FLAGS },
	{ IBV_QPT_UC, IBV_QPS_INIT, IBV_QPS_INIT, .optional = PLACE | IBV_QP_ACCESS_FLAGS },
	{ IBV_QPT_UC, IBV_QPS_INIT, IBV_QPS_RTR, .required = PATH,
	  .optional = IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX },
	{ IBV_QPT_UC, IBV_QPS_RTR, IBV_QPS_RTS, .required = IBV_QP_SQ_PSN,
	  .optional = WHILE_READY },
	{ IBV_QPT_UC, IBV_QPS_RTS, IBV_QPS_RTS, .optional = WHILE_READY },
	{ IBV_QPT_UC, IBV_QPS_SQE, IBV_QPS_RTS,
	  .optional = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS },

	{ IBV_QPT_UD, IBV_QPS_RESET, IBV_QPS_INIT, .required = PLACE | IBV_QP_QKEY },
	{ IBV_QPT_UD, IBV_QPS_INIT, IBV_QPS_INIT, .optional = PLACE | IBV_QP_QKEY },
	{ IBV_QPT_UD, IBV_QPS_INIT, IBV_QPS_RTR, .optional = IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
	{ IBV_QPT_UD, IBV_QPS_RTR, IBV_QPS_RTS, .required = IBV_QP_SQ_PSN,
	  .optional = IBV_QP_CUR_STATE | IBV_QP_QKEY },
	{ IBV_QPT_UD, IBV_QPS_RTS, IBV_QPS_RTS, .optional = IBV_QP_CUR_STATE | IBV_QP_QKEY },
	{ IBV_QPT_UD, IBV_QPS_SQE, IBV_QPS_RTS, .optional = IBV_QP_CUR_STATE | IBV_QP_QKEY },
};

const struct transition *find_transition(enum ibv_qp_type type, enum ibv_qp_state from,
					 enum ibv_qp_state to)
{
	static const struct transition bare;

	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		return &bare;
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].type == type && transitions[i].from == from &&
		    transitions[i].to == to)
			return &transitions[i];
	return NULL;
}

int check_transition(const struct ibv_qp *qp, enum ibv_qp_state to, int mask)
{
	const struct transition *rule = find_transition(qp->qp_type, qp->state, to);
	int lacking = rule ? rule->required & ~mask : 0;
	int excess = rule ? mask & ~(IBV_QP_STATE | rule->required | rule->optional) : 0;

	if (rule && !lacking && !excess)
		return 0;
	if (qp->state == IBV_QPS_RTS && to == IBV_QPS_SQD)
		return -EOPNOTSUPP;
	if (!(nic.limits.flags & RNIC_DEVICE_VERBOSE))
		return -EINVAL;
	if (rule)
		nic_warn("QP %u: from state %d to %d, the mask lacks %#x and must not have %#x",
			 qp->qp_num, qp->state, to, (unsigned int)lacking, (unsigned int)excess);
	else
		nic_warn("QP %u cannot go from state %d to %d", qp->qp_num, qp->state, to);
	return -EINVAL;
}
