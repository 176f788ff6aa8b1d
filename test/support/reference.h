/* SPDX-License-Identifier: BSD-2-Clause */
/* The atomics of RFC 7306 5.1, a bit at a time. Each returns the target's new value. */
#ifndef SUPPORT_REFERENCE_H
#define SUPPORT_REFERENCE_H

#include <softrnic/work.h>

uint64_t reference_fetch_add(uint64_t original, const struct rnic_atomic *operands);
uint64_t reference_cmp_swap(uint64_t original, const struct rnic_atomic *operands);

#endif
