/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * On RoCE an id can connect with no QP, or with the number of any. UCX uses such ids to exchange
 * addresses, and to hear of its peer's going. An iWARP connection needs a QP, so this supplies one.
 */
#include "preload/rdmacm/roce.h"

int stand_in_create(struct stand_in *stand_in)
{
	const struct rnic_cq_attr cq_attr = { .depth = 1 };
	struct rnic_qp_attr qp_attr = { .max_send_wr = 1, .max_recv_wr = 1 };
	int err;

	if (stand_in->qp)
		return 0;
	err = rnic_alloc_pd(nic.device, &stand_in->pd);
	if (!err)
		err = rnic_create_cq(nic.device, &cq_attr, &stand_in->cq);
	qp_attr.send_cq = stand_in->cq;
	if (!err)
		err = rnic_create_qp(stand_in->pd, &qp_attr, &stand_in->qp);
	if (explained(err))
		stand_in_destroy(stand_in);
	return err;
}

void stand_in_destroy(struct stand_in *stand_in)
{
	if (!stand_in->pd)
		return;
	rnic_destroy_qp(stand_in->qp);
	rnic_destroy_cq(stand_in->cq);
	rnic_dealloc_pd(stand_in->pd);
	*stand_in = (struct stand_in){ 0 };
}
