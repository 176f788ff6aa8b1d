/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Portability checks: what softrnic forgives, and hardware does not. Each kind of problem is
 * logged once. Under the "strict" setting it also fails.
 */
#ifndef PORTABILITY_CHECKS_H
#define PORTABILITY_CHECKS_H

#include <softrnic/memory.h>

#include "verbs/qp.h"

enum portability_problem {
	UNPORTABLE_EARLY_SEND,
	UNPORTABLE_NO_RNR_RETRY,
	UNPORTABLE_SINK_RIGHTS,
	UNPORTABLE_SINK_LIST,
	UNPORTABLE_SENDS_FIRST,
	UNPORTABLE_SEND_WITH_IMM,
	UNPORTABLE_BUFFER_CHANGED,
	UNPORTABLE_REGION_GONE,
	UNPORTABLE_BY_NUMBER,
	UNPORTABLE_UNSIGNALLED,
	UNPORTABLE_NOT_CONNECTED,
	UNPORTABLE_QP_RIGHTS,
	UNPORTABLE_OVERHANG,
	UNPORTABLE_BACKLOG,
	UNPORTABLE_DATAGRAMS,
};

/* Returns whether anyone would hear of a problem, or suffer from it. */
static inline bool portability_matters(const struct rnic_device *device)
{
	return device_is_strict(device) ||
	       (device->limits.flags & RNIC_DEVICE_WARNS && device_logs(device));
}

void portability_report(struct rnic_qp *qp, enum portability_problem problem,
			enum rnic_wr_opcode opcode, uint64_t wr_id);

/*
 * A well-formed request is about to join the send queue, behind @ahead more of its list. Returns 0,
 * or the post's error.
 */
int portability_check_request(struct rnic_qp *qp, const struct rnic_send_wr *wr, uint32_t ahead);
/* A request has joined the send queue, or the QP has entered full operation. */
void portability_check_turn(struct rnic_qp *qp);
/* A message has found no receive. Returns whether it may wait for one. */
bool portability_allows_waiting(struct rnic_qp *qp);
/* The QP is about to name its peer by number. Returns 0, or the error for that call. */
int portability_check_by_number(struct rnic_qp *qp);
/* The program is about to make @what, for UD or UC. Returns 0, or the error for that call. */
int portability_check_datagrams(struct rnic_device *device, const char *what);
/* The peer has asked for an access that the QP does not grant. */
void portability_report_rights(struct rnic_qp *qp);
/* A region is about to reach beyond the end of its file. Returns 0, or the error for that call. */
int portability_check_overhang(struct rnic_device *device, const struct rnic_mr_attr *attr);
/* A request has found the @backlog of the listener on @port full. Returns whether it may wait. */
bool portability_allows_backlog(struct rnic_device *device, uint16_t port, uint32_t backlog);

#endif
