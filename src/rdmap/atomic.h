/* SPDX-License-Identifier: BSD-2-Clause */
/* The arithmetic of RFC 7306 5.1. */
#ifndef RDMAP_ATOMIC_H
#define RDMAP_ATOMIC_H

#include "rdmap/header.h"

/* Applies a FetchAdd or CmpSwap to *@target, and returns the original value. */
uint64_t rdmap_atomic_apply(const struct rdmap_atomic_request *request, uint64_t *target);

#endif
