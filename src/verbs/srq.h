/* SPDX-License-Identifier: BSD-2-Clause */
/* A shared receive queue gives its receives to several QPs, in the order in which they ask. */
#ifndef VERBS_SRQ_H
#define VERBS_SRQ_H

#include <softrnic/qp.h>

#include "rdmap/recv_queue.h"
#include "verbs/pd.h"

struct rnic_srq {
	struct rdmap_recv_queue queue;
	struct group_member member;
	struct rnic_pd *pd;
	void *context;
	uint32_t limit;
	uint32_t users;
	uint32_t most_posted; /* a UD or UC QP has found so many receives here at once */
	struct list waiting;  /* the QPs with a message that awaits a receive, oldest first */
	struct rnic_channel *async_channel; /* as the program chose it, or NULL */
	struct event_source events;
	struct event limit_reached;

	struct list link; /* among the device's */
	uint64_t number;
	struct stat_mark mark;
};

/* @qp has had input, for which it may have @taken_receives, and may now await one. */
void srq_note_input(struct rnic_srq *srq, struct rnic_qp *qp, bool taken_receives);
/* Offers the receives that have just been posted to the QPs that wait. */
void srq_serve_waiting(struct rnic_srq *srq);

#endif
