/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A QP that needs no id is reached at its device's "qp-address". Its number is a port there,
 * followed by 8 bits that pick one of the port's QPs. That is a TCP port for a QP that is connected
 * by number, and a UDP port for a UD or UC QP.
 *
 * Each function here needs the device locked.
 */
#ifndef CM_QP_ADDRESS_H
#define CM_QP_ADDRESS_H

#include "verbs/qp.h"

#define NUMBERS_PER_PORT 256

static inline uint16_t port_of_qp_num(uint32_t qp_num)
{
	return (uint16_t)(qp_num / NUMBERS_PER_PORT);
}

/* Gives the device's "qp-address", which the first call looks up. */
int qp_address_get(struct rnic_device *device, union os_address *address);

/*
 * Gives @qp the number that @port and *@issued make, and counts that up. It returns whether the
 * port has more numbers. The count goes on from port to port, because the system may hand a port
 * out again at once, and a stale peer must not reach a new QP.
 */
bool qp_address_issue_number(struct rnic_qp *qp, uint16_t port, unsigned int *issued);
/* Calls @take_next until that gives @qp a number which no QP of another type has. */
int qp_address_take_number(struct rnic_qp *qp, int (*take_next)(struct rnic_qp *qp));

#endif
