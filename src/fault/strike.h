/* SPDX-License-Identifier: BSD-2-Clause */
/* The faults of an attempt to connect and those of a connection share these. */
#ifndef FAULT_STRIKE_H
#define FAULT_STRIKE_H

#include "fault/hooks.h"
#include "verbs/qp.h"

/* Returns the serial number of the QP's attempt to connect, or of the connection that it led to. */
uint64_t fault_number_attempt(struct rnic_qp *qp);
void fault_log_strike(const struct rnic_qp *qp, const struct fault *fault,
		      const struct injection *injection);

#endif
