/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Portability checks: what softrnic forgives, and iWARP hardware does not. Each kind of lapse is
 * logged once. Under the "strict" setting it also fails.
 */
#ifndef PORTABILITY_CHECKS_H
#define PORTABILITY_CHECKS_H

#include "verbs/qp.h"

enum lapse {
	LAPSE_EARLY_SEND,
	LAPSE_SINK_RIGHTS,
	LAPSE_SINK_LIST,
	LAPSE_SENDS_FIRST,
	LAPSE_SEND_WITH_IMM,
	LAPSE_BUFFER_CHANGED,
	LAPSE_REGION_GONE,
};

/* Whether anyone would hear of a lapse, or suffer from it. */
static inline bool portability_matters(const struct rnic_device *device)
{
	return device_is_strict(device) ||
	       (device->limits.flags & RNIC_DEVICE_WARNS && device_logs(device));
}

void portability_report(struct rnic_qp *qp, enum lapse lapse, enum rnic_wr_opcode opcode,
			uint64_t wr_id);

/* A well-formed request is about to join the send queue. Returns 0, or the post's error. */
int portability_check_request(struct rnic_qp *qp, const struct rnic_send_wr *wr);
/* A request has joined the send queue, or the QP has entered full operation. */
void portability_check_turn(struct rnic_qp *qp);
/* A message has found no receive. Returns whether it may wait for one. */
bool portability_allows_waiting(struct rnic_qp *qp);

#endif
