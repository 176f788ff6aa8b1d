/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef VERBS_SRQ_H
#define VERBS_SRQ_H

#include <softrnic/qp.h>

#include "rdmap/recv_queue.h"
#include "verbs/pd.h"

struct rnic_srq {
	struct rdmap_recv_queue queue;
	struct rnic_pd *pd;
	void *context;
	uint32_t limit;
	uint32_t users;
	struct list starved; /* QPs with a message that waits for a receive, oldest first */
	struct event limit_reached;
};

/* A QP has taken receives from it. */
void srq_check_limit(struct rnic_srq *srq);

#endif
