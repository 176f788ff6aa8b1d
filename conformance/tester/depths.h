/* SPDX-License-Identifier: BSD-2-Clause */
/* How much a device can have in hand. A case asks here, and assumes no size of its own. */
#ifndef CONFORM_DEPTHS_H
#define CONFORM_DEPTHS_H

#include "conn.h"

/* Each returns `wanted`, or the device's limit if that is lower. With no agent to ask, it is 1. */
unsigned int ird_up_to(unsigned int wanted);
unsigned int ord_up_to(unsigned int wanted);
unsigned int queue_up_to(unsigned int wanted);

/* These return the device's depths on one connection, after whatever the startup frames said. */
unsigned int ird_of(const struct conn *c);
unsigned int ord_of(const struct conn *c);

/* These skip a case that would show nothing with less. */
void need_ird(const struct conn *c, unsigned int depth);
void need_ord(const struct conn *c, unsigned int depth);

#endif
